/* Writes a shared library or a program in its new layout. */
#include "fatbin/inspect/rewrite/layout/linked_layout.h"
#include "util/order.h"

static void move_dynamic_entries(const struct linked_layout *layout, struct edits *edits) {
    const struct elf_file *file = &layout->file->elf;
    struct elf_section dynamic = elf_file_section(file, elf_file_find_type(file, SHT_DYNAMIC));
    for (struct cursor entries = cursor_at(dynamic.bytes, 0); cursor_more(&entries);) {
        uint64_t tag = cursor_u64(&entries);
        uint64_t address = layout_new_address(layout, cursor_u64(&entries));
        if (!entries.overrun && (tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_SYMTAB ||
                                 tag == DT_VERSYM || tag == DT_VERNEED || tag == DT_VERDEF))
            edits_put(edits, dynamic.header.sh_offset + entries.at - sizeof address,
                      SPAN_OF(&address));
    }
}

/* Also counts what the cuts take off the zeros that stay in the file. */
static void locate_slots(fatrt_prune *prune, const struct linked_layout *layout) {
    const struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++)
        for (size_t k = section->first_slot; k < section->slot_end; k++) {
            struct slot *slot = slot_at(layout->member, k);
            uint64_t start = layout_new_offset(layout, section->offset + slot->position);
            slot->result_at = slot->is_appended ? layout->tail_offset + slot->position +
                                                      layout_appended_at(layout, section)
                                                : start;
            if (slot->container == SIZE_MAX || slot_is_movable(slot) ||
                !prune->containers[slot->container].is_changed)
                continue;
            uint64_t room = prune->containers[slot->container].room;
            prune->info.zeroed_size -=
                room - (layout_new_offset(layout, slot->offset + room) - start);
        }
}

static void note_split_sections(fatrt_prune *prune, const struct linked_layout *layout) {
    const struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++) {
        uint64_t start = section->offset + section->used_start;
        uint64_t end = section->offset + section->used_end;
        if (section->holds_only_code && section->used_end &&
            (section->appended_size ||
             layout_new_offset(layout, end) - layout_new_offset(layout, start) < end - start))
            prune_add_note(prune, "its GPU code now lies in several sections of one name, and "
                                  "cuobjdump lists only the first");
    }
}

static void copy_body(const struct linked_layout *layout, const struct edits *edits,
                      struct splice *out) {
    const struct cut *cut = NULL;
    uint64_t at = out->size;
    for (size_t i = 0; (cut = cut_at(layout, i)); at = cut->offset + cut->size, i++)
        edits_copy(edits, at, cut->offset - smaller(at, cut->offset), out);
    edits_copy(edits, at, layout->data_end - smaller(at, layout->data_end), out);
}

static void add_tail(const fatrt_prune *prune, const struct linked_layout *layout,
                     const struct edits *edits, struct splice *out) {
    const struct gpu_section *section = NULL;
    splice_fill_to(out, layout->tail_offset);
    edits_copy(edits, layout->moved_start, layout->moved_end - layout->moved_start, out);
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++)
        if (section->appended_size) {
            splice_fill_to(out, layout->tail_offset + layout_appended_at(layout, section));
            slots_write(prune, layout->member, section, true, out);
        }
}

static void write_with_new_tables(fatrt_prune *prune, const struct linked_layout *layout,
                                  struct edits *edits, struct splice *out) {
    Elf64_Ehdr header = layout->file->frame.header;
    struct blob segments = {0};
    struct blob sections = {0};
    struct blob names = {0};
    uint64_t names_at = layout->tail_offset + layout->tail_size;
    segment_table_write(layout, &segments);
    header.e_shstrndx = (uint16_t)section_table_write(layout, names_at, edits, &sections, &names);
    move_dynamic_entries(layout, edits);
    edits_put_references(edits, layout->file, layout_new_address, layout);
    header.e_phoff = sizeof header;
    header.e_phnum = (uint16_t)(segments.size / sizeof(Elf64_Phdr));
    header.e_shoff = round_up(names_at + names.size, 8);
    header.e_shnum = (uint16_t)(sections.size / sizeof(Elf64_Shdr));
    splice_add_bytes(out, SPAN_OF(&header));
    splice_add_bytes(out, blob_span(&segments));
    splice_fill_to(out, layout->table_room);
    copy_body(layout, edits, out);
    add_tail(prune, layout, edits, out);
    splice_add_bytes(out, blob_span(&names));
    splice_fill_to(out, header.e_shoff);
    splice_add_bytes(out, blob_span(&sections));
    out->bytes.failed |= segments.failed || sections.failed || names.failed;
    blob_free(&segments);
    blob_free(&sections);
    blob_free(&names);
}

bool linked_write(fatrt_prune *prune, const struct host_file *file, const struct member *member,
                  struct splice *out) {
    struct linked_layout layout = {.file = file, .member = member};
    struct edits edits = {.member = member};
    slots_place(prune, member, true);
    bool is_laid_out = layout_make(prune, &layout);
    if (is_laid_out) {
        locate_slots(prune, &layout);
        note_split_sections(prune, &layout);
        edits_put_containers(&edits, prune, true);
    }
    if (is_laid_out && (layout.cuts.size || layout.tail_size)) {
        write_with_new_tables(prune, &layout, &edits, out);
    } else if (is_laid_out) {
        prune_add_note(prune, "it is no shorter, since %s",
                       layout.lacks_room ? "it has no room for another program header"
                                         : "no whole page could be cut out of it");
        section_table_move_symbols(&layout, &edits);
        edits_put_references(&edits, file, layout_new_address, &layout);
        edits_copy(&edits, 0, member->size, out);
    }
    blob_free(&layout.cuts);
    blob_free(&layout.appended_at);
    return (edits_free(&edits) || prune_lacks_memory(prune)) && is_laid_out;
}
