/* What a linked file says about the libraries that it is and that it uses. */
#ifndef FATBIN_INSPECT_ELF_LINKAGE_H
#define FATBIN_INSPECT_ELF_LINKAGE_H

#include "fatbin/inspect/elf/elf_file.h"

struct linkage {
    const char *soname;     /* in the file's bytes, or "" */
    uint32_t shared_cudart; /* the major version of the one that it needs, or 0 */
    uint32_t static_cudart; /* that of the one inside it if that is 12 or later, or 0 */
};

/* All is empty for a file that is not ELF. */
struct linkage linkage_read(struct span bytes);

/* The same but for `static_cudart`, which takes a search. */
struct linkage linkage_read_dynamic(const struct elf_file *file);

#endif
