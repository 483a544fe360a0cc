/* Finds the addresses that a linked file holds with no relocation to show it. */
#ifndef FATBIN_INSPECT_ELF_DIRECT_REFERENCES_H
#define FATBIN_INSPECT_ELF_DIRECT_REFERENCES_H

#include "fatbin/inspect/elf/host_file.h"
#include "fatbin/inspect/mapped_file.h"

struct reference_search {
    uint64_t start, end; /* only targets in this range are visited */
    /* Gets each instruction that forms such an address, with an `address` of 0, and without PIE
     * each word of data that may hold one. Other bytes can look like either by chance. */
    host_pointer_fn *visit;
    void *data;
};

/* The file's bytes lie in `mapping`. Sections of GPU code are not searched. */
void direct_references_find(const struct host_file *file, struct mapped_file *mapping,
                            const struct reference_search *search);

#endif
