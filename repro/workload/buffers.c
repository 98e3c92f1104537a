#include "repro/workload/buffers.h"

bool exchange__alloc(struct exchange *exchange, struct epref_stream *stream, uint32_t tokens)
{
	size_t row_bytes = exchange->hidden * sizeof(uint16_t);
	size_t rows = exchange__rows(exchange);
	size_t topk = exchange->routing.topk;
	size_t counts = (size_t)exchange->layout.first_count + exchange->layout.zones;

#define ALLOC(member, bytes) ((exchange->member = epref_stream__alloc(stream, bytes)) != NULL)
	return ALLOC(tokens, tokens * row_bytes) && ALLOC(combined, tokens * row_bytes) &&
	       ALLOC(experts, tokens * topk * sizeof(int64_t)) &&
	       ALLOC(weights, tokens * topk * sizeof(float)) && ALLOC(received, rows * row_bytes) &&
	       ALLOC(echoed, rows * row_bytes) && ALLOC(counts, counts * sizeof(int64_t)) &&
	       ALLOC(received_ids, rows * topk * sizeof(int64_t)) &&
	       ALLOC(received_weights, rows * topk * sizeof(float));
#undef ALLOC
}

void exchange__free(struct exchange *exchange, struct epref_stream *stream)
{
	void *const buffers[] = {
		exchange->tokens,  exchange->combined,	   exchange->experts,
		exchange->weights, exchange->received,	   exchange->echoed,
		exchange->counts,  exchange->received_ids, exchange->received_weights,
	};

	for (size_t i = 0; i < sizeof(buffers) / sizeof(*buffers); i++) {
		if (buffers[i])
			epref_stream__free(stream, buffers[i]);
	}
}
