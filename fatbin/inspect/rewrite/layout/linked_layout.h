/* The new layout of a shared library or a program. Every address of the host's code and data stays
 * as it is. Whole pages that pruning has freed are cut out of the file, which splits their segment.
 * The larger program header table still lies at the start, since strip keeps it nowhere else, and
 * the small sections in its way move to a new last segment. So does GPU code that has grown. */
#ifndef FATBIN_INSPECT_REWRITE_LAYOUT_LINKED_LAYOUT_H
#define FATBIN_INSPECT_REWRITE_LAYOUT_LINKED_LAYOUT_H

#include "fatbin/inspect/rewrite/layout/member.h"

/* What pruning has freed and could not unmap. */
#define ZEROS_SECTION ".fatrt_zeros"

/* Pages that leave the file. */
struct cut {
    uint64_t offset, size, address;
    uint64_t earlier_size; /* of the cuts before it */
    bool reads_as_zeros;   /* the program may still read there; or else nothing is mapped */
};

struct linked_layout {
    const struct host_file *file;
    const struct member *member;
    uint64_t page_size;
    struct blob cuts; /* by offset */
    bool lacks_room;  /* for the program header of even one cut */
    uint64_t data_end;
    uint64_t table_room;             /* the offset up to which the program headers may reach */
    uint64_t table_end;              /* and one that they do not pass */
    uint64_t first_address;          /* of the first segment */
    uint64_t moved_start, moved_end; /* the offsets of the sections that make way for them */
    /* The new last segment, if it has a size. The moved sections are first in it. */
    uint64_t tail_offset, tail_address, tail_size;
    struct blob appended_at; /* for each struct gpu_section, its position in that segment */
};

static inline const struct cut *cut_at(const struct linked_layout *layout, size_t index) {
    return blob_item(&layout->cuts, index, sizeof(struct cut));
}

static inline bool layout_moves(const struct linked_layout *layout, uint64_t offset,
                                uint64_t size) {
    return size && offset >= layout->moved_start && offset < layout->moved_end;
}

static inline uint64_t layout_appended_at(const struct linked_layout *layout,
                                          const struct gpu_section *section) {
    const uint64_t *position =
        blob_item(&layout->appended_at, (size_t)(section - gpu_section_at(layout->member, 0)),
                  sizeof *position);
    return position ? *position : 0;
}

/* linked_layout.c: fills in all but the first two fields, once the slots have their positions. */
bool layout_make(fatrt_prune *prune, struct linked_layout *layout);
/* Where the byte at an old offset will be, unless it moves. */
uint64_t layout_new_offset(const struct linked_layout *layout, uint64_t offset);
/* An address_map, whose `data` is the layout. */
uint64_t layout_new_address(const void *data, uint64_t address);

/* segment_table.c: appends the new program headers. */
void segment_table_write(const struct linked_layout *layout, struct blob *table);

/* section_table.c: appends the new section headers, and the whole new table of their names, which
 * will lie at `names_at`. It edits the symbols to match, and returns the index of that table. */
uint64_t section_table_write(const struct linked_layout *layout, uint64_t names_at,
                             struct edits *edits, struct blob *table, struct blob *names);
/* Only edits the symbols of the containers that move, for a file that keeps its headers. */
void section_table_move_symbols(const struct linked_layout *layout, struct edits *edits);

#endif
