/* Builds a relocatable ELF object with libelf. */
#ifndef TOOLS_CLI_OBJECT_H
#define TOOLS_CLI_OBJECT_H

#include "fatbin/blob.h"
#include "fatbin/text.h"

#include <elf.h>

enum {
    OBJECT_MOST_SECTIONS = 16
};

struct object_section {
    Elf64_Shdr header;
    struct span bytes;
    struct blob relocations;
    uint32_t name_of_relocations;
};

/* Starts with object_begin. A section's number is its index in the file. */
struct object {
    uint16_t machine;
    uint16_t section_count;
    uint32_t first_global;
    struct object_section sections[OBJECT_MOST_SECTIONS];
    struct blob symbols, strings;
};

void object_begin(struct object *object, uint16_t machine);

/* `bytes` must stay valid until object_finish. */
uint16_t object_add_section(struct object *object, const char *name, uint32_t type, uint64_t flags,
                            uint64_t alignment, struct span bytes);

/* The symbol's name is `prefix` and `name` joined. Local symbols must come first. */
uint32_t object_add_symbol(struct object *object, const char *prefix, const char *name,
                           Elf64_Sym symbol);

void object_relocate(struct object *object, uint16_t section, uint64_t offset, uint32_t type,
                     uint32_t symbol, int64_t addend);

/* Writes the object and frees what it holds. */
bool object_finish(struct object *object, int file, struct text *why);

#endif
