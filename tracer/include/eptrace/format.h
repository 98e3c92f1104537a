/*
 * The ring and dump format. Little-endian; offsets are from the start of the file.
 *
 * A ring belongs to one run, group and rank, or to a whole process (see process.h). Its file
 * describes itself, so the bytes of a live ring already are a dump:
 *
 *   header     struct eptrace_header, padded to one block
 *   facts      "key=value\n" text, NUL-padded, append only; the last value of a key counts
 *   regions    struct eptrace_region[]: what addresses mean; append only
 *   host       struct eptrace_host_event[]: event `serial` lies at (serial - 1) % capacity
 *   kept       struct eptrace_record[]: timeouts and masks; only the second half ever wraps
 *   frames     frame_count frames of frame_records records; call c fills frame c % frame_count
 *   process    only with EPTRACE_FEATURE_PROCESS: struct eptrace_process and its tables
 *
 * Sections start on a block boundary. A snapshot is a copy with header.snapshot filled in and
 * more sections:
 *
 *   notes      text: thread states, children, Python stacks, the output of --on-dump
 *   signals    only with EPTRACE_FEATURE_SIGNALS: the rank's own slots, as they stood
 *   checksums  the CRC-32 of each block from the second up to this section
 *
 * Validity. A record, host event or region counts only if its `check` matches, which one that is
 * unwritten (all zero) or torn does not. A record also has to lie in the frame of its call. Frames
 * are never cleared, so leftovers of earlier laps are told apart by `call`: only the newest
 * frame_count calls can be whole. Where a record lies within its frame is the writer's business. In
 * a snapshot, a block with a wrong checksum holds no evidence. A file that is longer than
 * ring_bytes, or has any nonzero byte in header.snapshot, has to pass as a snapshot.
 *
 * Growth. No field of version 1 moves or changes its meaning. Whatever is added takes reserved
 * bytes, which are zero until then, and has one of two kinds of bit in the header:
 *
 *   may_ignore       a reader that does not know the bit reads the rest, and is right about it
 *   must_understand  such a reader would misjudge the file, and refuses it. A ring that sets one
 *                    has version 2, which keeps the readers of version 1 away, and a fact
 *                    feature.BIT=NAME, so that the refusal can name it
 *
 * New facts and new kinds of record, host event and work need no bit. One of an unknown kind whose
 * check matches is neither damage nor evidence, and redaction drops it, as it does the bytes of a
 * section that it does not know.
 */
#ifndef EPTRACE_FORMAT_H
#define EPTRACE_FORMAT_H

#include <eptrace/job_mark.h>
#include <eptrace/long_waits.h>

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define EPTRACE_INLINE static __host__ __device__ __forceinline__
#else
#define EPTRACE_INLINE static inline
#endif

#define EPTRACE_MAGIC "\211EPTRACE"
#define EPTRACE_FORMAT_VERSION 1U
#define EPTRACE_FORMAT_VERSION_WITH_FEATURES 2U
#define EPTRACE_BLOCK_BYTES 4096U
#define EPTRACE_MAX_RANKS 4096U
#define EPTRACE_MAX_FILE_BYTES (1ULL << 30)

enum eptrace_op {
	EPTRACE_DISPATCH = 0,
	EPTRACE_COMBINE = 1,
	EPTRACE_OP_COUNT = 2,
};

/* A call is one launch with both phases, or a send launch and later a receive launch. */
enum eptrace_phase {
	EPTRACE_SEND = 1,
	EPTRACE_RECV = 2,
	EPTRACE_BOTH_PHASES = 3,
};

/* ---- Device records ---- */

/*
 * kind             address                   value                     aux
 * *_START          first slot polled, or 0   serial of the CALL, or 0  enum eptrace_phase
 * *_END            0                         0                         enum eptrace_phase
 * CLEAN_DONE       first slot zeroed         number of slots           0
 * *_SENT           slot written              word stored or added      peer, if HAS_PEER
 * *_GOT            slot polled               word accepted             peer, if HAS_PEER
 * READ_BEGIN       slot that covers it, or   0                         block
 *                  0 for all of the call's
 * WAITING, TIMEOUT slot polled               word last seen            peer, if HAS_PEER
 * MASK             slot polled, or 0         1 masked, 0 unmasked      peer, if HAS_PEER
 * BARRIER_ARRIVE   slot written              word stored or added      peer, if HAS_PEER
 * BARRIER_PASS     slot polled               word accepted             peer, if HAS_PEER
 *
 * A SENT or ARRIVE is stamped before its store, a GOT or PASS after its load, and a clean after its
 * stores. A WAITING says that the slot held its word at about its time; a TIMEOUT does not, since
 * the poll may have been held up after its last load. A GOT or PASS replaces the WAITING before it.
 * READ_BEGIN comes only from blocks that rely on a recorded poll. A nonzero serial in a START
 * decides which host call it belongs to, since the host's own count misses the graph replays that
 * it is not told of.
 */
enum eptrace_record_kind {
	EPTRACE_DISP_START = 1,
	EPTRACE_DISP_END,
	EPTRACE_COMB_START,
	EPTRACE_COMB_END,
	EPTRACE_CLEAN_DONE,
	EPTRACE_CNT_SENT,
	EPTRACE_CNT_GOT,
	EPTRACE_FLAG_SENT,
	EPTRACE_FLAG_GOT,
	EPTRACE_READ_BEGIN,
	EPTRACE_WAITING,
	EPTRACE_TIMEOUT,
	EPTRACE_MASK,
	EPTRACE_BARRIER_ARRIVE,
	EPTRACE_BARRIER_PASS,
	EPTRACE_RECORD_KIND_END,
};

enum eptrace_record_flag {
	EPTRACE_HAS_PEER = 1,	/* aux names the other rank, so no region is needed to find it */
	EPTRACE_NETWORK_ID = 2, /* address is (owner's rank << 32) | signal id, as with GIN */
	EPTRACE_WAITED = 4,	/* this poll had spun for long before it ended */
	EPTRACE_START_ONLY = 8, /* in a START: its kernel has no other probe, not even for END */
};

struct eptrace_record {
	uint64_t time_ns; /* %globaltimer: comparable within a rank only */
	uint32_t call;	  /* low half of the call's number in its group, which starts at 1 */
	uint32_t value;
	uint64_t address; /* as the recording rank addresses it */
	uint16_t aux;
	uint8_t kind;
	uint8_t flags;
	uint32_t check;
};

/* Multiply-adds only, because probes compute this between a kernel's signals. */
EPTRACE_INLINE uint32_t eptrace_record__check(const struct eptrace_record *record)
{
	uint32_t tail = record->aux | (uint32_t)record->kind << 16 | (uint32_t)record->flags << 24;

	return 0x45505452U + (uint32_t)record->time_ns * 0x9e3779b1U +
	       (uint32_t)(record->time_ns >> 32) * 0x85ebca77U + record->call * 0xc2b2ae3dU +
	       record->value * 0x27d4eb2fU + (uint32_t)record->address * 0x165667b1U +
	       (uint32_t)(record->address >> 32) * 0x7feb352dU + tail * 0x846ca68bU;
}

/* ---- Regions ---- */

enum eptrace_region_flag {
	EPTRACE_REGION_NETWORK = 1,	   /* decodes records with EPTRACE_NETWORK_ID */
	EPTRACE_REGION_ACCUMULATES = 2,	   /* senders add to a slot instead of storing */
	EPTRACE_REGION_READER_RESETS = 4,  /* a slot is zeroed by its poll, not by a clean */
	EPTRACE_REGION_BARRIER = 8,	   /* slots only grow and are never cleaned */
	EPTRACE_REGION_NEGATED = 16,	   /* a count's word is negated before count_mask applies */
	EPTRACE_REGION_AT_LEAST = 32,	   /* a poll accepts its own word, or a later one */
	EPTRACE_REGION_ALL_SIGNALLED = 64, /* each call signals every slot of its bank */
};

/*
 * How a slot is made ready for its next signal, which decides what counts as a fault in it. Under
 * each, a call may signal a slot several times: its nth poll of the slot is for its nth signal.
 *
 * BY_FLAGS is the first of these that applies: with REGION_BARRIER, a SUM if the senders are not
 * known, and else a COUNTER polled for AT_LEAST; with READER_RESETS, READER_RESET; with AT_LEAST or
 * all bits in tag_mask, a COUNTER, and with some, TAGGED; else CLEANED. Any other discipline, and
 * AT_LEAST, need EPTRACE_FEATURE_DISCIPLINES. One that a reader does not know is OTHER to it.
 */
enum eptrace_discipline {
	EPTRACE_SLOTS_BY_FLAGS = 0,
	EPTRACE_SLOTS_CLEANED,	    /* any word but 0 will do; banks are zeroed between uses */
	EPTRACE_SLOTS_TAGGED,	    /* the bits of tag_mask must be those that the poll expects */
	EPTRACE_SLOTS_COUNTER,	    /* one rank raises the word, or its tag; it may wrap */
	EPTRACE_SLOTS_SUM,	    /* several ranks add to it, and a poll awaits their total */
	EPTRACE_SLOTS_READER_RESET, /* any word but 0 will do; the poll then zeroes the slot */
	EPTRACE_SLOTS_OTHER,	    /* none of these: no signal is stale, wiped or overwritten */
	EPTRACE_SLOTS_BALANCE,	    /* the owner adds and the peer takes away: above 0, it is due */
	EPTRACE_SLOTS_ENTERED,	    /* no peer signals: the owner counts the barriers it entered */
	EPTRACE_SLOTS_MASK, /* no peer signals: the owner has masked a peer whose word is not 0 */
	EPTRACE_SLOTS_END,
};

/* The rank that signals slot s of a bank is (s / divisor) % modulus. Modulus 0: any rank may. */
struct eptrace_slot_map {
	uint32_t divisor;
	uint32_t modulus;
};

/*
 * The signal slots of `owner_count` consecutive ranks, as this rank addresses them. Slot s of bank
 * b of rank first_owner + i is at base + i * owner_stride + b * bank_stride + s * slot_bytes. Of
 * the regions that hold an address, the last one with first_call <= the record's call applies.
 */
struct eptrace_region {
	uint32_t check;
	uint32_t flags;
	uint64_t first_call;
	uint64_t base;
	uint64_t owner_stride;
	uint64_t bank_stride;
	uint32_t first_owner;
	uint32_t owner_count;
	uint32_t bank_count;
	uint32_t slot_count;
	uint32_t slot_bytes;
	uint32_t buffer; /* the same on all ranks for one buffer; a regrown buffer is a new one */
	uint32_t count_mask; /* tokens = (word & count_mask) - 1 */
	uint32_t tag_mask; /* bits that a poll compares with its generation; 0: any word will do */
	struct eptrace_slot_map source[EPTRACE_OP_COUNT];
	uint32_t recorded_lanes; /* a healthy call records only each peer's first lanes; 0: all */
	uint16_t discipline;	 /* enum eptrace_discipline */
	uint16_t reserved;
};

/* ---- Host events ---- */

enum eptrace_host_kind {
	EPTRACE_GROUP_CREATE = 1,
	EPTRACE_GROUP_DESTROY,
	EPTRACE_HANDLE_CREATE, /* body.call: the handle's layout and top-k */
	EPTRACE_HANDLE_UPDATE, /* body.call */
	EPTRACE_HANDLE_DESTROY,
	EPTRACE_CALL,		 /* body.call: written before the library does anything */
	EPTRACE_LAUNCH,		 /* body.launch: the kernel of the CALL before it was enqueued */
	EPTRACE_CALL_FAILED,	 /* body.error: the library refused the CALL before it */
	EPTRACE_GRAPH_REPLAY,	 /* the graph's CALLs and LAUNCHes follow, marked REPLAYED */
	EPTRACE_CLOCK_ANCHOR,	 /* body.anchor */
	EPTRACE_CUDA_ERROR,	 /* body.error */
	EPTRACE_OTHER_KERNEL,	 /* body.other: a recent launch by any library */
	EPTRACE_MODULE_LOAD,	 /* body.other */
	EPTRACE_PROXY_TAKEN,	 /* body.proxy: the sender's proxy took a signal from the kernel */
	EPTRACE_PROXY_SENT,	 /* body.proxy: it handed the signal to the network */
	EPTRACE_PROXY_DELIVERED, /* body.proxy: the receiver's proxy added it to the slot */
	EPTRACE_OUTPUT_CHECK, /* body.output: the program compared a call's result with the truth */
	EPTRACE_HOST_BARRIER, /* all ranks met here, with their streams drained */
	EPTRACE_MASK_RESET,   /* all peers were unmasked and every signal bank zeroed */
	EPTRACE_JOB_MARK,     /* body.job_mark */
	EPTRACE_BANKS_CLEANED,	   /* all ranks met in a kernel that zeroed every signal bank */
	EPTRACE_BANKS_OVERWRITTEN, /* a kernel of another mode used the banks' memory */
	EPTRACE_MASK_UPDATE, /* body.mask: the host masked or unmasked a peer, from the next call on
			      */
	EPTRACE_HOST_KIND_END,
};

enum eptrace_host_flag {
	EPTRACE_CAPTURED = 1, /* went into a graph and did not run: `call` is 0 */
	EPTRACE_REPLAYED = 2,
	EPTRACE_INFERRED =
		4, /* the body follows from what is known of the build; it was not seen */
	/* A CALL whose stream does not wait for the launch before, which had not ended. */
	EPTRACE_UNORDERED = 8,
	/* A HANDLE_UPDATE that waits for all ranks, and counts as a launch of the next call. */
	EPTRACE_COLLECTIVE = 16,
	/* A LAUNCH whose kernel has no probes, so that no record shows its start. */
	EPTRACE_UNPROBED = 32,
};

enum eptrace_layout {
	EPTRACE_LAYOUT_UNKNOWN = 0,
	EPTRACE_EXPERT_MAJOR,
	EPTRACE_RANK_MAJOR,
	EPTRACE_TOKEN_MAJOR,
	EPTRACE_FLAT,
};

enum eptrace_dtype {
	EPTRACE_DTYPE_UNKNOWN = 0,
	EPTRACE_BF16,
	EPTRACE_FP16,
	EPTRACE_FP32,
	EPTRACE_FP8,
	EPTRACE_INT32,
	EPTRACE_INT64,
};

/* Zero stands for "not known" in the sizes and types here, except in `tokens`. */
struct eptrace_call {
	uint64_t stream;
	uint64_t sequence_hash; /* of the op and handle of every call so far, this one included */
	uint32_t tokens;
	uint32_t hidden;
	uint32_t topk;
	uint32_t recv_capacity; /* rows that the caller's receive buffer holds */
	uint8_t op;
	uint8_t phases; /* EPTRACE_RECV alone completes an earlier call, and has its number */
	uint8_t layout;
	uint8_t dtype;
	uint8_t routing_dtype;
	uint8_t pairing; /* the same in a send and its completion, if several may be outstanding */
	uint8_t reserved[2];
};

/* With EPTRACE_FEATURE_CALL_SETTINGS, these follow a CALL's struct eptrace_call. 0: not known. */
struct eptrace_call_settings {
	uint32_t max_tokens;
	uint32_t experts;
	uint32_t channels;
	uint32_t queue_tokens;
};

struct eptrace_range {
	uint64_t address;
	uint64_t bytes;
};

struct eptrace_launch {
	uint64_t signal_bank;	      /* first slot polled; 0 if the device chooses the bank */
	uint64_t cleaned_bank;	      /* first slot zeroed; 0 if none, or if the device chooses */
	struct eptrace_range staging; /* local payload that the call writes and reads itself */
	struct eptrace_range receive; /* local payload that peers write during the call */
	uint64_t payload_stride;      /* if the device chooses bank b, both move by b times this */
	uint32_t generation;	      /* a tag passed as an argument, or 0 */
	uint32_t blocks;
};

struct eptrace_anchor {
	uint64_t device_ns; /* read between host_before_ns and the event's own time */
	uint64_t host_before_ns;
};

struct eptrace_error {
	int32_t code;
	char api[60]; /* the function that returned it */
};

struct eptrace_other_kernel {
	uint64_t stream;
	char name[72];
};

struct eptrace_proxy_step {
	uint32_t peer;
	uint32_t slot; /* bank * slot_count + slot, at the receiver */
	uint32_t value;
};

struct eptrace_output_check {
	uint64_t elements;
	uint64_t wrong;
};

struct eptrace_mask_update {
	uint32_t peer;
	uint32_t masked;
};

struct eptrace_host_event {
	uint32_t check;
	uint16_t kind;
	uint16_t flags;
	uint64_t serial;  /* counts this ring's host events from 1 */
	uint64_t time_ns; /* CLOCK_REALTIME */
	uint64_t call;	  /* the call it belongs to, or else the last one made */
	uint32_t handle;  /* counts the group's handles from 1 in order of creation; 0: none */
	uint32_t graph;	  /* counts the group's captures from 1; 0: none */
	union {
		struct eptrace_call call;
		struct {
			struct eptrace_call call;
			struct eptrace_call_settings settings;
		} set_call;
		struct eptrace_launch launch;
		struct eptrace_anchor anchor;
		struct eptrace_error error;
		struct eptrace_other_kernel other;
		struct eptrace_proxy_step proxy;
		struct eptrace_output_check output;
		struct eptrace_mask_update mask;
		struct eptrace_job_mark_change job_mark;
		uint8_t bytes[88];
	} body;
};

/* No term of a check waits for another, since it is paid in every call. A zero word adds 0. */
static inline uint64_t eptrace_entry__term(uint64_t word, uint32_t offset)
{
	word *= 0x9e3779b97f4a7c15ULL + offset * 0x85ebca77c2b2ae3dULL;
	return word ^ word >> 32;
}

static inline uint64_t eptrace_entry__sum(const void *entry, uint32_t bytes)
{
	uint64_t sum = 0;

	for (uint32_t offset = 0; offset < bytes; offset += sizeof(uint64_t)) {
		uint64_t word;

		__builtin_memcpy(&word, (const char *)entry + offset, sizeof(word));
		sum += eptrace_entry__term(offset ? word : word >> 32, offset);
	}
	return sum;
}

static inline uint32_t eptrace_entry__finish(uint64_t sum)
{
	return (uint32_t)(0x45505452U + sum) | 1U;
}

/* The check of a region or host event: covers all of it after the leading `check` itself. */
static inline uint32_t eptrace_entry__check(const void *entry, uint32_t bytes)
{
	return eptrace_entry__finish(eptrace_entry__sum(entry, bytes));
}

/* ---- Header ---- */

enum eptrace_header_flag {
	EPTRACE_DEVICE_BACKED = 1, /* the frames are in GPU memory; only a snapshot has them */
	EPTRACE_WEAK_GROUP_ID = 2, /* replicas of this group would have the same group_id */
	EPTRACE_CLOSED = 4,	   /* the library destroyed the group in an orderly way */
};

/* Bits of header.must_understand. */
enum eptrace_required_feature {
	EPTRACE_FEATURE_PROCESS = 1,	  /* the ring is a process's, and belongs to no group */
	EPTRACE_FEATURE_DISCIPLINES = 2,  /* see enum eptrace_discipline */
	EPTRACE_FEATURE_MIXED_PROBES = 4, /* some launches have probes, and some are UNPROBED */
	EPTRACE_REQUIRED_FEATURES = EPTRACE_FEATURE_PROCESS | EPTRACE_FEATURE_DISCIPLINES |
				    EPTRACE_FEATURE_MIXED_PROBES,
};

/* Bits of header.may_ignore. */
enum eptrace_optional_feature {
	EPTRACE_FEATURE_PROCESS_ID = 1,
	EPTRACE_FEATURE_SIGNALS = 2,
	EPTRACE_FEATURE_JOB_MARKS = 4,
	EPTRACE_FEATURE_CALL_SETTINGS = 8,
	EPTRACE_FEATURE_LONG_WAITS = 16,
};

/* What ends up in the file while the job runs. The two halves are cache lines apart. */
struct eptrace_progress {
	/* Written by the kernels, or by a host thread where they have no probes. */
	uint64_t launches_ended;
	uint64_t last_call; /* of the newest launch that ended; restores the high half of calls */
	uint64_t kept_count;
	uint32_t open_waits; /* polls that have recorded WAITING and not ended */
	uint32_t reserved_for_device[25];
	/* Written by the rank's host threads. */
	uint64_t launches_enqueued;
	uint64_t calls_made;
	uint64_t host_count;
	/* Written by the supervisor: recording resumes once it has saved every kept record. */
	uint64_t kept_saved;
	uint64_t reserved_for_host[12];
};

struct eptrace_first_error {
	uint64_t time_ns;
	uint64_t call;
	struct eptrace_error error; /* a CUDA error number; 0: none yet */
};

enum eptrace_trigger {
	EPTRACE_ON_REQUEST = 1,
	EPTRACE_ON_TIMEOUT,
	EPTRACE_ON_CUDA_ERROR,
	EPTRACE_ON_HANG,
	EPTRACE_ON_DEATH,
	EPTRACE_ON_SIGTERM,
	EPTRACE_ON_EXIT,
	EPTRACE_ON_PEER,     /* a marker from another supervisor, or a fault in another ring */
	EPTRACE_ON_RECOVERY, /* taken from a ring file that had been left behind */
};

static inline const char *eptrace_trigger__name(uint32_t trigger)
{
	static const char *const names[] = { "request", "timeout", "cuda-error", "hang",    "death",
					     "sigterm", "exit",	   "peer",	 "recovery" };

	return trigger - 1 < sizeof(names) / sizeof(*names) ? names[trigger - 1] : "unknown";
}

enum eptrace_process_state {
	EPTRACE_PROCESS_UNKNOWN = 0,
	EPTRACE_PROCESS_ALIVE,
	EPTRACE_PROCESS_EXITED, /* exit_code holds its status */
	EPTRACE_PROCESS_KILLED, /* exit_code holds the signal */
	EPTRACE_PROCESS_GONE,	/* it ended, but was no child of the supervisor */
};

struct eptrace_section {
	uint64_t offset;
	uint64_t bytes;
};

/*
 * The signals section is a series of these, each followed by `bytes` of slots and by zeros up to a
 * multiple of 8. Regions decode the address. All slots were read between the two times.
 */
struct eptrace_signal_words {
	uint64_t address; /* as the ring's rank addresses it */
	uint64_t bytes;
	uint64_t before_ns; /* CLOCK_REALTIME */
	uint64_t after_ns;
};

struct eptrace_snapshot {
	uint32_t header_crc;	/* of the first block, with this field zero */
	uint32_t checksums_crc; /* of the checksums section */
	uint64_t time_ns;
	uint64_t gone_ns; /* when the process was seen to have ended */
	/* A job may run on during the copy: calls that these two do not bracket may have gaps. */
	uint64_t last_call_before;
	uint64_t last_call_after;
	uint32_t incident; /* counts the run's faults from 1, alike on all nodes; 0: none */
	uint32_t ordinal;  /* counts the snapshots of this ring from 1 */
	uint32_t trigger;
	uint32_t process_state;
	int32_t exit_code;
	uint32_t frames_lost; /* 1: the GPU's memory could not be read, so the frames are empty */
	struct eptrace_section notes;
	struct eptrace_section checksums;
};

/*
 * Facts are free to grow. These keys have a meaning:
 *
 *   host, gpu     host name; PCI address
 *   job.rank, job.size  the process's place in the job, as its launcher gave it
 *   backend       cuda, cpu or sim
 *   library       such as epref or nccl-ep;  build: which build of it, told by what it contains
 *   decoding      untested, if the adapter has never met these kernels at work
 *   workspace     round or call: all users of the group share a workspace with room for one such
 *   combine_payload  behind-dispatch, if it lies there, and so moves with the size of a dispatch
 *   group.row, group.column  with a weak id: rings that share either, at any remove, are one group
 *   layers        a comma-separated list out of api, launch and device
 *   wrong_call    the last call made when the job first found its output wrong; at least 1
 *   config.KEY    a value that must be the same on all ranks of the group: algorithm (ll, ht),
 *                 transport (direct, proxy, nccl, gin), experts, hidden, max_tokens, and others
 *   limit.KEY     what a call may not exceed: tokens, recv_tokens, count
 *   setting.KEY   a value that ranks may choose freely: timeout_ms, masking, sms, queue_pairs
 *   version.NAME  cuda, driver, nccl, libfabric, net_plugin, library, framework
 *   node.KEY      what the node offers to a job across nodes; docs/node.md lists the keys
 *   env.NAME      an environment variable from the allow-list
 */
struct eptrace_header {
	char magic[8];
	uint32_t version;
	uint32_t flags;
	uint64_t run_id;
	uint64_t group_id;
	uint64_t ring_id; /* random: two snapshots are of one ring only if this agrees */
	uint64_t created_ns;
	uint64_t ring_bytes;
	uint32_t rank;
	uint32_t rank_count;
	uint32_t group_index; /* counts the process's groups from 0, for display */
	uint32_t pid;
	uint32_t frame_count; /* a power of two */
	uint32_t frame_records;
	struct eptrace_section facts;
	struct eptrace_section regions;
	struct eptrace_section host;
	struct eptrace_section kept;
	struct eptrace_section frames;
	uint32_t must_understand;
	uint32_t may_ignore;
	uint64_t process_id; /* random, and the same in all rings of a process; 0: not known */
	struct eptrace_section process;
	struct eptrace_section signals;
	uint8_t reserved[48];
	struct eptrace_progress progress;
	struct eptrace_first_error first_error;
	struct eptrace_snapshot snapshot;
	struct eptrace_job_mark job_marks[EPTRACE_MAX_JOB_MARKS];
	struct eptrace_long_waits long_waits;
};

static_assert(sizeof(struct eptrace_record) == 32, "a record is two 16-byte stores");
static_assert(sizeof(struct eptrace_region) == 96, "format 1");
static_assert(sizeof(struct eptrace_host_event) == 128, "format 1");
static_assert(sizeof(struct eptrace_progress) == 256, "format 1");
static_assert(offsetof(struct eptrace_header, job_marks) == 688, "format 1");
static_assert(offsetof(struct eptrace_header, long_waits) == 944, "format 1");

#endif
