/* Reads a linked file's .init_array, and classifies the function in each slot. */
#ifndef FATBIN_INSPECT_ELF_INITIALIZERS_H
#define FATBIN_INSPECT_ELF_INITIALIZERS_H

#include "fatbin/inspect/elf/host_file.h"

enum initializer_role {
    INITIALIZER_PROGRAM,   /* the program's own, or one that has no symbol */
    INITIALIZER_TOOLCHAIN, /* from the compiler's libraries or fatrt; it launches nothing */
    INITIALIZER_MARKER,    /* from `fatrt cc`; earlier slots are the toolchain's */
    INITIALIZER_CUDART,    /* of static cudart */
    INITIALIZER_REGISTRATION,
    INITIALIZER_EARLY_START
};

struct initializer {
    enum initializer_role role;
    const char *name;          /* in the file's bytes, or "" */
    uint64_t function;         /* its address; 0 if it lies in another file */
    uint64_t relocation_at;    /* the file offset of the slot's Elf64_Rela; 0 if it has none */
    bool only_starts_iostream; /* the one that <iostream> puts in each source file before gcc 13 */
    bool is_symbolic;          /* the loader looks the function up by name */
};

struct initializers {
    struct blob slots;        /* of struct initializer, in the order in which they run */
    uint64_t address, offset; /* of the first slot */
    uint32_t relative_type;   /* this machine's R_*_RELATIVE */
    bool has_symbols;
    size_t wrapper_count; /* the number of fatbin wrappers, each of which has a constructor */
};

/* A file that is not linked has no slots. Free them whether or not this succeeds. */
bool initializers_read(struct span bytes, struct initializers *initializers, struct text *why);

/* Null past the last. */
static inline struct initializer *initializer_at(const struct initializers *all, size_t index) {
    return blob_item(&all->slots, index, sizeof(struct initializer));
}

/* Classifies an initializer by its function's name. */
enum initializer_role initializer_role_of(const char *name);

size_t initializers_count(const struct initializers *all, enum initializer_role role);

#endif
