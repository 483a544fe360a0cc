/* Reads the sections and symbols of an ELF file in memory, through libelf. */
#ifndef FATBIN_INSPECT_ELF_ELF_FILE_H
#define FATBIN_INSPECT_ELF_ELF_FILE_H

#include "util/span.h"
#include "util/text.h"

#include <gelf.h>

struct elf_file {
    Elf *elf;
    struct span bytes;
    size_t section_names;
};

struct elf_section {
    GElf_Shdr header;
    const char *name; /* "" if there is no such section */
    struct span bytes;
};

/* Call elf_end whether or not it succeeds. */
bool elf_file_open(struct span bytes, struct elf_file *file, struct text *why);

struct elf_section elf_file_section(const struct elf_file *file, Elf_Scn *descriptor);

/* The first section of that type or name, or null. */
Elf_Scn *elf_file_find_type(const struct elf_file *file, uint32_t type);
Elf_Scn *elf_file_find_name(const struct elf_file *file, const char *name);

/* The bytes of the first section of that name, which are empty if there is none. */
static inline struct span elf_file_contents(const struct elf_file *file, const char *name) {
    return elf_file_section(file, elf_file_find_name(file, name)).bytes;
}

/* A table of symbols, which is empty if the file has none of that type. */
struct elf_table {
    Elf_Data *data;
    struct span strings;
};

struct elf_table elf_file_table(const struct elf_file *file, uint32_t type);

/* False past the last. */
static inline bool elf_table_symbol(const struct elf_table *table, size_t index, GElf_Sym *symbol) {
    return table->data && index <= INT32_MAX && gelf_getsym(table->data, (int)index, symbol);
}

/* "" if it lies outside the strings. */
static inline const char *elf_table_name(const struct elf_table *table, uint64_t offset) {
    const char *name = span_string(table->strings, offset);
    return name ? name : "";
}

#endif
