/* A slot of a cache that threads share without a lock. Its last word is a hash of its key and of
 * the other words, so one that is half written, or holds another key, does not match. */
#ifndef TOOLS_TRACE_LAUNCHES_CHECKED_SLOT_H
#define TOOLS_TRACE_LAUNCHES_CHECKED_SLOT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define CHECKED_SLOT(type) _Atomic uint64_t words[sizeof(type) / sizeof(uint64_t) + 1]

static inline uint64_t hash_add(uint64_t hash, uint64_t word) {
    return (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15U;
}

/* `size` is a multiple of a word's. */
static inline bool checked_slot_read(const _Atomic uint64_t *words, uint64_t key, void *value,
                                     size_t size) {
    for (size_t at = 0; at < size; at += sizeof key) {
        uint64_t word = atomic_load_explicit(words++, memory_order_relaxed);
        memcpy((char *)value + at, &word, sizeof word);
        key = hash_add(key, word);
    }
    return *words == key;
}

static inline void checked_slot_write(_Atomic uint64_t *words, uint64_t key, const void *value,
                                      size_t size) {
    for (size_t at = 0; at < size; at += sizeof key) {
        uint64_t word = 0;
        memcpy(&word, (const char *)value + at, sizeof word);
        *words++ = word;
        key = hash_add(key, word);
    }
    *words = key;
}

#endif
