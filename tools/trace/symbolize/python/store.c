/* A hash set that only grows, in one mapping whose pages are touched as they are needed. */
#include "tools/trace/symbolize/python/store.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum {
    BUCKET_BITS = 16
};

struct entry {
    const struct entry *next;
    size_t size;
    unsigned char bytes[];
};

struct store {
    _Atomic(const struct entry *) buckets[1 << BUCKET_BITS];
    _Atomic size_t used;
    unsigned char entries[];
};

static struct store *the_store(void) {
    static _Atomic(struct store *) published;
    struct store *store = published;
    if (store)
        return store;
    int saved_errno = errno;
    struct store *fresh = mmap(NULL, PYTHON_STORE_CAPACITY, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fresh != MAP_FAILED && !atomic_compare_exchange_strong(&published, &store, fresh))
        munmap(fresh, PYTHON_STORE_CAPACITY);
    errno = saved_errno;
    return published;
}

/* No multiplication waits for the one before it, since a whole stack is hashed at every launch. */
static size_t bucket_of(const unsigned char *bytes, size_t size) {
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = size;
    size_t at = 0;
    for (uint64_t word = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = (hash << 7 | hash >> 57) + word * odd;
    }
    for (; at < size; at++)
        hash = hash * 257 + bytes[at];
    return (hash ^ hash >> 32) * odd >> (64 - BUCKET_BITS);
}

static struct entry *new_entry(struct store *store, const void *bytes, size_t size) {
    size_t room = (sizeof(struct entry) + size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
    size_t used = store->used;
    do {
        if (room > PYTHON_STORE_CAPACITY - sizeof *store - used)
            return NULL;
    } while (!atomic_compare_exchange_weak(&store->used, &used, used + room));
    struct entry *entry = (struct entry *)(store->entries + used);
    entry->size = size;
    memcpy(entry->bytes, bytes, size);
    return entry;
}

const void *python_store_intern(const void *bytes, size_t size) {
    struct store *store = the_store();
    if (!store)
        return NULL;
    _Atomic(const struct entry *) *bucket = &store->buckets[bucket_of(bytes, size)];
    const struct entry *first = *bucket;
    struct entry *fresh = NULL;
    do {
        for (const struct entry *entry = first; entry; entry = entry->next)
            if (entry->size == size && memcmp(entry->bytes, bytes, size) == 0)
                return entry->bytes;
        if (!fresh && !(fresh = new_entry(store, bytes, size)))
            return NULL;
        fresh->next = first;
    } while (!atomic_compare_exchange_strong(bucket, &first, fresh));
    return fresh->bytes;
}
