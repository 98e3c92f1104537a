/* The workers' part of a combine: each dispatched row returns as one row, to be summed at home. */
#ifndef LIB_KERNEL_COMBINE_H
#define LIB_KERNEL_COMBINE_H

#include "dispatch.h"

KERNEL_FUNCTION void pass__return_expert_rows(const struct pass *pass, struct arrival arrival,
					      struct message message)
{
	const struct launch_args *args = pass->args;

	FOR_MEMBERS (k, args->topk) {
		struct placement placement = placements_of(args, arrival)[k];

		pass->team->choices[k].weight = placement.weight;
		pass->team->addresses[k] =
			placement.place < 0
				? NULL
				: (char *)args->combine.rows + row_offset(args, placement.place);
	}
	team_sync();
	pass__sum_rows(pass, message.row);
}

KERNEL_FUNCTION void pass__return_rank_row(const struct pass *pass, struct arrival arrival,
					   struct message message)
{
	const struct launch_args *args = pass->args;
	const float *weights = args->combine.weights;
	size_t row = output_row(args, arrival);

	if (team_member() == 0)
		pass->team->addresses[0] = message.row;
	team_sync();
	pass__scatter_row(pass, (const char *)args->combine.rows + row_offset(args, row), 1);
	FOR_MEMBERS (k, weights ? args->topk : 0) {
		int32_t column = placements_of(args, arrival)[k].place;

		header_choices(message.header)[k].weight =
			column < 0 ? 0 : weights[row * args->topk + column];
	}
}

KERNEL_FUNCTION void pass__return_rows(const struct pass *pass)
{
	const struct launch_args *args = pass->args;
	struct arrival arrival;

	FOR_TEAMS (index, launch_args__bank_rows(args)) {
		if (!find_arrival(args, index, &arrival) || is_masked(args, arrival.source))
			continue;

		struct message message = pass__outgoing(pass, arrival.source, arrival.slot);

		if (args->layout == EPREF_EXPERT_MAJOR)
			pass__return_expert_rows(pass, arrival, message);
		else
			pass__return_rank_row(pass, arrival, message);
		team_sync();
	}
}

KERNEL_FUNCTION void pass__find_returned_row(const struct pass *pass, uint32_t token, uint32_t k)
{
	const struct launch_args *args = pass->args;
	struct route route = args->handle.routes[token * args->topk + k];
	struct message message = { NULL, NULL };

	if (route.row >= 0 && !is_masked(args, route.row / args->max_tokens))
		message = pass__incoming(pass, route.row);
	pass->team->addresses[k] = route.repeats ? NULL : message.row;
	pass->team->choices[k].weight = 1;
	if (args->combine.token_weights)
		args->combine.token_weights[token * args->topk + k] =
			message.header ? header_choices(message.header)[k].weight : 0;
}

KERNEL_FUNCTION void pass__reduce_tokens(const struct pass *pass)
{
	const struct launch_args *args = pass->args;

	FOR_TEAMS (token, args->routing.tokens) {
		FOR_MEMBERS (k, args->topk)
			pass__find_returned_row(pass, token, k);
		team_sync();
		pass__sum_rows(pass, (char *)args->combine.tokens + row_offset(args, token));
		team_sync();
	}
}

#endif
