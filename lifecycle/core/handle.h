/* The handle table, which maps a handle's id to its object. */
#ifndef LIFECYCLE_CORE_HANDLE_H
#define LIFECYCLE_CORE_HANDLE_H

#include "util/attributes.h"

#include <fatrt/base.h>

#include <stdbool.h>

enum handle_kind {
    HANDLE_CONTEXT = 1,
    HANDLE_MODULE,
    HANDLE_KERNEL,
    HANDLE_BUFFER,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_CALLBACK,
    HANDLE_UNIT,
    HANDLE_GRAPH,
    HANDLE_KINDS
};

/* From the high bits down, an id holds the handle's kind, a tag for this copy of fatrt, the slot's
 * use count and the slot's index. */
enum {
    INDEX_BITS = 22,
    USE_BITS = 28,
    TAG_BITS = 10,
    TAG_SHIFT = INDEX_BITS + USE_BITS,
    KIND_SHIFT = TAG_SHIFT + TAG_BITS,
    CHUNK_SLOTS = 1024,
    MAX_SLOTS = 1 << INDEX_BITS,
    MAX_USES = 1 << USE_BITS
};

struct slot {
    _Atomic uint64_t id;
    void *_Atomic object;
    uint32_t uses;
    uint32_t next_free; /* an index plus 1, or 0 */
};

/* Chunks never move or go away, so readers need no lock. */
extern struct slot *_Atomic handle_chunks[MAX_SLOTS / CHUNK_SLOTS];

static inline struct slot *slot_at(uint64_t index) {
    struct slot *chunk = handle_chunks[index % MAX_SLOTS / CHUNK_SLOTS];
    return UNLIKELY(!chunk) ? NULL : &chunk[index % CHUNK_SLOTS];
}

/* Call with the state lock. Returns 0 if memory or the table's 4,194,304 slots ran out. */
uint64_t handle_open(enum handle_kind kind, void *object);

/* Call with the state lock. Returns false if the handle was already closed. */
bool handle_close(uint64_t id);

/* Takes no lock. Returns null unless the handle is open and of that kind. The object stays valid
 * only under the state lock, or if the id was pinned first. */
static inline void *handle_find(enum handle_kind kind, uint64_t id) {
    const struct slot *slot = slot_at(id);
    if (UNLIKELY(!slot) || UNLIKELY(id >> KIND_SHIFT != kind))
        return NULL;
    void *object = slot->object; /* before the id, since the slot may be reused in between */
    return UNLIKELY(slot->id != id) ? NULL : object;
}

/* Fails with a message that says why handle_find returned null. */
fatrt_status fail_invalid_handle(const char *subject, enum handle_kind kind, uint64_t id);

const char *handle_kind_name(enum handle_kind kind);

void handles_set_up(unsigned copy_tag);
void handles_free(void);

#endif
