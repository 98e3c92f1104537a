#include "tracer/attach/shim/divert.h"

#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct diversion {
	const char *path;
	const char *name;
	void *replacement;
};

static void *at(ElfW(Addr) address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static const ElfW(Phdr) * find_segment(const struct dl_phdr_info *object, ElfW(Word) type)
{
	for (size_t i = 0; i < object->dlpi_phnum; i++) {
		if (object->dlpi_phdr[i].p_type == type)
			return &object->dlpi_phdr[i];
	}
	return NULL;
}

/* glibc has added the load address to those entries that are addresses. */
static ElfW(Addr) dynamic_entry(const struct dl_phdr_info *object, ElfW(Sxword) tag)
{
	const ElfW(Dyn) *entry = at(object->dlpi_addr + find_segment(object, PT_DYNAMIC)->p_vaddr);

	while (entry->d_tag != DT_NULL && entry->d_tag != tag)
		entry++;
	return entry->d_un.d_ptr;
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static void overwrite(const struct dl_phdr_info *object, ElfW(Addr) offset, void *value)
{
	const ElfW(Phdr) *relro = find_segment(object, PT_GNU_RELRO);
	size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
	void *page = at((object->dlpi_addr + offset) & -page_bytes);
	bool read_only = relro && offset >= relro->p_vaddr &&
			 offset < ((relro->p_vaddr + relro->p_memsz) & -page_bytes);

	if (read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE))
		return;
	*(void *_Atomic *)at(object->dlpi_addr + offset) = value;
	if (read_only)
		mprotect(page, page_bytes, PROT_READ);
}

static int divert_in(struct dl_phdr_info *object, size_t info_size, void *context)
{
	const struct diversion *diversion = context;

	(void)info_size;
	if (strcmp(object->dlpi_name, diversion->path) != 0)
		return 0;

	const ElfW(Rela) *calls = at(dynamic_entry(object, DT_JMPREL));
	const ElfW(Sym) *symbols = at(dynamic_entry(object, DT_SYMTAB));
	const char *names = at(dynamic_entry(object, DT_STRTAB));

	for (size_t i = 0; i < dynamic_entry(object, DT_PLTRELSZ) / sizeof(*calls); i++) {
		if (!strcmp(names + symbols[ELF64_R_SYM(calls[i].r_info)].st_name, diversion->name))
			overwrite(object, calls[i].r_offset, diversion->replacement);
	}
	return 1;
}

void divert__calls(const char *path, const char *name, void *replacement)
{
	dl_iterate_phdr(divert_in, &(struct diversion){ path, name, replacement });
}
