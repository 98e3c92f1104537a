/* An input is a CUDA core dump. */
#include "tests/fuzz/recorder_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* -1 keeps what would go to another reader out of the corpus. */
	return size > 4 && !memcmp(data, "\177ELF", 4) ? recorder_input__run(data, size) : -1;
}
