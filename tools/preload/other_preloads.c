/* Finds the other preloads of fatrt's in the process. */
#include "tools/preload/other_preloads.h"

enum {
    MAX_PRELOADS = 8
};

HOT_DATA atomic_bool preload_is_alone;
PER_THREAD const void *fatrt_private_caller;

/* Preloads are loaded before any code runs and are never unloaded, so threads that race to fill
 * this in store the same values. */
static struct {
    _Atomic uintptr_t start, end;
} others[MAX_PRELOADS];
static atomic_bool searched;

bool object_is_preload(const struct loaded_object *object) {
    return object_function(object, PRELOAD_MARKER);
}

bool is_in_this_preload(uintptr_t address) {
    struct loaded_object object;
    return object_holding(address, &object) && object_is_ours(&object);
}

static bool add_if_preload(const struct loaded_object *object, void *state) {
    size_t *count = state;
    if (object_is_preload(object) && !object_is_ours(object)) {
        others[*count].start = object->start;
        others[(*count)++].end = object->end;
    }
    return *count == MAX_PRELOADS;
}

bool is_in_other_preload(uintptr_t address) {
    if (!searched) {
        size_t count = 0;
        objects_any(add_if_preload, &count);
        preload_is_alone = count == 0;
        searched = true;
    }
    for (size_t i = 0; i < MAX_PRELOADS && others[i].end; i++)
        if (address >= others[i].start && address < others[i].end)
            return true;
    return false;
}
