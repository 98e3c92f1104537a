/* The insides of a group, for the files that make it up. */
#ifndef LIB_GROUP_GROUP_H
#define LIB_GROUP_GROUP_H

#include "lib/runtime/window.h"

struct epref_group {
	struct epref_stream *stream;
	struct epref_config config;
	struct epref_faults faults;
	struct peers peers;
	struct launch_args common; /* the arguments that all of its launches share */
	uint32_t max_blocks;
	uint32_t calls_made;
	uint32_t pending_calls;
	struct protocol_words words;
	struct stream_listener listener;
	struct kernels *kernels;
	struct window *window;
	struct window *marks;
	struct window *queues;
	struct proxy *proxy;
	struct nccl_link *nccl;
};

/* config.c. The protocol is NULL if the name is unknown. */
const struct protocol *epref_config__protocol(const struct epref_config *config);
/* Copies a caller's config, whose size may be that of another version. */
int epref_config__adopt(struct epref_config *copy, const struct epref_config *config);
size_t epref_config__bank_bytes(const struct epref_config *config, uint32_t ranks, uint32_t topk);
uint32_t header_bytes_for(uint32_t topk);

/* faults.c */
int epref_config__check_faults(const struct epref_config *config, enum epref_backend backend,
			       uint32_t ranks);
/* Fills in the defaults, and adds the gates that make the fault show. */
void epref_faults__complete(struct epref_faults *faults);
bool epref_faults__need_schedule(const struct epref_faults *faults);

/* trace.c */
void epref_group__open_ring(struct epref_group *group);
void epref_group__trace_event(const struct epref_group *group, enum eptrace_host_kind kind);
struct eptrace_call epref_group__describe_call(const struct epref_group *group,
					       const struct launch_args *args);
void epref_group__trace_launch(const struct epref_group *group, const struct launch_args *args,
			       uint32_t blocks);

#endif
