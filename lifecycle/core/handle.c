/* The handle table, which maps a handle's id to its object. */
#include "lifecycle/core/handle.h"

#include "lifecycle/core/error.h"
#include "util/process/deadline.h"

#include <stdatomic.h>
#include <stdlib.h>

struct slot *_Atomic handle_chunks[MAX_SLOTS / CHUNK_SLOTS];
static uint32_t slot_count, first_free;
static uint64_t tag, first_use;

void handles_set_up(unsigned copy_tag) {
    tag = copy_tag % (1U << TAG_BITS);
    /* A plugin that is loaded again may get the same tag, so its use counts start elsewhere. */
    first_use = (uint64_t)clock_now();
}

static bool take_index(uint32_t *index) {
    if (first_free) {
        *index = first_free - 1;
        first_free = slot_at(*index)->next_free;
        return true;
    }
    if (slot_count == MAX_SLOTS)
        return false;
    if (!slot_at(slot_count))
        handle_chunks[slot_count / CHUNK_SLOTS] = calloc(CHUNK_SLOTS, sizeof(struct slot));
    if (!slot_at(slot_count))
        return false;
    *index = slot_count++;
    return true;
}

uint64_t handle_open(enum handle_kind kind, void *object) {
    uint32_t index = 0;
    if (!take_index(&index))
        return 0;
    struct slot *slot = slot_at(index);
    uint64_t use = (first_use + slot->uses++) % MAX_USES;
    uint64_t id = (uint64_t)kind << KIND_SHIFT | tag << TAG_SHIFT | use << INDEX_BITS | index;
    slot->object = object;
    slot->id = id;
    return id;
}

bool handle_close(uint64_t id) {
    struct slot *slot = slot_at(id);
    if (!id || !slot || slot->id != id)
        return false;
    slot->id = 0;
    slot->object = NULL;
    if (slot->uses < MAX_USES) { /* a slot whose ids would repeat is not used again */
        slot->next_free = first_free;
        first_free = (uint32_t)(id % MAX_SLOTS) + 1;
    }
    return true;
}

const char *handle_kind_name(enum handle_kind kind) {
    static const char *const names[] = {
        [HANDLE_CONTEXT] = "context",   [HANDLE_MODULE] = "module", [HANDLE_KERNEL] = "kernel",
        [HANDLE_BUFFER] = "buffer",     [HANDLE_STREAM] = "stream", [HANDLE_EVENT] = "event",
        [HANDLE_CALLBACK] = "callback", [HANDLE_UNIT] = "unit",     [HANDLE_GRAPH] = "graph"};
    return names[kind];
}

fatrt_status fail_invalid_handle(const char *subject, enum handle_kind kind, uint64_t id) {
    const fatrt_status status = FATRT_ERROR_INVALID_HANDLE;
    const char *name = handle_kind_name(kind);
    uint64_t given = id >> KIND_SHIFT;
    if (id == 0)
        return fail(status, subject, "the %s handle is null.", name);
    if (given == 0 || given >= HANDLE_KINDS)
        return fail(status, subject, "the value given as the %s is not a fatrt handle.", name);
    if (given != kind)
        return fail(status, subject, "the handle given as the %s belongs to a %s.", name,
                    handle_kind_name((enum handle_kind)given));
    if ((id >> TAG_SHIFT) % (1U << TAG_BITS) != tag)
        return fail(status, subject,
                    "the %s handle comes from another copy of fatrt in this process.\nPass native "
                    "handles between copies, or link all of them to libfatrt.so.",
                    name);
    return fail(status, subject, "the %s handle is stale: %s.", name,
                kind == HANDLE_MODULE   ? "the module was unloaded or unregistered"
                : kind == HANDLE_UNIT   ? "the unit was undone, or its commit failed"
                : kind == HANDLE_KERNEL ? "its module was unloaded or unregistered"
                                        : "it has been released");
}

void handles_free(void) {
    for (size_t i = 0; i * CHUNK_SLOTS < slot_count; i++)
        free(atomic_exchange(&handle_chunks[i], NULL));
}
