/* Looks libraries up in the bytes of /etc/ld.so.cache. A container may have the cache and lack
 * ldconfig. */
#include "tools/cli/doctor/loader/loader_cache.h"

/* Before glibc 2.32, a table of an older format comes first. The offsets of the strings count from
 * this magic. */
#define MAGIC "glibc-ld.so.cache1.1"

enum {
    HEADER_SIZE = 48,
    ENTRY_SIZE = 24
};

struct loader_cache loader_cache_of(struct span bytes) {
    const uint8_t *magic = span_find(bytes, MAGIC);
    struct span table = span_from(bytes, magic ? (size_t)(magic - bytes.data) : bytes.size);
    struct cursor count = cursor_at(table, strlen(MAGIC));
    return (struct loader_cache){cursor_at(table, HEADER_SIZE), cursor_u32(&count)};
}

const char *loader_cache_next(struct loader_cache *cache, const char *name) {
    struct span table = cache->entries.bytes;
    while (cache->left && cursor_more(&cache->entries)) {
        cache->left--;
        struct span entry = cursor_take(&cache->entries, ENTRY_SIZE);
        struct cursor fields = cursor_at(entry, sizeof(uint32_t)); /* after its flags */
        const char *key = span_string(table, cursor_u32(&fields));
        const char *path = span_string(table, cursor_u32(&fields));
        if (key && path && !fields.overrun && strcmp(key, name) == 0)
            return path;
    }
    return NULL;
}
