#include "repro/launch/kernel_file.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FATBIN_MAGIC 0xba55ed50U
#define MAX_FATBIN_BYTES (256U << 20)

/* The driver is given no length, and believes this. */
struct fatbin_header {
	uint32_t magic;
	uint16_t version;
	uint16_t header_bytes;
	uint64_t body_bytes;
};

void *kernel_file__read(const char *path)
{
	FILE *file = fopen(path, "rbe");
	struct fatbin_header header;
	void *image = NULL;
	size_t bytes = 0;

	if (!file)
		return NULL;
	if (fread(&header, sizeof(header), 1, file) == 1 && header.magic == FATBIN_MAGIC &&
	    header.header_bytes >= sizeof(header) && header.body_bytes <= MAX_FATBIN_BYTES) {
		bytes = header.header_bytes + header.body_bytes;
		image = malloc(bytes);
	}
	if (image && (fseek(file, 0, SEEK_SET) || fread(image, bytes, 1, file) != 1)) {
		free(image);
		image = NULL;
	}
	fclose(file);
	errno = ENOEXEC;
	return image;
}
