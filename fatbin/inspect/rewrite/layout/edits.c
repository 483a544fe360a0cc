/* Keeps the ranges of a member that get other bytes, and copies the member with them. */
#include "fatbin/inspect/rewrite/layout/member.h"
#include "util/order.h"

struct edit {
    uint64_t offset, size;
    uint64_t contents_at, contents_size;
};

/* The new bytes are those that `contents` has got since it had the size `contents_at`. */
static void add_edit(struct edits *edits, uint64_t offset, uint64_t size, uint64_t contents_at) {
    struct edit edit = {offset, size, contents_at, edits->contents.size - contents_at};
    if (size)
        blob_append(&edits->list, SPAN_OF(&edit));
}

void edits_put(struct edits *edits, uint64_t offset, struct span bytes) {
    uint64_t start = edits->contents.size;
    splice_add_bytes(&edits->contents, bytes);
    add_edit(edits, offset, bytes.size, start);
}

static void put_among_data(struct edits *edits, const fatrt_prune *prune,
                           const struct gpu_section *section) {
    for (size_t i = section->first_slot; i < section->slot_end; i++) {
        const struct slot *slot = slot_at(edits->member, i);
        uint64_t start = edits->contents.size;
        if (!prune->containers[slot->container].is_changed)
            continue;
        splice_add_all(&edits->contents, &prune->containers[slot->container].bytes);
        splice_fill_to(&edits->contents, start + slot->room);
        add_edit(edits, slot->offset, slot->room, start);
    }
}

void edits_put_containers(struct edits *edits, const fatrt_prune *prune, bool is_linked) {
    const struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(edits->member, i)); i++) {
        uint64_t start = edits->contents.size;
        if (!section->holds_only_code) {
            put_among_data(edits, prune, section);
            continue;
        }
        slots_write(prune, edits->member, section, false, &edits->contents);
        splice_fill_to(&edits->contents, start + (is_linked ? section->size : 0));
        add_edit(edits, section->offset, section->size, start);
    }
}

/* A symbol in a container moves with it. Some linkers also put a relocation's result in its word.
 */
static void put_pointer(struct edits *edits, const struct host_file *file,
                        const struct host_pointer *pointer, address_map *map, const void *data) {
    uint64_t target = map(data, pointer->target);
    uint64_t offset = host_file_offset_of(file, pointer->address);
    uint64_t symbol = pointer->is_symbolic ? host_file_symbol_address(file, &pointer->symbol) : 0;
    struct cursor word = cursor_at(file->frame.bytes, offset);
    if (symbol && ELF64_ST_TYPE(pointer->symbol.st_info) != STT_SECTION)
        symbol = map(data, symbol);
    if (pointer->relocation_at)
        edits_put(edits, pointer->relocation_at + offsetof(Elf64_Rela, r_addend),
                  SPAN_OF(&(uint64_t){target - symbol}));
    if (!host_file_is_object(file) && cursor_u64(&word) == pointer->target)
        edits_put(edits, offset, SPAN_OF(&target));
}

void edits_put_references(struct edits *edits, const struct host_file *file, address_map *map,
                          const void *data) {
    const struct reference *reference = NULL;
    for (size_t i = 0; (reference = blob_item(&edits->member->references, i, sizeof *reference));
         i++) {
        const struct slot *slot = slot_at(edits->member, reference->slot);
        if (!slot_is_movable(slot))
            continue;
        put_pointer(edits, file, &reference->pointer, map, data);
        if (reference->has_size)
            edits_put(edits,
                      host_file_offset_of(file, reference->pointer.address) + sizeof slot->size,
                      SPAN_OF(&slot->size));
    }
    sort_by_first_u64(&edits->list, sizeof(struct edit));
}

/* Only an edit that keeps its size is ever copied in part. */
void edits_copy(const struct edits *edits, uint64_t offset, uint64_t size, struct splice *out) {
    uint64_t end = offset + size;
    size_t before = count_up_to(&edits->list, sizeof(struct edit), offset);
    const struct edit *edit = NULL;
    for (size_t i = before ? before - 1 : 0;
         (edit = blob_item(&edits->list, i, sizeof *edit)) && edit->offset < end; i++) {
        uint64_t from = larger(edit->offset, offset);
        uint64_t to = smaller(edit->offset + edit->size, end);
        if (from >= to)
            continue;
        splice_add(out, FROM_INPUT, edits->member->offset + offset, from - offset);
        splice_add_range(out, &edits->contents, edit->contents_at + (from - edit->offset),
                         to - from == edit->size ? edit->contents_size : to - from);
        offset = to;
    }
    splice_add(out, FROM_INPUT, edits->member->offset + offset, end - offset);
}

bool edits_free(struct edits *edits) {
    bool is_whole = !edits->list.failed && !splice_has_failed(&edits->contents);
    blob_free(&edits->list);
    splice_free(&edits->contents);
    return is_whole;
}
