/* Reads the sections and symbols of an ELF file in memory, through libelf. */
#include "fatbin/inspect/elf/elf_file.h"

bool elf_file_open(struct span bytes, struct elf_file *file, struct text *why) {
    elf_version(EV_CURRENT);
    /* libelf wants a writable pointer, but does not write to a file of the native byte order. */
    *file = (struct elf_file){elf_memory((char *)(uintptr_t)bytes.data, bytes.size), bytes, 0};
    return (file->elf && elf_getshdrstrndx(file->elf, &file->section_names) == 0) ||
           refuse(why, "libelf cannot read it: %s", elf_errmsg(-1));
}

struct elf_section elf_file_section(const struct elf_file *file, Elf_Scn *descriptor) {
    struct elf_section section = {.name = ""};
    if (!descriptor || !gelf_getshdr(descriptor, &section.header))
        return section;
    const char *name = elf_strptr(file->elf, file->section_names, section.header.sh_name);
    section.name = name ? name : "";
    section.bytes = span_slice(file->bytes, section.header.sh_offset, section.header.sh_size);
    return section;
}

Elf_Scn *elf_file_find_type(const struct elf_file *file, uint32_t type) {
    Elf_Scn *descriptor = elf_nextscn(file->elf, NULL);
    while (descriptor && elf_file_section(file, descriptor).header.sh_type != type)
        descriptor = elf_nextscn(file->elf, descriptor);
    return descriptor;
}

Elf_Scn *elf_file_find_name(const struct elf_file *file, const char *name) {
    Elf_Scn *descriptor = elf_nextscn(file->elf, NULL);
    while (descriptor && strcmp(elf_file_section(file, descriptor).name, name) != 0)
        descriptor = elf_nextscn(file->elf, descriptor);
    return descriptor;
}

struct elf_table elf_file_table(const struct elf_file *file, uint32_t type) {
    Elf_Scn *table = elf_file_find_type(file, type);
    if (!table)
        return (struct elf_table){0};
    Elf_Scn *strings = elf_getscn(file->elf, elf_file_section(file, table).header.sh_link);
    struct span bytes = elf_file_section(file, strings).bytes;
    while (bytes.size && bytes.data[bytes.size - 1]) /* drop an unterminated tail */
        bytes.size--;
    return (struct elf_table){elf_getdata(table, NULL), bytes};
}
