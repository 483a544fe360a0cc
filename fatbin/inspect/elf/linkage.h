/* Reads a linked file's soname, and which version of cudart it uses. */
#ifndef FATBIN_INSPECT_ELF_LINKAGE_H
#define FATBIN_INSPECT_ELF_LINKAGE_H

#include "fatbin/inspect/elf/elf_file.h"
#include "fatbin/inspect/mapped_file.h"

struct linkage {
    const char *soname;     /* in the file's bytes, or "" */
    uint32_t shared_cudart; /* the major version of the libcudart that it needs, or 0 */
    uint32_t static_cudart; /* that of a static cudart, if it is 12 or later, or 0 */
};

/* All fields are empty for a file that is not ELF. */
struct linkage linkage_read(struct mapped_file *mapping);

/* The same without `static_cudart`, which needs a search of .rodata. */
struct linkage linkage_read_dynamic(const struct elf_file *file);

#endif
