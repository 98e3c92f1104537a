/* The workers' part of a dispatch: a token goes to each of its ranks once, and is laid out there.
 */
#ifndef LIB_KERNEL_DISPATCH_H
#define LIB_KERNEL_DISPATCH_H

#include "banks.h"
#include "rows.h"

/* Reads the token's choices and their ranks; an id that names no expert counts as -1. */
KERNEL_FUNCTION void pass__load_choices(const struct pass *pass, uint32_t token)
{
	const struct launch_args *args = pass->args;
	const struct epref_routing *routing = &args->routing;

	FOR_MEMBERS (k, args->topk) {
		uint32_t at = token * args->topk + k;
		int64_t id = routing->int32_ids ? ((const int32_t *)routing->ids)[at]
						: ((const int64_t *)routing->ids)[at];
		bool valid = id >= 0 && id < (int64_t)args->local_experts * args->call.ranks;
		struct choice choice = { valid ? (int32_t)id : -1, routing->weights[at] };

		pass->team->choices[k] = choice;
		pass->team->ranks[k] = valid ? (int32_t)((uint32_t)id / args->local_experts) : -1;
	}
	team_sync();
}

KERNEL_FUNCTION uint32_t first_with_same_rank(const struct team_memory *team, uint32_t k)
{
	uint32_t first = 0;

	while (team->ranks[first] != team->ranks[k])
		first++;
	return first;
}

/* Takes a slot for the token at each of its ranks. One that finds none left is dropped. */
KERNEL_FUNCTION void pass__route_token(const struct pass *pass, uint32_t token)
{
	const struct launch_args *args = pass->args;
	struct team_memory *team = pass->team;

	FOR_MEMBERS (k, args->topk) {
		int32_t peer = team->ranks[k];
		uint32_t slot = args->max_tokens;

		if (peer >= 0 && first_with_same_rank(team, k) == k && !is_masked(args, peer))
			slot = take_next(&args->state->routed[peer]);
		team->rows[k] =
			slot < args->max_tokens ? (int32_t)(peer * args->max_tokens + slot) : -1;
	}
	team_sync();
	FOR_MEMBERS (k, args->topk) {
		uint32_t first = first_with_same_rank(team, k);
		struct route route = { team->rows[first], first != k };

		args->handle.routes[token * args->topk + k] = route;
	}
}

KERNEL_FUNCTION void pass__recall_route(const struct pass *pass, uint32_t token)
{
	const struct launch_args *args = pass->args;

	FOR_MEMBERS (k, args->topk) {
		struct route route = args->handle.routes[token * args->topk + k];

		pass->team->rows[k] = route.repeats ? -1 : route.row;
	}
}

KERNEL_FUNCTION void pass__write_token(const struct pass *pass, uint32_t token)
{
	const struct launch_args *args = pass->args;
	struct team_memory *team = pass->team;

	FOR_MEMBERS (k, args->topk) {
		struct message message = { NULL, NULL };

		if (team->rows[k] >= 0) {
			message = pass__outgoing(pass, team->ranks[k],
						 team->rows[k] - team->ranks[k] * args->max_tokens);
			((struct row_header *)message.header)->token = token;
		}
		team->addresses[k] = message.row;
		team->headers[k] = message.header;
	}
	team_sync();
	pass__scatter_row(pass, (const char *)args->dispatch.tokens + row_offset(args, token),
			  args->topk);
	FOR_MEMBERS (k, args->topk) {
		for (uint32_t copy = 0; copy < args->topk; copy++) {
			if (team->headers[copy])
				header_choices(team->headers[copy])[k] = team->choices[k];
		}
	}
}

/* For calls that announce their counts before they write any payload. */
KERNEL_FUNCTION void pass__route_tokens(const struct pass *pass)
{
	FOR_TEAMS (token, pass->args->routing.tokens) {
		pass__load_choices(pass, token);
		pass__route_token(pass, token);
		team_sync();
	}
}

KERNEL_FUNCTION void pass__send_tokens(const struct pass *pass, bool routed)
{
	FOR_TEAMS (token, pass->args->routing.tokens) {
		prefetch_row((const char *)pass->args->dispatch.tokens +
				     row_offset(pass->args, token),
			     pass->args->row_bytes);
		pass__load_choices(pass, token);
		if (routed)
			pass__recall_route(pass, token);
		else
			pass__route_token(pass, token);
		pass__write_token(pass, token);
		team_sync();
	}
}

/* A received row: the `slot`th from rank `source`. */
struct arrival {
	uint32_t source;
	uint32_t slot;
};

/* Sources take turns, so that the rows that exist come first and are shared out evenly. */
KERNEL_FUNCTION bool find_arrival(const struct launch_args *args, uint32_t index,
				  struct arrival *arrival)
{
	arrival->source = index % args->call.ranks;
	arrival->slot = index / args->call.ranks;
	return arrival->slot < args->handle.counts[arrival->source];
}

/* Its row if every source has T rows, and its row if there are no gaps. */
KERNEL_FUNCTION uint32_t spaced_row(const struct launch_args *args, struct arrival arrival)
{
	return arrival.source * args->max_tokens + arrival.slot;
}

KERNEL_FUNCTION uint32_t packed_row(const struct launch_args *args, struct arrival arrival)
{
	return args->handle.offsets[arrival.source] + arrival.slot;
}

/* In the layouts with one row for each token and rank. */
KERNEL_FUNCTION uint32_t output_row(const struct launch_args *args, struct arrival arrival)
{
	return args->layout == EPREF_RANK_MAJOR ? spaced_row(args, arrival)
						: packed_row(args, arrival);
}

KERNEL_FUNCTION struct placement *placements_of(const struct launch_args *args,
						struct arrival arrival)
{
	return args->handle.placements + (size_t)spaced_row(args, arrival) * args->topk;
}

/* A broken protocol delivers any bytes as a header, so no id in it is trusted. */
KERNEL_FUNCTION struct choice local_choice(const struct launch_args *args, char *header, uint32_t k)
{
	struct choice choice = header_choices(header)[k];
	uint32_t local = (uint32_t)choice.expert - args->rank * args->local_experts;

	choice.expert = local < args->local_experts ? (int32_t)local : -1;
	return choice;
}

KERNEL_FUNCTION void write_source(const struct launch_args *args, size_t row,
				  struct arrival arrival, const char *header)
{
	if (args->dispatch.sources)
		args->dispatch.sources[row] = (int32_t)(arrival.source * args->max_tokens +
							((const struct row_header *)header)->token);
}

KERNEL_FUNCTION void write_choice(const struct launch_args *args, size_t at, struct choice choice)
{
	if (args->dispatch.ids && args->int64_ids_out)
		((int64_t *)args->dispatch.ids)[at] = choice.expert;
	else if (args->dispatch.ids)
		((int32_t *)args->dispatch.ids)[at] = choice.expert;
	if (args->dispatch.weights)
		args->dispatch.weights[at] = choice.weight;
}

KERNEL_FUNCTION void pass__place_by_expert(const struct pass *pass, struct arrival arrival,
					   char *header)
{
	const struct launch_args *args = pass->args;
	uint32_t expert_rows = (uint32_t)launch_args__bank_rows(args);

	FOR_MEMBERS (k, args->topk) {
		struct choice choice = local_choice(args, header, k);
		struct placement placement = { -1, choice.weight };
		uint32_t position = expert_rows;

		if (choice.expert >= 0)
			position =
				take_next((uint32_t *)&args->handle.expert_counts[choice.expert]);
		pass->team->addresses[k] = NULL;
		if (position < expert_rows) {
			placement.place = (int32_t)(choice.expert * expert_rows + position);
			pass->team->addresses[k] =
				(char *)args->dispatch.rows + row_offset(args, placement.place);
			write_source(args, placement.place, arrival, header);
		}
		placements_of(args, arrival)[k] = placement;
	}
}

/* Local experts come first, in ascending order. As unsigned, -1 sorts behind them all. */
KERNEL_FUNCTION uint32_t flat_column(const struct launch_args *args, char *header, uint32_t k)
{
	uint32_t mine = local_choice(args, header, k).expert;
	uint32_t column = 0;

	for (uint32_t other = 0; other < args->topk; other++) {
		uint32_t theirs = local_choice(args, header, other).expert;

		column += theirs < mine || (theirs == mine && other < k);
	}
	return at_most(column, args->topk - 1);
}

KERNEL_FUNCTION void pass__place_by_rank(const struct pass *pass, struct arrival arrival,
					 char *header)
{
	const struct launch_args *args = pass->args;
	size_t row = output_row(args, arrival);

	FOR_MEMBERS (k, args->topk) {
		struct choice choice = local_choice(args, header, k);
		uint32_t column = args->layout == EPREF_FLAT ? flat_column(args, header, k) : k;
		struct placement placement = { choice.expert < 0 ? -1 : (int32_t)column,
					       choice.weight };

		if (choice.expert < 0 && args->layout != EPREF_RANK_MAJOR)
			choice.weight = 0;
		write_choice(args, row * args->topk + column, choice);
		placements_of(args, arrival)[k] = placement;
	}
	if (team_member() == 0) {
		pass->team->addresses[0] = (char *)args->dispatch.rows + row_offset(args, row);
		write_source(args, row, arrival, header);
	}
}

KERNEL_FUNCTION void init_padding(const struct launch_args *args)
{
	struct choice none = { (int32_t)(args->local_experts * args->call.ranks), 0 };
	size_t used = args->handle.offsets[args->call.ranks];

	FOR_TEAMS (unused, launch_args__bank_rows(args) - used) {
		FOR_MEMBERS (k, args->topk)
			write_choice(args, (used + unused) * args->topk + k, none);
	}
}

KERNEL_FUNCTION void pass__unpack_tokens(const struct pass *pass)
{
	const struct launch_args *args = pass->args;
	bool by_expert = args->layout == EPREF_EXPERT_MAJOR;
	struct arrival arrival;

	FOR_TEAMS (index, launch_args__bank_rows(args)) {
		if (!find_arrival(args, index, &arrival))
			continue;

		struct message message =
			pass__incoming(pass, pass__fills_pool(pass) ? packed_row(args, arrival)
								    : spaced_row(args, arrival));

		prefetch_row(message.row, args->row_bytes);
		if (by_expert)
			pass__place_by_expert(pass, arrival, message.header);
		else
			pass__place_by_rank(pass, arrival, message.header);
		team_sync();
		pass__scatter_row(pass, message.row, by_expert ? args->topk : 1);
		team_sync();
	}
	if (args->init_padding)
		init_padding(args);
}

#endif
