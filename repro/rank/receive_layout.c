#include "repro/rank/library.h"

struct receive_layout receive_layout__compact(const struct group_setting *setting)
{
	return (struct receive_layout){
		.zone_kind = ZONE_ONLY,
		.zones = 1,
		.zone_rows = setting->plan->ranks * setting->max_tokens,
		.count_bytes = sizeof(int32_t),
		.id_bytes = sizeof(int32_t),
	};
}

struct receive_layout receive_layout__expert_major(const struct group_setting *setting)
{
	struct receive_layout layout = receive_layout__compact(setting);

	layout.zone_kind = ZONE_PER_EXPERT;
	layout.zones = setting->plan->experts / setting->plan->ranks;
	layout.row_per_expert = true;
	layout.combine_weighs = true;
	layout.id_bytes = 0;
	return layout;
}

struct receive_layout receive_layout__rank_major(const struct group_setting *setting)
{
	struct receive_layout layout = receive_layout__compact(setting);

	layout.zone_kind = ZONE_PER_SOURCE;
	layout.zones = setting->plan->ranks;
	layout.zone_rows = setting->max_tokens;
	return layout;
}
