#include "analyzer/read/dump/dump.h"

#include <inttypes.h>
#include <zlib.h>

#define MAX_FACT_BYTES (1U << 20)
#define MAX_CALL (1ULL << 62)

bool dump__recognize(const void *head, size_t size)
{
	return size > 1 && !memcmp(head, EPTRACE_MAGIC, MIN(size, strlen(EPTRACE_MAGIC)));
}

static bool header_crc_matches(const struct dump *dump)
{
	const size_t field = offsetof(struct eptrace_header, snapshot.header_crc);
	unsigned char block[BLOCK];

	memcpy(block, dump->bytes, BLOCK);
	memset(block + field, 0, sizeof(uint32_t));
	return crc32(0, block, BLOCK) == dump->header.snapshot.header_crc;
}

static bool lies_within(const struct eptrace_section *section, uint64_t end)
{
	return !section->bytes ||
	       (section->offset >= BLOCK && section->offset % BLOCK == 0 &&
		section->offset <= end && section->bytes <= end - section->offset);
}

static int check_layout(struct dump *dump)
{
	const struct eptrace_header *header = &dump->header;
	const struct eptrace_section sections[] = {
		header->facts, header->regions, header->host,
		header->kept,  header->frames,	header->process
	};
	uint64_t cells = (uint64_t)header->frame_count * header->frame_records;

	if (header->rank_count > EPTRACE_MAX_RANKS)
		return error_text__set(&dump->error, "%u ranks are past the limit of %u",
				       header->rank_count, EPTRACE_MAX_RANKS);
	if (header->rank >= header->rank_count)
		return error_text__set(&dump->error, "damaged header: rank %u of %u", header->rank,
				       header->rank_count);
	if (header->ring_bytes > EPTRACE_MAX_FILE_BYTES ||
	    header->frame_records > DUMP_MAX_FRAME_RECORDS)
		return error_text__set(
			&dump->error,
			"its ring is past the limit of 1 GiB, or of %u records a call",
			DUMP_MAX_FRAME_RECORDS);
	for (size_t i = 0; i < LENGTH_OF(sections); i++) {
		if (!lies_within(&sections[i], header->ring_bytes))
			return error_text__set(&dump->error,
					       "damaged header: a section lies outside the ring");
	}
	if (!lies_within(&header->snapshot.notes, EPTRACE_MAX_FILE_BYTES) ||
	    !lies_within(&header->signals, EPTRACE_MAX_FILE_BYTES) ||
	    !lies_within(&header->snapshot.checksums, EPTRACE_MAX_FILE_BYTES))
		return error_text__set(&dump->error,
				       "damaged header: a section lies outside the file");
	if ((header->frame_count & (header->frame_count - 1)) ||
	    cells * sizeof(struct eptrace_record) > header->frames.bytes)
		return error_text__set(&dump->error,
				       "damaged header: the frames do not fit their section");
	if (header->progress.last_call > MAX_CALL || header->progress.calls_made > MAX_CALL)
		return error_text__set(&dump->error,
				       "damaged header: an impossible number of calls");
	return 0;
}

static int check_features(struct dump *dump)
{
	uint32_t unknown = dump->header.must_understand & ~(uint32_t)EPTRACE_REQUIRED_FEATURES;
	char key[32];

	if (!unknown)
		return 0;
	snprintf(key, sizeof(key), "feature.%u", unknown & -unknown);

	struct span name = dump__fact(dump, key);

	return error_text__set(&dump->error, "needs a newer eptrace, which understands %s%s%.*s",
			       key, span__length(name) ? ", " : "", SPAN(name));
}

int dump__parse_header(struct dump *dump)
{
	static const struct eptrace_snapshot no_snapshot;
	struct eptrace_header *header = &dump->header;

	if (!dump__recognize(dump->bytes, dump->size))
		return error_text__set(&dump->error,
				       "not an eptrace dump, or its first bytes are damaged");
	if (dump->size < BLOCK)
		return error_text__set(&dump->error, "cut short within its header, after %zu bytes",
				       dump->size);
	if (dump->size > EPTRACE_MAX_FILE_BYTES)
		return error_text__set(&dump->error, DUMP_TOO_LARGE);
	memcpy(header, dump->bytes, sizeof(*header));
	if (header->version != EPTRACE_FORMAT_VERSION &&
	    header->version != EPTRACE_FORMAT_VERSION_WITH_FEATURES)
		return error_text__set(
			&dump->error,
			"damaged, or of format version %u; this eptrace reads versions 1 and 2",
			header->version);
	if (!dump__is_process(dump))
		header->process = (struct eptrace_section){ 0 };
	if (!(header->may_ignore & EPTRACE_FEATURE_JOB_MARKS))
		memset(header->job_marks, 0, sizeof(header->job_marks));
	if (!(header->may_ignore & EPTRACE_FEATURE_LONG_WAITS))
		header->long_waits = (struct eptrace_long_waits){ 0 };
	if (!(header->may_ignore & EPTRACE_FEATURE_SIGNALS))
		header->signals = (struct eptrace_section){ 0 };
	dump->is_snapshot = dump->size > header->ring_bytes ||
			    memcmp(&header->snapshot, &no_snapshot, sizeof(no_snapshot)) != 0;
	if (dump->is_snapshot && !header_crc_matches(dump))
		return error_text__set(&dump->error, "damaged header: its checksum is wrong");
	return check_layout(dump) ?: check_features(dump);
}

static void verify_blocks(struct dump *dump)
{
	const struct eptrace_snapshot *snapshot = &dump->header.snapshot;
	const struct eptrace_section *section = &snapshot->checksums;
	uint64_t blocks = section->offset / BLOCK;

	if (!section->bytes || section->offset + section->bytes > dump->size ||
	    section->offset < dump->header.ring_bytes ||
	    section->bytes < (blocks - 1) * sizeof(uint32_t))
		return;

	const uint32_t *sums = (const uint32_t *)(dump->bytes + section->offset);
	const struct eptrace_section *facts = &dump->header.facts;

	dump->checksummed =
		crc32(0, (const Bytef *)sums, (uInt)section->bytes) == snapshot->checksums_crc;
	for (uint64_t block = 1; block < blocks; block++) {
		/* Records and events have checks of their own. Facts have only these. */
		if (!dump->checksummed && block * BLOCK - facts->offset >= facts->bytes)
			continue;
		dump->damaged[block] =
			crc32(0, dump->bytes + block * BLOCK, BLOCK) != sums[block - 1];
		dump->damaged_blocks += dump->damaged[block];
	}
}

uint64_t dump__whole_size(const struct dump *dump)
{
	const struct eptrace_section *last = &dump->header.snapshot.checksums;

	return MAX(dump->header.ring_bytes, last->bytes ? last->offset + last->bytes : 0);
}

int dump__parse(struct dump *dump)
{
	if (dump__parse_header(dump))
		return -EINVAL;

	const struct eptrace_header *header = &dump->header;
	uint64_t whole = dump__whole_size(dump);

	dump->damaged = memory__zeroed(dump->size / BLOCK + 1, 1);
	if (dump->is_snapshot)
		verify_blocks(dump);
	if (dump->size > whole && !dump->checksummed)
		return error_text__set(
			&dump->error,
			"damaged throughout: it has grown and its checksums are wrong, "
			"as after a transfer in text mode");
	if (dump->size < header->ring_bytes)
		dump->damaged_blocks = (header->ring_bytes - dump->size + BLOCK - 1) / BLOCK;

	bool has_facts =
		!header->facts.bytes || dump__read(dump, &header->facts, 0, header->facts.bytes);

	if (dump->size < whole)
		error_text__set(&dump->error,
				"cut short at %zu of %" PRIu64 " bytes; what is left is used",
				dump->size, whole);
	else if (dump->is_snapshot && !dump->checksummed)
		error_text__set(
			&dump->error,
			"its checksums are damaged, so other damage could go unseen%s",
			has_facts ? "" : ", and its facts (host, config, versions) are not used");
	else if (dump->damaged_blocks)
		error_text__set(
			&dump->error, "damaged in %u of its %zu blocks%s; the others are used",
			dump->damaged_blocks, dump->size / BLOCK,
			has_facts ? "" : ", which costs its facts (host, config, versions)");
	return 0;
}

const void *dump__read(const struct dump *dump, const struct eptrace_section *section,
		       uint64_t offset, uint64_t bytes)
{
	if (!bytes || offset > section->bytes || bytes > section->bytes - offset)
		return NULL;

	uint64_t start = section->offset + offset;

	if (start + bytes > dump->size)
		return NULL;
	if (dump->damaged_blocks && memchr(dump->damaged + start / BLOCK, 1,
					   (start + bytes - 1) / BLOCK - start / BLOCK + 1))
		return NULL;
	return dump->bytes + start;
}

struct span dump__text(const struct dump *dump, const struct eptrace_section *section)
{
	size_t length = 0;

	for (size_t used = BLOCK; used == BLOCK; length += used) {
		size_t bytes = MIN(section->bytes - length, BLOCK);
		const char *block = dump__read(dump, section, length, bytes);

		used = block ? strnlen(block, bytes) : 0;
	}

	const char *text = length ? (const char *)dump->bytes + section->offset : "";

	return (struct span){ text, text + length };
}

bool fact__next(struct fact *fact)
{
	while (memchr(fact->rest.start, '\n', span__length(fact->rest))) {
		fact->value = span__take_until(&fact->rest, '\n');
		fact->key = span__take_until(&fact->value, '=');
		if (span__length(fact->key) && span__length(fact->value))
			return true;
	}
	return false;
}

struct fact dump__facts(const struct dump *dump)
{
	struct eptrace_section section = dump->header.facts;

	section.bytes = MIN(section.bytes, MAX_FACT_BYTES);
	return (struct fact){ .rest = dump__text(dump, &section) };
}

struct span dump__fact(const struct dump *dump, const char *key)
{
	struct span last = span__of("");

	for (struct fact fact = dump__facts(dump); fact__next(&fact);)
		last = span__is(fact.key, key) ? fact.value : last;
	return last;
}
