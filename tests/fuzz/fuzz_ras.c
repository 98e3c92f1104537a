/* An input is some reports of NCCL's RAS, as text or as JSON. */
#include "tests/fuzz/recorder_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* -1 keeps what would go to another reader out of the corpus. */
	return size && strchr("NO{", *data) ? recorder_input__run(data, size) : -1;
}
