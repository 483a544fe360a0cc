/* Looks libraries up in the bytes of /etc/ld.so.cache, which ldconfig writes. */
#ifndef TOOLS_CLI_DOCTOR_LOADER_LOADER_CACHE_H
#define TOOLS_CLI_DOCTOR_LOADER_LOADER_CACHE_H

#include "util/span.h"

struct loader_cache {
    struct cursor entries;
    uint32_t left;
};

struct loader_cache loader_cache_of(struct span bytes);

/* The next path for that name, in the loader's order and for any machine, or null. */
const char *loader_cache_next(struct loader_cache *cache, const char *name);

#endif
