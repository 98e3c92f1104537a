#include "repro/plan/scenario.h"

#include <string.h>

static const struct scenario scenarios[] = {
	{
		.name = "wedge",
		.summary =
			"Two handles share a group's banks: a stale count, a wiped flag, error 719.",
		.source = "https://github.com/NVIDIA/nccl/issues/2303",
		.finding = "handle-aliasing",
		.options = { "--protocol=parity", "--calls=dA dB cA", "--iters=3" },
		.wedge = true,
	},
	{
		.name = "tagged-hang",
		.summary =
			"Generation tags, proposed as the fix for that, let a count overwrite another.",
		.source = "https://github.com/NVIDIA/nccl-extensions/pull/6",
		.finding = "handle-aliasing",
		.options = { "--protocol=tagged", "--calls=dA dB", "--iters=2" },
		.wedge = true,
	},
	{
		.name = "split-combine",
		.summary =
			"A combine that is completed in a second launch reduces before its data is there.",
		.source = "https://github.com/NVIDIA/nccl-extensions/commit/33c183a",
		.finding = "early-read",
		.options = { "--calls=dA CA rA", "--inject=no-sync" },
	},
	{
		.name = "mixed-topk",
		.summary =
			"Handles of unlike top-k size the payload banks differently, so banks overlap.",
		.source = "https://github.com/NVIDIA/nccl-extensions/commit/33c183a",
		.finding = "buffer-overlap",
		.options = { "--calls=dA dB cA cB", "--inject=handle-stride" },
	},
	{
		.name = "first-dispatch-crash",
		.summary =
			"The first low-latency dispatch on a device-initiated path hits a bad address.",
		.source = "https://github.com/NVIDIA/TensorRT-LLM/issues/17714",
		.finding = "illegal-access",
		.options = { "--inject=bad-address@1:1" },
	},
	{
		.name = "efa-flat",
		.summary =
			"What worked in its place on EFA: high throughput, flat, through a CPU proxy.",
		.source = "https://github.com/NVIDIA/TensorRT-LLM/pull/17715",
		.options = { "--algo=ht", "--layout=flat", "--transport=proxy" },
	},
	{
		.name = "slow-compile",
		.summary =
			"One rank still compiles kernels while its peers time out in the first dispatch.",
		.source = "https://github.com/sgl-project/sglang/pull/23185",
		.finding = "late-rank",
		.options = { "--inject=stall@1:1" },
	},
	{
		.name = "empty-rank",
		.summary =
			"A rank with no tokens returns early from a dispatch that all ranks must make.",
		.source = "https://github.com/uccl-project/uccl/pull/940",
		.finding = "rank-desync",
		.options = { "--tokens=16,0", "--inject=skip-call@1:3" },
	},
	{
		.name = "uneven-capacity",
		.summary = "Each rank passes its own batch size as the group's maximum of tokens.",
		.source = "https://github.com/deepseek-ai/DeepEP/issues/208",
		.finding = "config-mismatch",
		.options = { "--inject=config@1:1" },
	},
	{
		.name = "big-batch",
		.summary = "A batch exceeds the low-latency buffers; here no assertion stops it.",
		.source = "https://github.com/deepseek-ai/DeepEP/issues/165",
		.finding = "capacity-overflow",
		.options = { "--inject=overflow@1:3" },
	},
	{
		.name = "dropped-signal",
		.summary =
			"A proxy thread drops a put and its signal, and the receiver waits for it.",
		.source = "https://github.com/NVIDIA/nccl/issues/2119",
		.finding = "lost-signal",
		.options = { "--transport=proxy", "--inject=drop-signal@1:3" },
	},
};

#define SCENARIO_COUNT (sizeof(scenarios) / sizeof(*scenarios))

const struct scenario *scenario__find(const char *name)
{
	for (size_t i = 0; i < SCENARIO_COUNT; i++) {
		if (strcmp(scenarios[i].name, name) == 0)
			return &scenarios[i];
	}
	return NULL;
}

void scenario__list(FILE *out)
{
	for (const struct scenario *each = scenarios; each < scenarios + SCENARIO_COUNT; each++) {
		fprintf(out, "%s%s\n  %s\n  runs:    ", each == scenarios ? "" : "\n", each->name,
			each->summary);
		for (const char *const *option = each->options; *option; option++) {
			const char *value = strchr(*option, '=') + 1;
			const char *quote = strchr(value, ' ') ? "\"" : "";

			fprintf(out, " %.*s %s%s%s", (int)(value - *option - 1), *option, quote,
				value, quote);
		}
		fprintf(out, "%s\n  verdict:  %s\n  source:   %s\n",
			each->wedge ? ", on a forced schedule" : "",
			each->finding ? each->finding : "clean", each->source);
	}
}
