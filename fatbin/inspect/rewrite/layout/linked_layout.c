/* Chooses the pages to cut out of a linked file, and makes room for its program headers. */
#include "fatbin/inspect/rewrite/layout/linked_layout.h"
#include "fatbin/format/amd/bundle.h"
#include "util/order.h"

#ifndef PT_GNU_PROPERTY
#define PT_GNU_PROPERTY 0x6474e553
#endif

enum {
    X86_64_PAGE_SIZE = 4 << 10,
    AARCH64_PAGE_SIZE = 64 << 10, /* the largest that its kernels use */
    /* Each segment costs the loader a mapping, so only the first few cuts may be small. */
    MAX_CUTS = 256,
    MAX_SMALL_CUTS = 8,
    SMALL_CUT_SIZE = 64 << 10,
    MIN_INNER_GAP = 1 << 20,   /* since a cut there hides the later containers from cuobjdump */
    MAX_PROGRAM_SEGMENTS = 73, /* older kernels run no program with more than a page of them */
    MOVED_ALIGNMENT = 64
};

static Elf64_Phdr segment_at(const struct linked_layout *layout, uint64_t index) {
    return elf_frame_segment_at(&layout->file->frame, index);
}

static bool overlaps(const Elf64_Phdr *segment, uint64_t start, uint64_t end) {
    return segment->p_filesz && segment->p_offset < end &&
           start < segment->p_offset + segment->p_filesz;
}

/* It must lie in one loaded segment and in no other, such as that of RELRO. */
static bool can_cut(const struct linked_layout *layout, const struct cut *cut) {
    size_t count = 0;
    bool is_inside = false;
    for (uint64_t i = 0; i < layout->file->frame.header.e_phnum; i++) {
        Elf64_Phdr segment = segment_at(layout, i);
        count += overlaps(&segment, cut->offset, cut->offset + cut->size);
        is_inside |= segment.p_type == PT_LOAD && cut->offset >= segment.p_offset &&
                     cut->offset + cut->size <= segment.p_offset + segment.p_filesz &&
                     cut->address - cut->offset == segment.p_vaddr - segment.p_offset;
    }
    return is_inside && count == 1;
}

static void add_gap(struct linked_layout *layout, const struct gpu_section *section, uint64_t start,
                    uint64_t end, bool reads_as_zeros) {
    uint64_t first = round_up(section->address + start, layout->page_size);
    uint64_t last = (section->address + end) / layout->page_size * layout->page_size;
    struct cut cut = {section->offset + (first - section->address), last - first, first,
                      .reads_as_zeros = reads_as_zeros};
    if (first < last && first - section->address < section->size && can_cut(layout, &cut))
        blob_append(&layout->cuts, SPAN_OF(&cut));
}

struct used {
    uint64_t start, end;
    bool is_pinned;
};

static void find_gaps_in_code(struct linked_layout *layout, const struct gpu_section *section) {
    struct blob ranges = {0};
    const struct used *next = NULL;
    struct used last = {0};
    for (size_t i = section->first_slot; i < section->slot_end; i++) {
        const struct slot *slot = slot_at(layout->member, i);
        struct used used = {slot->position, slot->position + slot->size, !slot_is_movable(slot)};
        if (!slot->is_appended)
            blob_append(&ranges, SPAN_OF(&used));
    }
    sort_by_first_u64(&ranges, sizeof last);
    for (size_t i = 0; (next = blob_item(&ranges, i, sizeof *next)); last = *next, i++)
        if (i == 0 || next->start - last.end >= MIN_INNER_GAP)
            add_gap(layout, section, last.end, next->start, last.is_pinned);
    add_gap(layout, section, last.end, section->size, last.is_pinned);
    layout->cuts.failed |= ranges.failed;
    blob_free(&ranges);
}

static int compare_sizes(const void *left, const void *right) {
    int order = compare_u64(&((const struct cut *)right)->size, &((const struct cut *)left)->size);
    return order ? order : compare_u64(left, right);
}

/* Leaves them with the largest first. */
static size_t find_cuts(struct linked_layout *layout) {
    const struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++) {
        if (section->holds_only_code)
            find_gaps_in_code(layout, section);
        for (size_t k = section->first_slot; !section->holds_only_code && k < section->slot_end;
             k++) {
            const struct slot *slot = slot_at(layout->member, k);
            add_gap(layout, section, slot->position + slot->size, slot->position + slot->room,
                    true);
        }
    }
    size_t count = layout->cuts.size / sizeof(struct cut);
    if (count)
        qsort(layout->cuts.data, count, sizeof(struct cut), compare_sizes);
    count = smaller(count, MAX_CUTS);
    while (count > MAX_SMALL_CUTS && cut_at(layout, count - 1)->size < SMALL_CUT_SIZE)
        count--;
    return count;
}

/* Other notes, such as those of HWASan and Crashpad, may hold offsets from their own address. */
static bool is_known_note(struct span name) {
    return span_starts_with(name, ".note.gnu.") || span_is(name, ".note.ABI-tag") ||
           span_is(name, ".note.package") || span_is(name, ".note.go.buildid");
}

/* Only program headers and the dynamic section say where these are. ldconfig before glibc 2.31
 * misreads a file whose .dynstr has moved. */
static bool can_move(const struct elf_frame *frame, const Elf64_Shdr *section) {
    struct span name = span_of_string(elf_frame_section_name(frame, section));
    uint32_t type = section->sh_type;
    return (section->sh_flags & ~(uint64_t)SHF_ALLOC) == 0 && section->sh_flags &&
           section->sh_addralign <= MOVED_ALIGNMENT &&
           (is_known_note(name) || type == SHT_HASH || type == SHT_GNU_HASH || type == SHT_DYNSYM ||
            type == SHT_GNU_versym || type == SHT_GNU_verneed || type == SHT_GNU_verdef ||
            span_is(name, ".interp") || span_is(name, ZEROS_SECTION));
}

/* Whether the sections in that range can move without splitting a segment, such as one of notes.
 * PT_GNU_PROPERTY has one section, or none where patchelf 0.14 has moved that and left it behind.
 */
static bool moves_whole_segments(const struct linked_layout *layout, uint64_t start, uint64_t end,
                                 uint64_t room) {
    for (uint64_t i = 0; i < layout->file->frame.header.e_phnum; i++) {
        Elf64_Phdr segment = segment_at(layout, i);
        if (segment.p_type != PT_LOAD && segment.p_type != PT_PHDR &&
            segment.p_type != PT_GNU_PROPERTY && overlaps(&segment, 0, room) &&
            (segment.p_offset < start || segment.p_offset + segment.p_filesz > end))
            return false;
    }
    return true;
}

static uint64_t table_end(uint64_t segment_count) {
    return sizeof(Elf64_Ehdr) + segment_count * sizeof(Elf64_Phdr);
}

struct placed_section {
    uint64_t offset, end;
    bool can_move;
};

static void list_sections(struct linked_layout *layout, struct blob *list) {
    const struct elf_frame *frame = &layout->file->frame;
    for (uint64_t i = 1; i < frame->section_count; i++) {
        Elf64_Shdr header = elf_frame_section_at(frame, i);
        struct placed_section section = {header.sh_offset, header.sh_offset + header.sh_size,
                                         can_move(frame, &header)};
        if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL || !header.sh_size)
            continue;
        blob_append(list, SPAN_OF(&section));
        layout->data_end = larger(layout->data_end, section.end);
    }
    sort_by_first_u64(list, sizeof(struct placed_section));
}

/* Moves the fewest sections that leave room for that many program headers, or else all that can
 * move. Once any moves, one more is needed for the last segment. */
static void make_room(struct linked_layout *layout, const Elf64_Phdr *first, uint64_t wanted,
                      bool has_tail) {
    struct blob list = {0};
    const struct placed_section *next = NULL;
    uint64_t end = 0;
    list_sections(layout, &list);
    for (size_t i = 0; first->p_offset == 0 && (next = blob_item(&list, i, sizeof *next)); i++) {
        uint64_t start =
            i ? ((const struct placed_section *)blob_item(&list, 0, sizeof *next))->offset : 0;
        uint64_t room = smaller(next->offset, first->p_filesz);
        if (end <= room && moves_whole_segments(layout, start, end, room)) {
            layout->table_room = room;
            layout->moved_start = start;
            layout->moved_end = end;
        }
        if (layout->table_room >= table_end(wanted + (has_tail || i)) || !next->can_move)
            break;
        end = larger(end, next->end);
    }
    layout->cuts.failed |= list.failed;
    blob_free(&list);
}

static void place_tail(struct linked_layout *layout, uint64_t address_end) {
    const struct gpu_section *section = NULL;
    layout->tail_offset = round_up(layout_new_offset(layout, layout->data_end), MOVED_ALIGNMENT) +
                          layout->moved_start % MOVED_ALIGNMENT;
    layout->tail_address =
        round_up(address_end, layout->page_size) + layout->tail_offset % layout->page_size;
    layout->tail_size = layout->moved_end - layout->moved_start;
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++) {
        uint64_t alignment =
            smaller(host_file_section(layout->file, section->index).sh_addralign, BUNDLE_ALIGNMENT);
        uint64_t position =
            round_up(layout->tail_address + layout->tail_size, larger(alignment, 8)) -
            layout->tail_address;
        blob_append(&layout->appended_at, SPAN_OF(&position));
        if (section->appended_size)
            layout->tail_size = position + section->appended_size;
    }
}

struct extents {
    Elf64_Phdr first; /* of the loaded segments */
    uint64_t address_end;
    bool is_program;
};

static struct extents read_segments(struct linked_layout *layout) {
    const Elf64_Ehdr *header = &layout->file->frame.header;
    struct extents extents = {.first.p_offset = NO_OFFSET, .is_program = header->e_type == ET_EXEC};
    layout->page_size = header->e_machine == EM_X86_64 ? X86_64_PAGE_SIZE : AARCH64_PAGE_SIZE;
    for (uint64_t i = header->e_phnum; i-- > 0;) {
        Elf64_Phdr segment = segment_at(layout, i);
        extents.is_program |= segment.p_type == PT_INTERP;
        if (segment.p_type != PT_LOAD)
            continue;
        extents.first = segment;
        extents.address_end = larger(extents.address_end, segment.p_vaddr + segment.p_memsz);
        if (segment.p_filesz)
            layout->data_end = larger(layout->data_end, segment.p_offset + segment.p_filesz);
    }
    return extents;
}

/* A cut is not made if the headers that it takes would cost more than it saves. */
static void keep_cuts(struct linked_layout *layout, size_t count, bool has_grown) {
    uint64_t saved = 0;
    layout->cuts.size = count * sizeof(struct cut);
    sort_by_first_u64(&layout->cuts, sizeof(struct cut));
    for (size_t i = 0; i < count; i++) {
        struct cut *cut = blob_item(&layout->cuts, i, sizeof *cut);
        cut->earlier_size = saved;
        saved += cut->size;
    }
    if (!has_grown && saved < layout->moved_end - layout->moved_start + X86_64_PAGE_SIZE / 2)
        layout->cuts.size = layout->moved_start = layout->moved_end = 0;
}

bool layout_make(fatrt_prune *prune, struct linked_layout *layout) {
    struct extents extents = read_segments(layout);
    const struct gpu_section *section = NULL;
    uint64_t old_count = layout->file->frame.header.e_phnum;
    bool has_grown = false;
    for (size_t i = 0; (section = gpu_section_at(layout->member, i)); i++)
        has_grown |= section->appended_size > 0;
    size_t count = find_cuts(layout);
    uint64_t limit = extents.is_program ? MAX_PROGRAM_SEGMENTS : PN_XNUM - 1;
    make_room(layout, &extents.first, smaller(old_count + count, limit - 1), has_grown);
    bool has_tail = has_grown || layout->moved_end;
    layout->lacks_room = count && table_end(old_count + 1 + has_tail) > layout->table_room;
    while (count && (table_end(old_count + count + has_tail) > layout->table_room ||
                     old_count + count + has_tail > limit))
        count--;
    if (has_grown && (table_end(old_count + 1) > layout->table_room || old_count >= limit))
        return prune_fail(prune, FATRT_ERROR_UNSUPPORTED,
                          "its GPU code would grow, and it has no room for another program header");
    layout->table_end = table_end(old_count + count + has_tail);
    layout->first_address = extents.first.p_vaddr;
    keep_cuts(layout, count, has_grown);
    place_tail(layout, extents.address_end);
    return !(layout->cuts.failed || layout->appended_at.failed) || prune_lacks_memory(prune);
}

uint64_t layout_new_offset(const struct linked_layout *layout, uint64_t offset) {
    const struct cut *cut = cut_at(layout, count_up_to(&layout->cuts, sizeof *cut, offset) - 1);
    return cut ? offset - cut->earlier_size - smaller(offset - cut->offset, cut->size) : offset;
}

uint64_t layout_new_address(const void *data, uint64_t address) {
    const struct linked_layout *layout = data;
    const struct gpu_section *section = NULL;
    const struct slot *slot = slot_at_address(layout->member, address, &section);
    if (slot && slot_is_movable(slot))
        return (slot->is_appended ? layout->tail_address + layout_appended_at(layout, section)
                                  : section->address) +
               slot->position +
               smaller(address - section->address - (slot->offset - section->offset), slot->size);
    uint64_t offset = layout->moved_end ? host_file_offset_of(layout->file, address) : 0;
    return layout_moves(layout, offset, 1) ? layout->tail_address + offset - layout->moved_start
                                           : address;
}
