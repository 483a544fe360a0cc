/* Builds a relocatable ELF object with libelf. */
#ifndef TOOLS_CLI_EMBED_ELF_WRITER_H
#define TOOLS_CLI_EMBED_ELF_WRITER_H

#include "util/blob.h"
#include "util/text.h"

#include <elf.h>

enum {
    ELF_WRITER_MAX_SECTIONS = 16
};

struct elf_writer_section {
    Elf64_Shdr header;
    struct span bytes;
    struct blob relocations;
    uint32_t name_of_relocations;
};

/* Starts with elf_writer_begin. A section's number is its index in the file. */
struct elf_writer {
    uint16_t machine;
    uint16_t section_count;
    uint32_t first_global;
    struct elf_writer_section sections[ELF_WRITER_MAX_SECTIONS];
    struct blob symbols, strings;
};

void elf_writer_begin(struct elf_writer *writer, uint16_t machine);

/* `bytes` must stay valid until elf_writer_finish. */
uint16_t elf_writer_add_section(struct elf_writer *writer, const char *name, uint32_t type,
                                uint64_t flags, uint64_t alignment, struct span bytes);

/* The symbol's name is `prefix` and `name` joined. Local symbols must come first. */
uint32_t elf_writer_add_symbol(struct elf_writer *writer, const char *prefix, const char *name,
                               Elf64_Sym symbol);

void elf_writer_relocate(struct elf_writer *writer, uint16_t section, uint64_t offset,
                         uint32_t type, uint32_t symbol, int64_t addend);

/* Writes the object and frees what it holds. */
bool elf_writer_finish(struct elf_writer *writer, int file, struct text *why);

#endif
