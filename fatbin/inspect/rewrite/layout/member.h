/* Where the containers of a file lie, and where they go. A member is one file in a static archive,
 * or else the whole file. Offsets here count from the member's start. */
#ifndef FATBIN_INSPECT_REWRITE_LAYOUT_MEMBER_H
#define FATBIN_INSPECT_REWRITE_LAYOUT_MEMBER_H

#include "fatbin/inspect/elf/host_file.h"
#include "fatbin/inspect/rewrite/prune_state.h"

/* The bytes that one container takes, or that something unknown takes among containers. */
struct slot {
    uint64_t offset;
    uint64_t room;    /* up to the next slot, in a section that holds only GPU code */
    uint64_t size;    /* as it was, and from slots_place on as it will be */
    size_t container; /* or SIZE_MAX */
    uint32_t alignment;
    bool is_reached;   /* by a pointer that can be changed */
    bool is_pinned;    /* something else may know where it is, or how large */
    bool is_appended;  /* it goes into a new section at the end of a linked file */
    uint64_t position; /* from the start of its section, or of that new one */
    uint64_t result_at;
};

static inline bool slot_is_movable(const struct slot *slot) {
    return slot->is_reached && !slot->is_pinned;
}

/* A section that has containers. A fatbin or a bundle that is a file counts as one. */
struct gpu_section {
    uint64_t offset, size, address;
    uint64_t index;
    bool holds_only_code; /* or else the program's data lies between the slots */
    size_t first_slot, slot_end;
    /* Set by slots_place: the positions that its slots take, and what those that were appended do.
     */
    uint64_t used_start, used_end, appended_size;
};

/* A pointer to a container: a compiler's wrapper, or a descriptor from `fatrt embed`. */
struct reference {
    struct host_pointer pointer;
    size_t slot;
    bool has_size; /* in the word after the pointer */
};

struct member {
    uint64_t offset, size; /* in the file */
    uint64_t header_at;    /* in an archive */
    struct blob slots, sections, references;
    const char *why_fixed; /* no byte of it may move, or null */
    bool is_changed;
    uint64_t result_at, result_size, result_header_at;
};

static inline struct member *member_at(const fatrt_prune *prune, size_t index) {
    return blob_item(&prune->members, index, sizeof(struct member));
}

static inline struct slot *slot_at(const struct member *member, size_t index) {
    return blob_item(&member->slots, index, sizeof(struct slot));
}

static inline struct gpu_section *gpu_section_at(const struct member *member, size_t index) {
    return blob_item(&member->sections, index, sizeof(struct gpu_section));
}

static inline struct span member_bytes(const fatrt_prune *prune, const struct member *member) {
    return span_slice(prune->file->mapping.bytes, member->offset, member->size);
}

/* slots.c. The first lists the slots of the containers from `*container` on that lie in the
 * section, and advances that index past them. */
void slots_add_section(const fatrt_prune *prune, struct member *member, struct gpu_section section,
                       uint64_t max_alignment, size_t *container);
/* The slot that has this address in a section that holds only GPU code, and that section; or null.
 */
struct slot *slot_at_address(const struct member *member, uint64_t address,
                             const struct gpu_section **section);
/* Gives each slot its new size and position. The sections of a linked file cannot grow. */
void slots_place(const fatrt_prune *prune, const struct member *member, bool is_linked);
/* Adds the slots that stay in a section that holds only GPU code, or those that are appended, each
 * at its position from the present end of `out`. */
void slots_write(const fatrt_prune *prune, const struct member *member,
                 const struct gpu_section *section, bool appended, struct splice *out);

/* references.c: lists the pointers to the slots, and pins each that is reached in another way. */
void references_find(fatrt_prune *prune, const struct host_file *file, struct member *member);

/* edits.c: ranges of a member that get other bytes. Starts zeroed, but for the first field. */
struct edits {
    const struct member *member;
    struct blob list;
    struct splice contents;
};

void edits_put(struct edits *edits, uint64_t offset, struct span bytes);
/* Puts the new containers into their sections. In an object those take their new sizes. */
void edits_put_containers(struct edits *edits, const fatrt_prune *prune, bool is_linked);

/* Where an address will be. `data` is the writer's. */
typedef uint64_t address_map(const void *data, uint64_t address);

/* Makes each reference point to its container's new address, and sorts the edits, so it is last. */
void edits_put_references(struct edits *edits, const struct host_file *file, address_map *map,
                          const void *data);
/* Adds a range of the member to `out`, with the edits. */
void edits_copy(const struct edits *edits, uint64_t offset, uint64_t size, struct splice *out);
/* Returns false if memory ran out at any time. */
bool edits_free(struct edits *edits);

/* object_write.c and linked_write.c: these write the member into an empty splice, and set each
 * slot's `result_at`. */
bool object_write(fatrt_prune *prune, const struct host_file *file, const struct member *member,
                  struct splice *out);
bool linked_write(fatrt_prune *prune, const struct host_file *file, const struct member *member,
                  struct splice *out);

/* archive_write.c. The first lists a static archive's members. The second adds one of those to the
 * result, and the third corrects the archive's index once all are there. */
bool archive_list_members(fatrt_prune *prune);
bool archive_add_member(fatrt_prune *prune, struct member *member, const struct splice *contents);
bool archive_finish(fatrt_prune *prune);

#endif
