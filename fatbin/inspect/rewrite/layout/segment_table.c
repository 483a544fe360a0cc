/* Writes the program headers of a linked file's new layout. */
#include "fatbin/inspect/rewrite/layout/linked_layout.h"

static bool has_code(const struct elf_frame *frame, const Elf64_Phdr *segment) {
    for (uint64_t i = 1; i < frame->section_count; i++) {
        Elf64_Shdr section = elf_frame_section_at(frame, i);
        if ((section.sh_flags & SHF_EXECINSTR) &&
            section.sh_addr < segment->p_vaddr + segment->p_memsz &&
            segment->p_vaddr < section.sh_addr + section.sh_size)
            return true;
    }
    return false;
}

/* A loader wants the offset and the address to agree up to the alignment. Old linkers put data in
 * the executable segment, and SELinux may forbid executable pages of zeros. */
static void add_part(const struct linked_layout *layout, Elf64_Phdr part, struct blob *table) {
    if (part.p_memsz > part.p_filesz && (part.p_flags & PF_X) &&
        !has_code(&layout->file->frame, &part))
        part.p_flags &= ~(uint32_t)PF_X;
    part.p_offset = layout_new_offset(layout, part.p_offset);
    if (part.p_align > layout->page_size && (part.p_vaddr - part.p_offset) % part.p_align)
        part.p_align = layout->page_size;
    if (part.p_memsz)
        blob_append(table, SPAN_OF(&part));
}

static void add_loaded(const struct linked_layout *layout, Elf64_Phdr rest, struct blob *table) {
    const struct cut *cut = NULL;
    for (size_t i = 0; (cut = cut_at(layout, i)); i++) {
        Elf64_Phdr part = rest;
        if (cut->offset - rest.p_offset >= rest.p_filesz)
            continue;
        part.p_filesz = cut->offset - rest.p_offset;
        part.p_memsz = part.p_filesz + (cut->reads_as_zeros ? cut->size : 0);
        add_part(layout, part, table);
        uint64_t taken = part.p_filesz + cut->size;
        rest.p_offset += taken;
        rest.p_vaddr += taken;
        rest.p_paddr += taken;
        rest.p_filesz -= taken;
        rest.p_memsz -= taken;
    }
    add_part(layout, rest, table);
}

static void add_tail(const struct linked_layout *layout, struct blob *table) {
    const struct gpu_section *section = NULL;
    Elf64_Phdr tail = {PT_LOAD,
                       PF_R,
                       layout->tail_offset,
                       layout->tail_address,
                       layout->tail_address,
                       layout->tail_size,
                       layout->tail_size,
                       layout->page_size};
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++)
        if (section->appended_size &&
            (host_file_section(layout->file, section->index).sh_flags & SHF_WRITE))
            tail.p_flags |= PF_W;
    if (tail.p_memsz)
        blob_append(table, SPAN_OF(&tail));
}

static void add_other(const struct linked_layout *layout, Elf64_Phdr segment, struct blob *table) {
    if (segment.p_type != PT_PHDR && layout_moves(layout, segment.p_offset, segment.p_filesz)) {
        segment.p_vaddr = segment.p_paddr = layout_new_address(layout, segment.p_vaddr);
        segment.p_offset += layout->tail_offset - layout->moved_start;
    } else {
        segment.p_offset = layout_new_offset(layout, segment.p_offset);
    }
    blob_append(table, SPAN_OF(&segment));
}

void segment_table_write(const struct linked_layout *layout, struct blob *table) {
    const struct elf_frame *frame = &layout->file->frame;
    uint64_t last_loaded = 0;
    for (uint64_t i = 0; i < frame->header.e_phnum; i++)
        if (elf_frame_segment_at(frame, i).p_type == PT_LOAD)
            last_loaded = i;
    for (uint64_t i = 0; i < frame->header.e_phnum; i++) {
        Elf64_Phdr segment = elf_frame_segment_at(frame, i);
        (segment.p_type == PT_LOAD ? add_loaded : add_other)(layout, segment, table);
        if (i == last_loaded)
            add_tail(layout, table);
    }
    Elf64_Phdr *segment = NULL;
    for (size_t i = 0; (segment = blob_item(table, i, sizeof *segment)); i++)
        if (segment->p_type == PT_PHDR) {
            segment->p_offset = sizeof(Elf64_Ehdr);
            segment->p_vaddr = segment->p_paddr = layout->first_address + sizeof(Elf64_Ehdr);
            segment->p_filesz = segment->p_memsz = table->size;
        }
}
