/* Builds a relocatable ELF object with libelf. */
#include "tools/cli/embed/elf_writer.h"

#include <errno.h>
#include <libelf.h>

static uint32_t add_string(struct elf_writer *writer, const char *prefix, const char *name) {
    size_t offset = writer->strings.size;
    blob_append(&writer->strings, span_of_string(prefix));
    blob_append_string(&writer->strings, name);
    return (uint32_t)offset;
}

void elf_writer_begin(struct elf_writer *writer, uint16_t machine) {
    *writer = (struct elf_writer){.machine = machine, .section_count = 1};
    elf_writer_add_symbol(writer, "", "", (Elf64_Sym){0});
}

uint16_t elf_writer_add_section(struct elf_writer *writer, const char *name, uint32_t type,
                                uint64_t flags, uint64_t alignment, struct span bytes) {
    uint32_t name_of_relocations = add_string(writer, ".rela", name);
    writer->sections[writer->section_count] = (struct elf_writer_section){
        .header = {.sh_name = name_of_relocations + (uint32_t)strlen(".rela"),
                   .sh_type = type,
                   .sh_flags = flags,
                   .sh_addralign = alignment},
        .bytes = bytes,
        .name_of_relocations = name_of_relocations};
    return writer->section_count++;
}

uint32_t elf_writer_add_symbol(struct elf_writer *writer, const char *prefix, const char *name,
                               Elf64_Sym symbol) {
    uint32_t index = (uint32_t)(writer->symbols.size / sizeof symbol);
    symbol.st_name = add_string(writer, prefix, name);
    blob_append(&writer->symbols, (struct span){(const uint8_t *)&symbol, sizeof symbol});
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL)
        writer->first_global = index + 1;
    return index;
}

void elf_writer_relocate(struct elf_writer *writer, uint16_t section, uint64_t offset,
                         uint32_t type, uint32_t symbol, int64_t addend) {
    Elf64_Rela relocation = {offset, ELF64_R_INFO(symbol, type), addend};
    blob_append(&writer->sections[section].relocations,
                (struct span){(const uint8_t *)&relocation, sizeof relocation});
}

static bool emit(Elf *elf, Elf64_Shdr header, struct span bytes) {
    Elf_Scn *section = elf_newscn(elf);
    Elf64_Shdr *slot = section ? elf64_getshdr(section) : NULL;
    Elf_Data *data = slot ? elf_newdata(section) : NULL;
    if (!data)
        return false;
    *slot = header;
    data->d_buf = (void *)(uintptr_t)bytes.data; /* libelf only reads it */
    data->d_size = bytes.size;
    data->d_align = header.sh_addralign;
    return true;
}

/* The caller's sections come first, then the symbols, one table for all names, and relocations. */
static bool emit_all(struct elf_writer *writer, Elf *elf) {
    uint16_t symbols_index = writer->section_count;
    uint16_t strings_index = symbols_index + 1;
    Elf64_Shdr symbols = {.sh_name = add_string(writer, "", ".symtab"),
                          .sh_type = SHT_SYMTAB,
                          .sh_link = strings_index,
                          .sh_info = writer->first_global,
                          .sh_addralign = 8,
                          .sh_entsize = sizeof(Elf64_Sym)};
    Elf64_Shdr strings = {
        .sh_name = add_string(writer, "", ".strtab"), .sh_type = SHT_STRTAB, .sh_addralign = 1};
    Elf64_Ehdr *header = elf64_newehdr(elf);
    bool emitted = header && !writer->symbols.failed && !writer->strings.failed;
    if (!emitted)
        return false;
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_type = ET_REL;
    header->e_machine = writer->machine;
    header->e_version = EV_CURRENT;
    header->e_shstrndx = strings_index;
    for (uint16_t i = 1; i < writer->section_count; i++)
        emitted = emitted && emit(elf, writer->sections[i].header, writer->sections[i].bytes);
    emitted = emitted && emit(elf, symbols, blob_span(&writer->symbols)) &&
              emit(elf, strings, blob_span(&writer->strings));
    for (uint16_t i = 1; i < writer->section_count && emitted; i++) {
        const struct elf_writer_section *section = &writer->sections[i];
        Elf64_Shdr relocations = {.sh_name = section->name_of_relocations,
                                  .sh_type = SHT_RELA,
                                  .sh_flags = SHF_INFO_LINK,
                                  .sh_link = symbols_index,
                                  .sh_info = i,
                                  .sh_addralign = 8,
                                  .sh_entsize = sizeof(Elf64_Rela)};
        emitted = !section->relocations.failed &&
                  (section->relocations.size == 0 ||
                   emit(elf, relocations, blob_span(&section->relocations)));
    }
    return emitted;
}

bool elf_writer_finish(struct elf_writer *writer, int file, struct text *why) {
    elf_version(EV_CURRENT);
    errno = 0;
    Elf *elf = elf_begin(file, ELF_C_WRITE, NULL);
    bool written = elf && emit_all(writer, elf) && elf_update(elf, ELF_C_WRITE) >= 0;
    if (!written)
        refuse(why, "%s", errno ? error_text(errno) : elf_errmsg(-1));
    elf_end(elf);
    for (uint16_t i = 1; i < writer->section_count; i++)
        blob_free(&writer->sections[i].relocations);
    blob_free(&writer->symbols);
    blob_free(&writer->strings);
    return written;
}
