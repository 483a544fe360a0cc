/* Keeps a record for each path. */
#include "fatbin/inspect/search/path_map.h"

#include <search.h>
#include <stdlib.h>

bool plain_path_add(struct plain_path *path, const char *name) {
    for (struct span rest = span_of_string(name); rest.size;) {
        struct span component = span_cut(&rest, '/');
        if (span_is(component, "..")) {
            const char *slash = memrchr(path->chars, '/', path->length);
            path->length = slash ? (size_t)(slash - path->chars) : 0;
        } else if (component.size && !span_is(component, ".")) {
            if (path->length + (path->length > 0) + component.size >= sizeof path->chars)
                return false;
            if (path->length)
                path->chars[path->length++] = '/';
            memcpy(path->chars + path->length, component.data, component.size);
            path->length += component.size;
        }
    }
    path->chars[path->length] = '\0';
    return true;
}

static int compare_keys(const void *left, const void *right) {
    return span_compare(((const struct path_key *)left)->path,
                        ((const struct path_key *)right)->path);
}

struct path_key *path_map_find(const struct path_map *map, struct span path) {
    struct path_key *const *found = tfind(&(struct path_key){path}, &map->tree, compare_keys);
    return found ? *found : NULL;
}

struct path_key *path_map_add(struct path_map *map, struct span path, size_t size) {
    struct path_key *key = path_map_find(map, path);
    if (key || !(key = calloc(1, size + path.size + 1)))
        return key;
    key->path = (struct span){memcpy((uint8_t *)key + size, path.data, path.size), path.size};
    if (tsearch(key, &map->tree, compare_keys))
        return key;
    free(key);
    return NULL;
}

void path_map_free(struct path_map *map) {
    tdestroy(map->tree, free);
    map->tree = NULL;
}
