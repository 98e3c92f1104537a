#include "collect/collect.h"

#include "analyzer/read/dump/process.h"

#include <zlib.h>

struct redaction {
	struct scrubber *scrubber;
	struct dump dump;
	uint8_t *bytes; /* the dump's own */
};

typedef void text_writer(struct scrubber *scrubber, FILE *out, const char *text, size_t size);

void redact__learn_host(struct scrubber *scrubber, const void *bytes, size_t size)
{
	struct dump dump = { .bytes = bytes, .size = size };
	struct span host = dump__parse_header(&dump) ? span__of("") : dump__fact(&dump, "host");

	scrubber__add_name(scrubber, host.start, span__length(host));
}

/* The words that rules depend on stay even if a host has the same name, and so do versions. */
static bool is_fixed(struct fact fact)
{
	static const char *const keys[] = { "backend", "library",	   "layers",
					    "ring",    "config.algorithm", "config.transport" };
	const char *characters = span__starts_with(fact.key, "version.") ? "0123456789." : "";

	for (size_t i = 0; i < LENGTH_OF(keys); i++) {
		if (span__is(fact.key, keys[i]))
			characters = "abcdefghijklmnopqrstuvwxyz0123456789,-";
	}
	return strspn(fact.value.start, characters) == span__length(fact.value);
}

static void write_facts(struct scrubber *scrubber, FILE *out, const char *text, size_t size)
{

	for (struct fact fact = { .rest = { text, text + size } }; fact__next(&fact);) {
		bool is_host = span__is(fact.key, "host");

		text = fact.value.start;
		size = span__length(fact.value);
		fprintf(out, "%.*s=", SPAN(fact.key));
		if (is_host || *text == '/')
			scrubber__write_alias(scrubber, out, is_host ? "host" : "path", text, size);
		else if (is_fixed(fact))
			fwrite(text, 1, size, out);
		else
			scrubber__write(scrubber, out, text, size);
		fputc('\n', out);
	}
}

/* Replaces the `*size` bytes of text at the start of `room` bytes, and zeroes the rest. */
static void rewrite(struct redaction *redaction, text_writer *write, char *text, size_t *size,
		    size_t room)
{
	char *clean = NULL;
	size_t clean_size = 0;
	FILE *out = memory__need(open_memstream(&clean, &clean_size));

	write(redaction->scrubber, out, text, *size);
	if (fclose(out) != 0)
		memory__run_out();
	*size = MIN(clean_size, room);
	memcpy(text, clean, *size);
	memset(text + *size, 0, room - *size);
	free(clean);
}

static void rewrite_section(struct redaction *redaction, text_writer *write,
			    struct eptrace_section *section)
{
	if (!section->bytes || section->offset >= redaction->dump.size)
		return;

	size_t size = span__length(dump__text(&redaction->dump, section));
	size_t room = MIN(roundup(section->bytes, BLOCK), redaction->dump.size - section->offset);

	rewrite(redaction, write, (char *)redaction->bytes + section->offset, &size, room);
	if (section == &redaction->dump.header.snapshot.notes && size)
		section->bytes = size;
}

static void rewrite_name(struct redaction *redaction, char *name, size_t room)
{
	size_t size = strnlen(name, room - 1);

	name[room - 1] = '\0';
	if (size)
		rewrite(redaction, scrubber__write, name, &size, room - 1);
}

static void rewrite_event(struct redaction *redaction, struct eptrace_host_event *event)
{
	if (event->check != eptrace_entry__check(event, sizeof(*event))) {
		/* A torn event may hold half of any text. It stays torn. */
		memset(&event->body, 0, sizeof(event->body));
		event->check &= ~1U;
		return;
	}
	if (event->kind >= EPTRACE_HOST_KIND_END)
		memset(&event->body, 0, sizeof(event->body));
	else if (event->kind == EPTRACE_OTHER_KERNEL || event->kind == EPTRACE_MODULE_LOAD)
		rewrite_name(redaction, event->body.other.name, sizeof(event->body.other.name));
	else if (event->kind == EPTRACE_CUDA_ERROR || event->kind == EPTRACE_CALL_FAILED)
		rewrite_name(redaction, event->body.error.api, sizeof(event->body.error.api));
	else if (event->kind == EPTRACE_JOB_MARK)
		rewrite_name(redaction, event->body.job_mark.mark.name,
			     sizeof(event->body.job_mark.mark.name));
	event->check = eptrace_entry__check(event, sizeof(*event));
}

/* Runs the next statement with each whole entry of a section that the file has, as `entry`. */
#define FOR_EACH_ENTRY(type, entry, redaction, section)                                            \
	for (__typeof__(type) *(entry) =                                                           \
		     (void *)((redaction)->bytes +                                                 \
			      MIN((section).offset, (redaction)->dump.size & ~7));                 \
	     (uint8_t *)((entry) + 1) <=                                                           \
	     (redaction)->bytes + MIN((section).offset + (section).bytes, (redaction)->dump.size); \
	     (entry)++)

static void rewrite_entries(struct redaction *redaction)
{
	const struct eptrace_header *header = &redaction->dump.header;
	const struct eptrace_section records[] = { header->kept, header->frames };

	FOR_EACH_ENTRY (struct eptrace_host_event, event, redaction, header->host)
		rewrite_event(redaction, event);
	for (size_t i = 0; i < LENGTH_OF(records); i++) {
		FOR_EACH_ENTRY (struct eptrace_record, record, redaction, records[i]) {
			if (record__is_unknown(record))
				*record = (struct eptrace_record){ 0 };
		}
	}
}

static void drop_if_unknown(struct eptrace_operation *operation)
{
	if (operation->kind >= EPTRACE_WORK_KIND_END)
		*operation = (struct eptrace_operation){ .kind = operation->kind };
}

/* Zeroes the bytes from `at` to `end` that lie in none of the sections. */
static void keep_only(struct redaction *redaction, uint64_t at, uint64_t end,
		      const struct eptrace_section *sections, size_t count)
{
	for (end = MIN(end, redaction->dump.size); at < end;) {
		uint64_t next = end, covered = at;

		for (size_t i = 0; i < count; i++) {
			if (sections[i].offset <= at)
				covered = MAX(covered, sections[i].offset + sections[i].bytes);
			else
				next = MIN(next, sections[i].offset);
		}
		if (covered == at)
			memset(redaction->bytes + at, 0, next - at);
		at = covered == at ? next : covered;
	}
}

/* A name keeps its place, since entries refer to it by that; a longer alias is cut. */
static void rewrite_process(struct redaction *redaction)
{
	const struct eptrace_section *whole = &redaction->dump.header.process;
	struct process process;
	bool parsed = process__parse(&process, &redaction->dump);
	const struct eptrace_section known[] = {
		{ whole->offset, offsetof(struct eptrace_process, reserved) },
		{ whole->offset + offsetof(struct eptrace_process, node_marks),
		  sizeof(struct eptrace_process) - offsetof(struct eptrace_process, node_marks) },
		process.work,
		process.nodes,
		process.names
	};

	keep_only(redaction, whole->offset, whole->offset + whole->bytes, known,
		  parsed ? LENGTH_OF(known) : 0);
	if (!parsed)
		return;
	FOR_EACH_ENTRY (struct eptrace_operation, node, redaction, process.nodes)
		drop_if_unknown(node);
	FOR_EACH_ENTRY (struct eptrace_work, work, redaction, process.work) {
		bool valid = work->check == eptrace_entry__check(work, sizeof(*work));

		drop_if_unknown(&work->operation);
		if (valid)
			work->check = eptrace_entry__check(work, sizeof(*work));
	}

	uint64_t end = MIN(process.names.offset + process.names.bytes, redaction->dump.size);

	for (uint64_t at = process.names.offset, room; at < end; at += room) {
		char *name = (char *)redaction->bytes + at;

		room = strnlen(name, end - at - 1) + 1;
		rewrite_name(redaction, name, room);
	}
}

/* Damaged blocks, the end of a cut file and the sections of later releases may hold anything. */
static void wipe_the_unknown(struct redaction *redaction)
{
	struct eptrace_header *header = &redaction->dump.header;
	const size_t size = redaction->dump.size;
	const struct eptrace_section known[] = {
		header->facts,	 header->regions,	 header->host,
		header->kept,	 header->frames,	 header->process,
		header->signals, header->snapshot.notes, header->snapshot.checksums
	};

	keep_only(redaction, BLOCK, size, known, LENGTH_OF(known));
	if (size < dump__whole_size(&redaction->dump))
		keep_only(redaction, size - size % sizeof(struct eptrace_host_event), size, NULL,
			  0);
	for (size_t block = 1; block < size / BLOCK; block++) {
		if (redaction->dump.damaged[block])
			memset(redaction->bytes + block * BLOCK, 0, BLOCK);
	}
	header->may_ignore &= EPTRACE_FEATURE_PROCESS_ID | EPTRACE_FEATURE_SIGNALS |
			      EPTRACE_FEATURE_JOB_MARKS | EPTRACE_FEATURE_CALL_SETTINGS |
			      EPTRACE_FEATURE_LONG_WAITS;
	header->long_waits.reserved = 0;
	memset(header->reserved, 0, sizeof(header->reserved));
}

static void seal(struct redaction *redaction)
{
	const struct dump *dump = &redaction->dump;
	struct eptrace_header *header = (void *)redaction->bytes;
	struct eptrace_snapshot *snapshot = &header->snapshot;

	*header = dump->header;
	memset(header + 1, 0, BLOCK - sizeof(*header));
	if (dump->checksummed) {
		uint32_t *sums = (void *)(redaction->bytes + snapshot->checksums.offset);

		for (size_t block = 1; block < snapshot->checksums.offset / BLOCK; block++)
			sums[block - 1] = crc32(0, redaction->bytes + block * BLOCK, BLOCK) ^
					  dump->damaged[block];
		snapshot->checksums_crc = crc32(0, (const Bytef *)sums, snapshot->checksums.bytes);
	}
	if (dump->is_snapshot) {
		snapshot->header_crc = 0;
		snapshot->header_crc = crc32(0, redaction->bytes, BLOCK);
	}
}

int redact__dump(struct scrubber *scrubber, uint8_t *bytes, size_t *size)
{
	struct redaction redaction = { scrubber, { .bytes = bytes, .size = *size }, bytes };
	struct eptrace_header *header = &redaction.dump.header;
	struct eptrace_error *first = &header->first_error.error;

	if (dump__parse(&redaction.dump)) {
		free(redaction.dump.damaged);
		return -EINVAL;
	}
	rewrite_section(&redaction, write_facts, &header->facts);
	rewrite_section(&redaction, scrubber__write, &header->snapshot.notes);
	rewrite_entries(&redaction);
	rewrite_process(&redaction);
	rewrite_name(&redaction, first->api, sizeof(first->api));
	for (size_t i = 0; i < EPTRACE_MAX_JOB_MARKS; i++)
		rewrite_name(&redaction, header->job_marks[i].name,
			     sizeof(header->job_marks[i].name));
	wipe_the_unknown(&redaction);
	seal(&redaction);
	if (redaction.dump.checksummed)
		*size = header->snapshot.checksums.offset + header->snapshot.checksums.bytes;
	free(redaction.dump.damaged);
	return 0;
}
