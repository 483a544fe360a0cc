/* Divides a section into the slots of its containers, and moves those together. */
#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/rewrite/layout/member.h"
#include "util/order.h"

enum {
    CONTAINER_ALIGNMENT = 8
};

static void add_slot(struct member *member, const struct gpu_section *section, struct slot slot) {
    slot.room = slot.size;
    slot.result_at = slot.offset;
    slot.is_pinned |= !section->holds_only_code;
    blob_append(&member->slots, SPAN_OF(&slot));
}

static bool is_empty_container(struct span bytes) {
    struct container_reader reader = container_read(bytes);
    struct text ignored;
    text_clear(&ignored);
    return container_open(&reader, &ignored) && reader.at == reader.container_end;
}

/* What lies between two containers that have images: zeros, empty containers, or something else. */
static void add_others(const fatrt_prune *prune, struct member *member,
                       const struct gpu_section *section, uint64_t at, uint64_t end) {
    struct span bytes = span_at_most(member_bytes(prune, member), end);
    while (section->holds_only_code &&
           (at = mapped_file_skip_zeros(file_mapping(prune->file), bytes, at)) < end) {
        bool is_empty = is_empty_container(span_from(bytes, at));
        struct slot slot = {at, .size = is_empty ? CONTAINER_HEADER_SIZE : end - at,
                            .container = SIZE_MAX, .alignment = CONTAINER_ALIGNMENT,
                            .is_pinned = !is_empty};
        add_slot(member, section, slot);
        at += slot.size;
    }
}

void slots_add_section(const fatrt_prune *prune, struct member *member, struct gpu_section section,
                       uint64_t max_alignment, size_t *container) {
    const struct found_container *found = NULL;
    uint64_t end = section.offset + section.size;
    uint64_t at = section.offset;
    section.first_slot = member->slots.size / sizeof(struct slot);
    for (; (found = file_container(prune->file, *container)); ++*container) {
        uint64_t offset = found->info.offset - member->offset;
        if (found->mapping != &prune->file->mapping)
            continue;
        if (offset >= end)
            break;
        if (offset < at || !found->size || found->size > end - offset)
            continue;
        bool is_aligned = file_image(prune->file, found->info.first_image)->image.id.size &&
                          max_alignment >= BUNDLE_ALIGNMENT;
        add_others(prune, member, &section, at, offset);
        add_slot(member, &section,
                 (struct slot){offset, .size = found->size, .container = *container,
                               .alignment = is_aligned ? BUNDLE_ALIGNMENT : CONTAINER_ALIGNMENT});
        at = offset + found->size;
    }
    if (at == section.offset)
        return;
    add_others(prune, member, &section, at, end);
    section.slot_end = member->slots.size / sizeof(struct slot);
    for (size_t i = section.slot_end; section.holds_only_code && i-- > section.first_slot;) {
        slot_at(member, i)->room = end - slot_at(member, i)->offset;
        end = slot_at(member, i)->offset;
    }
    blob_append(&member->sections, SPAN_OF(&section));
}

struct slot *slot_at_address(const struct member *member, uint64_t address,
                             const struct gpu_section **section) {
    for (size_t i = 0; (*section = gpu_section_at(member, i)); i++) {
        uint64_t position = address - (*section)->address;
        if (!(*section)->holds_only_code || position >= (*section)->size)
            continue;
        size_t count =
            count_up_to(&member->slots, sizeof(struct slot), (*section)->offset + position);
        return count > (*section)->first_slot ? slot_at(member, count - 1) : NULL;
    }
    return NULL;
}

static const struct container_plan *change_of(const fatrt_prune *prune, const struct slot *slot) {
    return slot->container != SIZE_MAX && prune->containers[slot->container].is_changed
               ? &prune->containers[slot->container]
               : NULL;
}

/* Puts the movable slots one after another from `position` on, and returns where they end. They
 * leave all the room of a pinned one free, since the program may know its old size. */
static uint64_t pack(const struct member *member, const struct gpu_section *section,
                     uint64_t position, bool avoids_pinned) {
    size_t next = avoids_pinned ? section->first_slot : section->slot_end;
    for (size_t i = section->first_slot; i < section->slot_end; i++) {
        struct slot *slot = slot_at(member, i);
        if (!slot_is_movable(slot))
            continue;
        for (; next < section->slot_end; next++) {
            const struct slot *pinned = slot_at(member, next);
            if (slot_is_movable(pinned))
                continue;
            if (round_up(position, slot->alignment) + slot->size <= pinned->position)
                break;
            position = larger(position, pinned->position + pinned->room);
        }
        slot->position = round_up(position, slot->alignment);
        position = slot->position + slot->size;
    }
    return position;
}

/* cuobjdump reads only the first section of a name, so in a linked file the containers are kept
 * together: if they fit before the first pinned one, they go right before it. */
static void place_in_section(const struct member *member, struct gpu_section *section,
                             bool is_linked) {
    uint64_t first_pinned = 0;
    uint64_t alignment = 1;
    for (size_t i = section->slot_end; i-- > section->first_slot;) {
        const struct slot *slot = slot_at(member, i);
        first_pinned = slot_is_movable(slot) ? first_pinned : slot->position;
        alignment = larger(alignment, slot->alignment);
    }
    uint64_t size = pack(member, section, 0, false);
    uint64_t start =
        is_linked && size <= first_pinned ? (first_pinned - size) / alignment * alignment : 0;
    if (size && pack(member, section, start, true) > section->size && is_linked)
        section->appended_size = pack(member, section, 0, false);
    section->used_start = section->size;
    for (size_t i = section->first_slot; i < section->slot_end; i++) {
        struct slot *slot = slot_at(member, i);
        bool is_movable = slot_is_movable(slot);
        slot->is_appended = is_movable && section->appended_size;
        if (slot->is_appended)
            continue;
        section->used_start = smaller(section->used_start, slot->position);
        section->used_end =
            larger(section->used_end,
                   slot->position + (is_movable || is_linked ? slot->size : slot->room));
    }
}

void slots_place(const fatrt_prune *prune, const struct member *member, bool is_linked) {
    struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(member, i)); i++) {
        for (size_t k = section->first_slot; k < section->slot_end; k++) {
            struct slot *slot = slot_at(member, k);
            slot->position = slot->offset - section->offset;
            slot->size = change_of(prune, slot) ? change_of(prune, slot)->bytes.size : slot->size;
        }
        if (section->holds_only_code)
            place_in_section(member, section, is_linked);
    }
}

/* The first slot from `index` on that goes into this part, and is movable or not. */
static size_t next_slot(const struct member *member, const struct gpu_section *section,
                        size_t index, bool appended, bool movable) {
    while (index < section->slot_end && (slot_at(member, index)->is_appended != appended ||
                                         slot_is_movable(slot_at(member, index)) != movable))
        index++;
    return index;
}

/* The movable slots keep their order, and so do the others. */
void slots_write(const fatrt_prune *prune, const struct member *member,
                 const struct gpu_section *section, bool appended, struct splice *out) {
    uint64_t start = out->size;
    size_t next[2];
    for (int movable = 0; movable < 2; movable++)
        next[movable] = next_slot(member, section, section->first_slot, appended, movable);
    while (next[0] < section->slot_end || next[1] < section->slot_end) {
        bool movable = next[0] == section->slot_end ||
                       (next[1] < section->slot_end &&
                        slot_at(member, next[1])->position < slot_at(member, next[0])->position);
        const struct slot *slot = slot_at(member, next[movable]);
        splice_fill_to(out, start + slot->position);
        if (change_of(prune, slot))
            splice_add_all(out, &change_of(prune, slot)->bytes);
        else
            splice_add(out, FROM_INPUT, member->offset + slot->offset, slot->size);
        next[movable] = next_slot(member, section, next[movable] + 1, appended, movable);
    }
    splice_fill_to(out, start + (appended ? 0 : section->used_end));
}
