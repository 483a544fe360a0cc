/* Finds the public functions of a static cudart in the symbol table of the file that it is in. */
#ifndef TOOLS_TRACE_PATCH_CUDART_SYMBOLS_H
#define TOOLS_TRACE_PATCH_CUDART_SYMBOLS_H

#include "fatbin/format/elf_frame.h"

struct cudart_symbols {
    struct span table, names;
    uint64_t start, end; /* of cudart's code, in the file's addresses */
    size_t count;        /* of its public functions */
};

struct cudart_function {
    const char *name;
    uint64_t address, size;
};

/* False if the symbol table has no cudart. */
bool cudart_symbols_open(const struct elf_frame *file, struct cudart_symbols *symbols);

/* Gives each public function in turn. `index` starts at 0. */
bool cudart_symbols_next(const struct cudart_symbols *symbols, size_t *index,
                         struct cudart_function *function);

#endif
