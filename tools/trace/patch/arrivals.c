/* Gets control when files have been loaded and relocated, before any of their constructors runs.
 * The _init of each file that a compiler driver has linked calls __gmon_start__ if that is defined.
 */
#include "tools/trace/hangs/watchdog.h"
#include "tools/trace/patch/imports.h"
#include "tools/trace/patch/static_cudart.h"

#include <errno.h>
#include <stdlib.h>

struct census {
    unsigned long long loads; /* since the process began */
    size_t count;
};

static _Atomic unsigned long long known_loads;

static int count_object(struct dl_phdr_info *info, size_t size, void *data) {
    struct census *census = data;
    (void)size;
    census->loads = info->dlpi_adds;
    census->count++;
    return census->loads == known_loads;
}

struct gathering {
    struct loaded_object *objects;
    size_t to_skip, count, capacity;
};

static bool gather(const struct loaded_object *object, void *state) {
    struct gathering *gathering = state;
    if (gathering->to_skip)
        gathering->to_skip--;
    else
        gathering->objects[gathering->count++] = *object;
    return gathering->count == gathering->capacity;
}

static bool holds(struct arrivals arrivals, uintptr_t address) {
    for (size_t i = 0; i < arrivals.count; i++)
        if (address >= arrivals.objects[i].start && address < arrivals.objects[i].end)
            return true;
    return false;
}

/* The loader appends to its list, so the new files are the last. A few old ones may be among them,
 * if files have come and gone since. If the caller is not, another thread is loading them. */
static void patch_new_files(uintptr_t caller) {
    struct census census = {0};
    if (dl_iterate_phdr(count_object, &census))
        return;
    size_t count =
        census.loads - known_loads < census.count ? census.loads - known_loads : census.count;
    struct gathering gathering = {calloc(count, sizeof *gathering.objects), census.count - count, 0,
                                  count};
    if (gathering.objects)
        objects_any(gather, &gathering);
    struct arrivals arrivals = {gathering.objects, gathering.count, known_loads == 0};
    if (holds(arrivals, caller)) {
        known_loads = census.loads;
        watchdog_note_loader_call();
        for (size_t i = 0; i < arrivals.count; i++) {
            const struct loaded_object *object = &arrivals.objects[i];
            if (is_system_file(object->path) || is_vendor_file(object->path) ||
                object_is_preload(object))
                continue;
            imports_patch(object, arrivals);
            static_cudart_patch(object);
        }
    }
    free(gathering.objects);
}

EXPORTED void __gmon_start__(void);

void __gmon_start__(void) {
    int saved_errno = errno;
    patch_new_files((uintptr_t)__builtin_return_address(0));
    errno = saved_errno;
}
