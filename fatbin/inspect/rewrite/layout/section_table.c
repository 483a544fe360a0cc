/* Writes the section headers of a linked file's new layout, and renumbers what refers to them. A
 * section lies in one segment, so each cut splits one. Tools such as strip and patchelf go by the
 * sections, and want them in the order of the file. */
#include "fatbin/inspect/rewrite/layout/linked_layout.h"
#include "util/order.h"

/* Where an old section's parts are in the new table. */
struct parts {
    uint64_t first, end;
    uint64_t appended; /* the part in the last segment that has its containers, or 0 */
};

struct builder {
    const struct linked_layout *layout;
    struct blob *table;
    struct parts *parts; /* for each old section; null if they stay as they are */
    uint32_t zeros_name;
};

static uint64_t count_of(const struct builder *builder) {
    return builder->table->size / sizeof(Elf64_Shdr);
}

static Elf64_Shdr *header_at(const struct builder *builder, uint64_t index) {
    return blob_item(builder->table, index, sizeof(Elf64_Shdr));
}

/* Adds the positions from `start` to `end` of an old section. */
static void add_part(const struct builder *builder, Elf64_Shdr header, uint64_t start,
                     uint64_t end) {
    header.sh_addr += start;
    header.sh_offset = layout_new_offset(builder->layout, header.sh_offset + start);
    header.sh_size = end - start;
    while (header.sh_addralign > 1 && header.sh_addr % header.sh_addralign)
        header.sh_addralign /= 2;
    if (start < end)
        blob_append(builder->table, SPAN_OF(&header));
}

static void add_zeros(const struct builder *builder, Elf64_Shdr header, uint32_t type,
                      uint64_t start, uint64_t end) {
    header.sh_name = builder->zeros_name;
    header.sh_type = type;
    header.sh_addralign = 1;
    add_part(builder, header, start, end);
}

/* Of a section of GPU code, only what starts with a container keeps the name. The zeros before
 * that may still be read as the end of an earlier one, so a later pruning must leave them. */
static void add_contents(const struct builder *builder, const struct gpu_section *section,
                         const Elf64_Shdr *header, uint64_t start, uint64_t end) {
    uint64_t used = section->holds_only_code ? end : start;
    for (size_t i = section->first_slot; i < section->slot_end; i++) {
        const struct slot *slot = slot_at(builder->layout->member, i);
        if (!slot->is_appended && slot->position >= start)
            used = smaller(used, slot->position);
    }
    add_zeros(builder, *header, SHT_PROGBITS, start, used);
    add_part(builder, *header, used, end);
}

static void add_split(const struct builder *builder, const struct gpu_section *section,
                      const Elf64_Shdr *header) {
    const struct cut *cut = NULL;
    uint64_t position = 0;
    for (size_t i = 0; (cut = cut_at(builder->layout, i)); i++) {
        uint64_t start = cut->offset - section->offset;
        if (start >= section->size)
            continue;
        add_contents(builder, section, header, position, start);
        position = start + cut->size;
        if (cut->reads_as_zeros)
            add_zeros(builder, *header, SHT_NOBITS, start, position);
    }
    add_contents(builder, section, header, position, section->size);
}

static const struct gpu_section *gpu_section_of(const struct member *member,
                                                const Elf64_Shdr *header, uint64_t index) {
    const struct gpu_section *section = gpu_section_at(
        member, count_up_to(&member->sections, sizeof *section, header->sh_offset) - 1);
    return section && section->index == index ? section : NULL;
}

/* If patchelf 0.14 finds free room at the start of a program without PIE, it puts the dynamic
 * section there and leaves it read-only. So what the moved sections have left gets a section. */
static void add_filler(const struct builder *builder) {
    const struct linked_layout *layout = builder->layout;
    Elf64_Shdr header = {.sh_flags = SHF_ALLOC, .sh_addr = layout->first_address};
    if (layout->moved_end && layout->file->frame.header.e_type == ET_EXEC)
        add_zeros(builder, header, SHT_PROGBITS, layout->table_end, layout->table_room);
}

static void add_old_sections(const struct builder *builder, bool moved) {
    const struct linked_layout *layout = builder->layout;
    for (uint64_t i = 0; i < layout->file->frame.section_count; i++) {
        Elf64_Shdr header = elf_frame_section_at(&layout->file->frame, i);
        const struct gpu_section *section = gpu_section_of(layout->member, &header, i);
        if (moved != (header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL &&
                      layout_moves(layout, header.sh_offset, header.sh_size)))
            continue;
        builder->parts[i].first = count_of(builder);
        if (section) {
            add_split(builder, section, &header);
        } else {
            header.sh_addr = moved ? layout_new_address(layout, header.sh_addr) : header.sh_addr;
            header.sh_offset = moved ? header.sh_offset + layout->tail_offset - layout->moved_start
                                     : layout_new_offset(layout, header.sh_offset);
            blob_append(builder->table, SPAN_OF(&header));
        }
        builder->parts[i].end = count_of(builder);
        if (i == 0)
            add_filler(builder);
    }
}

static void add_appended_sections(const struct builder *builder) {
    const struct linked_layout *layout = builder->layout;
    const struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++) {
        Elf64_Shdr header = elf_frame_section_at(&layout->file->frame, section->index);
        if (!section->appended_size)
            continue;
        header.sh_addr = layout->tail_address + layout_appended_at(layout, section);
        header.sh_offset = layout->tail_offset + layout_appended_at(layout, section);
        header.sh_size = section->appended_size;
        builder->parts[section->index].appended = count_of(builder);
        blob_append(builder->table, SPAN_OF(&header));
    }
}

/* The part of an old section that has a new address, or else the closest. */
static uint64_t part_with(const struct builder *builder, uint64_t old, uint64_t address) {
    if (!builder->parts || old >= builder->layout->file->frame.section_count)
        return old;
    const struct parts *parts = &builder->parts[old];
    uint64_t index = parts->first;
    if (parts->appended && (address >= builder->layout->tail_address || index == parts->end))
        return parts->appended;
    while (index + 1 < parts->end && header_at(builder, index + 1)->sh_addr <= address)
        index++;
    return index;
}

static void renumber_symbols(const struct builder *builder, uint32_t type, struct edits *edits) {
    const struct linked_layout *layout = builder->layout;
    struct elf_section table =
        elf_file_section(&layout->file->elf, elf_file_find_type(&layout->file->elf, type));
    const struct gpu_section *section = NULL;
    struct blob symbols = {0};
    Elf64_Sym *symbol = NULL;
    blob_append(&symbols, table.bytes);
    for (size_t i = 0; (symbol = blob_item(&symbols, i, sizeof *symbol)); i++) {
        Elf64_Shdr old = host_file_section(layout->file, symbol->st_shndx);
        uint64_t address = host_file_symbol_address(layout->file, symbol);
        if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
            continue;
        if (address && (old.sh_flags & SHF_ALLOC) && address - old.sh_addr < old.sh_size) {
            const struct slot *slot = slot_at_address(layout->member, address, &section);
            symbol->st_value = layout_new_address(layout, address);
            if (slot && slot_is_movable(slot) && symbol->st_size)
                symbol->st_size = slot->size;
        }
        symbol->st_shndx = (uint16_t)part_with(builder, symbol->st_shndx, symbol->st_value);
    }
    edits->list.failed |= symbols.failed;
    edits_put(edits, table.header.sh_offset, blob_span(&symbols));
    blob_free(&symbols);
}

static void renumber_links(const struct builder *builder) {
    Elf64_Shdr *header = NULL;
    for (uint64_t i = 1; (header = header_at(builder, i)); i++) {
        header->sh_link = (uint32_t)part_with(builder, header->sh_link, 0);
        if (header->sh_type == SHT_RELA || (header->sh_flags & SHF_INFO_LINK))
            header->sh_info = (uint32_t)part_with(builder, header->sh_info, 0);
    }
}

uint64_t section_table_write(const struct linked_layout *layout, uint64_t names_at,
                             struct edits *edits, struct blob *table, struct blob *names) {
    const struct elf_frame *frame = &layout->file->frame;
    struct builder builder = {layout, table, calloc(frame->section_count, sizeof(struct parts)), 0};
    uint64_t names_index = 0;
    blob_append(names, frame->section_names);
    builder.zeros_name = (uint32_t)blob_append_string(names, ZEROS_SECTION);
    table->failed |= !builder.parts;
    if (builder.parts) {
        add_old_sections(&builder, false);
        add_old_sections(&builder, true);
        add_appended_sections(&builder);
    }
    if (!table->failed) {
        renumber_links(&builder);
        renumber_symbols(&builder, SHT_SYMTAB, edits);
        renumber_symbols(&builder, SHT_DYNSYM, edits);
        names_index = part_with(&builder, frame->header.e_shstrndx, 0);
    }
    if (!table->failed && header_at(&builder, names_index)) {
        header_at(&builder, names_index)->sh_offset = names_at;
        header_at(&builder, names_index)->sh_size = names->size;
    }
    free(builder.parts);
    return names_index;
}

void section_table_move_symbols(const struct linked_layout *layout, struct edits *edits) {
    renumber_symbols(&(struct builder){.layout = layout}, SHT_SYMTAB, edits);
}
