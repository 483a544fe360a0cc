/* Keeps a record for each path. */
#ifndef FATBIN_INSPECT_SEARCH_PATH_MAP_H
#define FATBIN_INSPECT_SEARCH_PATH_MAP_H

#include "util/span.h"

#include <limits.h>

/* It has no empty, "." or ".." component, so a file has one such path. The root's is "". */
struct plain_path {
    char chars[PATH_MAX];
    size_t length;
};

/* Goes on from `path` by `name`, and never above the root. False if the result is too long. */
bool plain_path_add(struct plain_path *path, const char *name);

static inline struct span plain_path_span(const struct plain_path *path) {
    return (struct span){(const uint8_t *)path->chars, path->length};
}

/* A record starts with this. The map owns the text, which ends with a NUL. */
struct path_key {
    struct span path;
};

/* Starts zeroed. */
struct path_map {
    void *tree;
};

/* Null if there is none. */
struct path_key *path_map_find(const struct path_map *map, struct span path);
/* Finds the record, or adds a zeroed one of that size. Null if memory runs out. */
struct path_key *path_map_add(struct path_map *map, struct span path, size_t size);
void path_map_free(struct path_map *map);

#endif
