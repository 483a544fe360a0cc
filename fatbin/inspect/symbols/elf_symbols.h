/* The steps that the two readers of a cubin's symbols share. */
#ifndef FATBIN_INSPECT_SYMBOLS_ELF_SYMBOLS_H
#define FATBIN_INSPECT_SYMBOLS_ELF_SYMBOLS_H

#include "fatbin/inspect/elf/elf_file.h"
#include "fatbin/inspect/symbols/symbols.h"

struct elf_symbol {
    GElf_Sym entry;
    const char *name;
    struct elf_section section;
};

/* Adds a defined symbol if it is a kernel or a variable. Of its section it needs only the name. */
bool visit_cubin_symbol(const struct elf_symbol *symbol, struct symbols *symbols, struct text *why);

/* Takes the kernel's parameters from its .nv.info records. */
void read_cubin_params(struct span info, struct symbol *kernel);

#endif
