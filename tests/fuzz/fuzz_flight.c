/* An input is a job's dumps of PyTorch's Flight Recorder, as pickles or as JSON. */
#include "tests/fuzz/recorder_input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* -1 keeps what would go to another reader out of the corpus. */
	return size && (*data == 0x80 || *data == '{') ? recorder_input__run(data, size) : -1;
}
