#include "tracer/attach/shim/stand_in.h"

#include "tracer/attach/shim/bindings.h"
#include "tracer/attach/shim/contexts.h"
#include "tracer/attach/shim/driver.h"
#include "tracer/ptx/binding.h"

static_assert(sizeof(struct eptrace_binding) * EPTRACE_BINDING_CAPACITY == 5120 &&
		      offsetof(struct eptrace_binding, probe.progress) == 24 &&
		      offsetof(struct eptrace_binding, probe.state) == 32 &&
		      offsetof(struct eptrace_probe_state, launches) == 8 &&
		      offsetof(struct eptrace_progress, last_call) == 8 &&
		      EPTRACE_TICKET_SHIFT == 20 && EPTRACE_KEY_RELEASED == 1,
	      "the numbers in the PTX below");

/*
 * Each ring has a module of its own, and so the first binding. A graph may outlive the ring, so the
 * module stays. The name is that of the marks, which no verdict lists among the job's kernels.
 */
static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
			  ".visible .global .align 8 .b8 " EPTRACE_BINDINGS_SYMBOL "[5120];\n"
			  ".visible .entry " MARK_KERNEL "(.param .u64 share) {\n"
			  ".reg .u64 key, progress, state, added, calls, launches;\n"
			  ".reg .pred unbound;\n"
			  "ld.global.u64 key, [" EPTRACE_BINDINGS_SYMBOL "];\n"
			  "ld.global.u64 progress, [" EPTRACE_BINDINGS_SYMBOL "+24];\n"
			  "ld.global.u64 state, [" EPTRACE_BINDINGS_SYMBOL "+32];\n"
			  "setp.le.u64 unbound, key, 1;\n@unbound ret;\n"
			  "ld.param.u64 added, [share];\n"
			  "atom.add.u64 calls, [state], added;\n"
			  "atom.add.u64 launches, [state+8], 1;\n"
			  "add.u64 calls, calls, added;\nshr.u64 calls, calls, 20;\n"
			  "add.u64 launches, launches, 1;\n"
			  "st.volatile.u64 [progress+8], calls;\n"
			  "st.volatile.u64 [progress], launches;\nret;\n}\n";

void *stand_in__load(const struct eptrace_ring *ring)
{
	struct cuda_thread_state before = cuda_driver__enter(cuda, driver__current_context());
	void *module;
	void *function;
	const bool is_loaded = !cuda->cuModuleLoadData(&module, ptx) &&
			       !cuda->cuModuleGetFunction(&function, module, MARK_KERNEL);

	cuda_driver__leave(cuda, before);
	return is_loaded && !bindings__add(ring, function, (uintptr_t)ring, false) ? function
										   : NULL;
}

int stand_in__launch(void *function, void *stream, bool begins_call)
{
	uint64_t share = (uint64_t)begins_call << EPTRACE_TICKET_SHIFT;

	return cuda->cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){ &share },
				    NULL);
}
