/* A set of addresses that takes no lock. When it is crowded it forgets some, so an address may seem
 * new more than once. */
#ifndef TOOLS_PRELOAD_ADDRESS_SET_H
#define TOOLS_PRELOAD_ADDRESS_SET_H

#include "util/span.h"

#include <stdatomic.h>

enum {
    ADDRESS_SET_BITS = 14,
    ADDRESS_SET_PROBES = 8
};

/* Starts zeroed. */
struct address_set {
    _Atomic uintptr_t slots[1 << ADDRESS_SET_BITS];
};

/* The slot that has the address, or else the one for it. */
static inline _Atomic uintptr_t *address_set_slot(struct address_set *set, uintptr_t address) {
    size_t first = address * 0x9e3779b97f4a7c15U >> (64 - ADDRESS_SET_BITS);
    for (size_t probe = 0; probe < ADDRESS_SET_PROBES; probe++) {
        _Atomic uintptr_t *slot = &set->slots[(first + probe) % COUNT_OF(set->slots)];
        uintptr_t there = atomic_load_explicit(slot, memory_order_relaxed);
        if (there == address || !there)
            return slot;
    }
    return &set->slots[first];
}

static inline bool address_set_has(struct address_set *set, uintptr_t address) {
    return *address_set_slot(set, address) == address;
}

/* True if it was not there. */
static inline bool address_set_add(struct address_set *set, uintptr_t address) {
    _Atomic uintptr_t *slot = address_set_slot(set, address);
    bool is_new = *slot != address;
    if (is_new)
        *slot = address;
    return is_new;
}

#endif
