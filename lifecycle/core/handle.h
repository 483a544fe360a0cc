/* The table that turns a handle's id into its object. */
#ifndef LIFECYCLE_CORE_HANDLE_H
#define LIFECYCLE_CORE_HANDLE_H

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
    HANDLE_KINDS
};

/* From the top, an id holds the kind, the copy's tag, the slot's use count and the slot's index. */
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
    return chunk ? &chunk[index % CHUNK_SLOTS] : NULL;
}

/* Call with the lock. 0 if memory or the table's 4,194,304 slots ran out. */
uint64_t handle_open(enum handle_kind kind, void *object);

/* Call with the lock. False if the handle had ended already. */
bool handle_close(uint64_t id);

/* Takes no lock. Null unless the handle is open and of that kind. The object stays valid only
 * under the lock, or if the id was pinned first. */
static inline void *handle_find(enum handle_kind kind, uint64_t id) {
    const struct slot *slot = slot_at(id);
    if (!slot || id >> KIND_SHIFT != kind)
        return NULL;
    void *object = slot->object; /* first, since the slot may be reused between the two reads */
    return slot->id == id ? object : NULL;
}

/* Fails with the reason why handle_find gave null. */
fatrt_status handle_refuse(const char *subject, enum handle_kind kind, uint64_t id);

const char *handle_kind_name(enum handle_kind kind);

void handles_set_up(unsigned copy_tag);
void handles_free(void);

#endif
