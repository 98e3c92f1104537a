/* The kernels on a CPU, for any protocol. */
#include "call.h"

int launch_args__run_on_cpu(const struct launch_args *args)
{
	struct control_memory control = { 0 };
	struct team_memory team = { 0 };
	struct pass pass = {
		.args = args,
		.control = &control,
		.team = &team,
		.op = (enum protocol_op)args->call.op,
	};

	return pass__run(&pass);
}
