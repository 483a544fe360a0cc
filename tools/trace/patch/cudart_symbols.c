/* Finds the public functions of a static cudart in the symbol table of the file that it is in. */
#include "tools/trace/patch/cudart_symbols.h"

/* Every cudart has it, and a program is unlikely to define it by itself. */
#define ANCHOR "cudaDeviceGetStreamPriorityRange"

static bool next_function(const struct cudart_symbols *symbols, size_t *index,
                          struct cudart_function *function) {
    for (Elf64_Sym symbol; *index < symbols->table.size / sizeof symbol;) {
        memcpy(&symbol, symbols->table.data + (*index)++ * sizeof symbol, sizeof symbol);
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF) {
            *function = (struct cudart_function){span_string(symbols->names, symbol.st_name),
                                                 symbol.st_value, symbol.st_size};
            if (function->name)
                return true;
        }
    }
    return false;
}

static bool is_public(const char *name) {
    const char *rest = after_prefix(name + strspn(name, "_"), "cuda");
    return rest && rest[0] >= 'A' && rest[0] <= 'Z';
}

/* The program may have functions named like cudart's. But cudart is one object file, so its code
 * reaches from the anchor to the nearest function on each side that is not its own. */
bool cudart_symbols_open(const struct elf_frame *file, struct cudart_symbols *symbols) {
    struct cudart_function function;
    uint64_t anchor = 0;
    *symbols = (struct cudart_symbols){elf_frame_section(file, ".symtab"),
                                       elf_frame_section(file, ".strtab"), 0, UINT64_MAX, 0};
    for (size_t i = 0; !anchor && next_function(symbols, &i, &function);)
        anchor = strcmp(function.name, ANCHOR) == 0 ? function.address : 0;
    for (size_t i = 0; anchor && next_function(symbols, &i, &function);) {
        bool narrows = function.address > symbols->start && function.address < symbols->end;
        if (narrows && !is_public(function.name) && !strstr(function.name, "cudart") &&
            !after_prefix(function.name, "__cuda"))
            *(function.address < anchor ? &symbols->start : &symbols->end) = function.address;
    }
    uint64_t lowest = anchor;
    uint64_t highest = anchor;
    for (size_t i = 0; anchor && cudart_symbols_next(symbols, &i, &function); symbols->count++) {
        lowest = function.address < lowest ? function.address : lowest;
        highest =
            function.address + function.size > highest ? function.address + function.size : highest;
    }
    symbols->start = lowest;
    symbols->end = highest;
    return anchor;
}

bool cudart_symbols_next(const struct cudart_symbols *symbols, size_t *index,
                         struct cudart_function *function) {
    while (next_function(symbols, index, function))
        if (function->address >= symbols->start && function->address < symbols->end &&
            is_public(function->name))
            return true;
    return false;
}
