#include "group.h"

#include "lib/protocol/builtin.h"
#include "lib/runtime/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define DEFAULT_PROTOCOL "epoch"
#define VALUES_PER_CHUNK 8U
#define CHUNK_BYTES 16U
#define MAX_HIDDEN (1U << 20)
/* Keeps every row number, and twice that, within an int32. */
#define MAX_ROWS (1U << 24)

static const char *const algorithm_names[] = {
	[EPREF_LOW_LATENCY] = "ll",
	[EPREF_HIGH_THROUGHPUT] = "ht",
};

static const char *const layout_names[] = {
	[EPREF_EXPERT_MAJOR] = "expert-major",
	[EPREF_RANK_MAJOR] = "rank-major",
	[EPREF_TOKEN_MAJOR] = "token-major",
	[EPREF_FLAT] = "flat",
};

static const char *const transport_names[] = {
	[EPREF_DIRECT] = "direct",
	[EPREF_PROXY] = "proxy",
	[EPREF_NCCL] = "nccl",
};

const char *epref_algorithm__name(enum epref_algorithm algorithm)
{
	return (size_t)algorithm < COUNT_OF(algorithm_names) ? algorithm_names[algorithm] : NULL;
}

const char *epref_layout__name(enum epref_layout layout)
{
	return (size_t)layout < COUNT_OF(layout_names) ? layout_names[layout] : NULL;
}

const char *epref_transport__name(enum epref_transport transport)
{
	return (size_t)transport < COUNT_OF(transport_names) ? transport_names[transport] : NULL;
}

const struct protocol *epref_config__protocol(const struct epref_config *config)
{
	if (config->own_protocol)
		return config->own_protocol;
	return protocol__builtin(config->protocol ? config->protocol : DEFAULT_PROTOCOL);
}

uint32_t header_bytes_for(uint32_t topk)
{
	return sizeof(struct row_header) + topk * sizeof(struct choice);
}

size_t epref_config__bank_bytes(const struct epref_config *config, uint32_t ranks, uint32_t topk)
{
	size_t message_bytes = config->hidden * sizeof(uint16_t) + header_bytes_for(topk);
	size_t bytes = (size_t)ranks * config->max_tokens * message_bytes;

	return (bytes + CHUNK_BYTES - 1) / CHUNK_BYTES * CHUNK_BYTES;
}

/* Returns the index of the name that `variable` holds, `fallback` if it is unset, or -EINVAL. */
static int choice_from_environment(const char *variable, const char *const *names, size_t count,
				   int fallback, const char *choices)
{
	const char *value = getenv(variable);

	if (!value || !*value)
		return fallback;
	for (size_t i = 0; i < count; i++) {
		if (names[i] && strcmp(names[i], value) == 0)
			return (int)i;
	}
	return FAIL(-EINVAL, "%s is '%.40s', but must be %s", variable, value, choices);
}

static int resolve_defaults(struct epref_config *config)
{
	int algorithm = config->algorithm;
	int layout = config->layout;

	if (algorithm == EPREF_ALGORITHM_DEFAULT)
		algorithm = choice_from_environment("EPREF_ALGO", algorithm_names,
						    COUNT_OF(algorithm_names), EPREF_LOW_LATENCY,
						    "ll or ht");
	if (algorithm < 0)
		return -EINVAL;
	if (layout == EPREF_LAYOUT_DEFAULT)
		layout = choice_from_environment(
			"EPREF_LAYOUT", layout_names, COUNT_OF(layout_names),
			algorithm == EPREF_LOW_LATENCY ? EPREF_RANK_MAJOR : EPREF_FLAT,
			"expert-major, rank-major, token-major or flat");
	if (layout < 0)
		return -EINVAL;
	config->algorithm = algorithm;
	config->layout = layout;
	return 0;
}

static int check_mode(const struct epref_config *config, enum epref_backend backend)
{
	const char *algorithm = epref_algorithm__name(config->algorithm);
	const char *layout = epref_layout__name(config->layout);
	bool low_latency = config->algorithm == EPREF_LOW_LATENCY;

	if (!algorithm || !layout || !epref_transport__name(config->transport))
		return FAIL(-EINVAL, "unknown algorithm, layout or transport");
	if (low_latency == (config->layout == EPREF_FLAT))
		return FAIL(-EINVAL, "the algorithm %s has no layout %s: use %s", algorithm, layout,
			    low_latency ? "expert-major, rank-major or token-major" : "flat");
	if (config->transport == EPREF_NCCL && backend != EPREF_CUDA)
		return FAIL(-EINVAL, "the transport nccl needs the cuda back end");
	if (config->masking && (!low_latency || config->transport == EPREF_NCCL))
		return FAIL(-EINVAL, "masking needs the algorithm ll, on direct or proxy");
	if (config->init_padding && config->layout != EPREF_TOKEN_MAJOR)
		return FAIL(-EINVAL, "the layout %s has no padding to initialise", layout);
	if (config->max_blocks == 1 && backend == EPREF_CUDA)
		return FAIL(-EINVAL, "a launch needs at least 2 blocks");
	return 0;
}

static int check_shape(const struct epref_config *config, uint32_t ranks)
{
	uint32_t runs = config->layout == EPREF_EXPERT_MAJOR ? config->experts : ranks;

	if (ranks < 1 || ranks > EPREF_MAX_RANKS)
		return FAIL(-EINVAL, "a group has 1 to %u ranks, not %u", EPREF_MAX_RANKS, ranks);
	if (!config->experts || config->experts % ranks || config->experts > MAX_ROWS)
		return FAIL(-EINVAL, "%u experts cannot be shared out evenly among %u ranks",
			    config->experts, ranks);
	if (!config->hidden || config->hidden % VALUES_PER_CHUNK || config->hidden > MAX_HIDDEN)
		return FAIL(-EINVAL, "the hidden size must be a multiple of %u up to %u, not %u",
			    VALUES_PER_CHUNK, MAX_HIDDEN, config->hidden);
	if (!config->max_topk || config->max_topk > EPREF_MAX_TOPK ||
	    config->max_topk > config->experts)
		return FAIL(-EINVAL, "top-k must be 1 to %u, and at most the %u experts, not %u",
			    EPREF_MAX_TOPK, config->experts, config->max_topk);
	if (!config->max_tokens || config->max_tokens > MAX_ROWS / runs)
		return FAIL(-EINVAL, "max_tokens must be 1 to %u in this layout, not %u",
			    MAX_ROWS / runs, config->max_tokens);
	return 0;
}

static int check_protocol(const struct epref_config *config, enum epref_backend backend)
{
	const struct protocol *protocol = epref_config__protocol(config);

	if (!protocol)
		return FAIL(-EINVAL, "there is no protocol '%.40s'", config->protocol);
	if (config->own_protocol && !config->kernels && backend == EPREF_CUDA)
		return FAIL(-EINVAL, "the protocol %s comes with no kernels", protocol->name);
	if (config->algorithm == EPREF_LOW_LATENCY &&
	    config->max_tokens > protocol->rules().max_count)
		return FAIL(-EINVAL, "the protocol %s counts up to %u tokens, not %u",
			    protocol->name, protocol->rules().max_count, config->max_tokens);
	return 0;
}

/* A later version's fields are welcome as long as they are left zero. */
static int check_size(const struct epref_config *config)
{
	if (config->size < sizeof(*config))
		return FAIL(-EINVAL, "config.size is not set");
	for (size_t at = sizeof(*config); at < config->size; at++) {
		if (((const char *)config)[at])
			return FAIL(-EINVAL,
				    "the config has fields that this version does not know");
	}
	return 0;
}

int epref_config__adopt(struct epref_config *copy, const struct epref_config *config)
{
	int err = check_size(config);

	if (err)
		return err;
	*copy = *config;
	copy->size = sizeof(*copy);
	return 0;
}

int epref_config__resolve(struct epref_config *config, enum epref_backend backend,
			  uint32_t rank_count)
{
	int err = check_size(config);

	if (!err)
		err = resolve_defaults(config);
	if (!err)
		err = check_mode(config, backend);
	if (!err)
		err = check_shape(config, rank_count);
	if (!err)
		err = check_protocol(config, backend);
	if (!err && config->faults)
		err = epref_config__check_faults(config, backend, rank_count);
	return err;
}
