/* Writes an object file whose sections of GPU code have new sizes. */
#include "fatbin/inspect/rewrite/layout/member.h"
#include "util/order.h"

enum {
    MAX_FILE_ALIGNMENT = 8
};

static uint64_t new_address(const void *member, uint64_t address) {
    const struct gpu_section *section = NULL;
    const struct slot *slot = slot_at_address(member, address, &section);
    return slot && slot_is_movable(slot)
               ? section->address + slot->position + smaller(address - slot->offset, slot->size)
               : address;
}

static void move_symbols(struct edits *edits, const struct host_file *file) {
    const struct gpu_section *section = NULL;
    struct elf_table table = elf_file_table(&file->elf, SHT_SYMTAB);
    uint64_t table_at =
        elf_file_section(&file->elf, elf_file_find_type(&file->elf, SHT_SYMTAB)).header.sh_offset;
    GElf_Sym symbol;
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++) {
        uint64_t address = host_file_symbol_address(file, &symbol);
        const struct slot *slot = slot_at_address(edits->member, address, &section);
        if (!slot || !slot_is_movable(slot) || section->index != symbol.st_shndx ||
            GELF_ST_TYPE(symbol.st_info) == STT_SECTION)
            continue;
        symbol.st_value += new_address(edits->member, address) - address;
        symbol.st_size = symbol.st_size ? slot->size : 0;
        edits_put(edits, table_at + i * sizeof symbol, SPAN_OF(&symbol));
    }
}

/* A linker aligns a section in its output. In an object only the tables need to be aligned, and the
 * GPU code, which other tools read where it lies. */
static uint64_t alignment_in_file(const struct member *member, const Elf64_Shdr *header) {
    const struct gpu_section *section = gpu_section_at(
        member, count_up_to(&member->sections, sizeof *section, header->sh_offset) - 1);
    bool is_plain = header->sh_type == SHT_PROGBITS && !(header->sh_flags & SHF_COMPRESSED) &&
                    !(section && section->offset == header->sh_offset);
    return is_plain ? 1 : larger(1, smaller(header->sh_addralign, MAX_FILE_ALIGNMENT));
}

/* They go in the order of their alignments, so that they need no padding. `headers` has them all.
 * Returns false if they take more than the member had, which only sections that overlap can. */
static bool copy_sections(const struct edits *edits, const struct host_file *file,
                          Elf64_Shdr *headers, struct splice *out) {
    uint64_t budget = edits->member->size;
    for (uint64_t alignment = MAX_FILE_ALIGNMENT; alignment; alignment--)
        for (uint64_t i = 1; i < file->frame.section_count; i++) {
            Elf64_Shdr old = elf_frame_section_at(&file->frame, i);
            if (old.sh_type == SHT_NULL || alignment_in_file(edits->member, &old) != alignment)
                continue;
            if (old.sh_type != SHT_NOBITS && old.sh_size > budget)
                return false;
            splice_fill_to(out, round_up(out->size, alignment));
            headers[i].sh_offset = out->size;
            if (old.sh_type == SHT_NOBITS)
                continue;
            budget -= old.sh_size;
            edits_copy(edits, old.sh_offset, old.sh_size, out);
            headers[i].sh_size = out->size - headers[i].sh_offset;
        }
    return true;
}

bool object_write(fatrt_prune *prune, const struct host_file *file, const struct member *member,
                  struct splice *out) {
    const struct gpu_section *section = NULL;
    struct edits edits = {.member = member};
    struct blob table = {0};
    Elf64_Ehdr header = file->frame.header;
    blob_append(&table, span_slice(file->frame.bytes, header.e_shoff,
                                   file->frame.section_count * sizeof(Elf64_Shdr)));
    Elf64_Shdr *headers = blob_item(&table, 0, sizeof *headers);
    if (!headers)
        return prune_lacks_memory(prune);
    slots_place(prune, member, false);
    edits_put_containers(&edits, prune, false);
    move_symbols(&edits, file);
    edits_put_references(&edits, file, new_address, member);
    size_t header_at = splice_add_bytes(out, SPAN_OF(&header));
    bool is_written = copy_sections(&edits, file, headers, out) ||
                      prune_fail(prune, FATRT_ERROR_INVALID_IMAGE, "its sections overlap");
    splice_fill_to(out, round_up(out->size, MAX_FILE_ALIGNMENT));
    blob_patch_uint(&out->bytes, header_at + offsetof(Elf64_Ehdr, e_shoff), out->size, 8);
    splice_add_bytes(out, blob_span(&table));
    for (size_t i = 0; (section = gpu_section_at(member, i)); i++)
        for (size_t k = section->first_slot; k < section->slot_end; k++)
            slot_at(member, k)->result_at =
                headers[section->index].sh_offset + slot_at(member, k)->position;
    blob_free(&table);
    return (edits_free(&edits) || prune_lacks_memory(prune)) && is_written;
}
