/* Gets control when files have been loaded and relocated, before any of their constructors runs.
 * The _init of each file that a compiler driver has linked calls __gmon_start__ if that is defined.
 */
#include "tools/preload/next_symbol.h"
#include "tools/preload/other_preloads.h"
#include "tools/preload/subscriber.h"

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
static void announce_new_files(uintptr_t caller) {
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
        subscriber_note_arrivals(arrivals);
    }
    free(gathering.objects);
}

struct search {
    bool past_ours;
    any_function *next;
};

static bool take_next_hook(const struct loaded_object *object, void *state) {
    struct search *search = state;
    if (search->past_ours && object_is_preload(object))
        search->next = object_function(object, "__gmon_start__");
    search->past_ours |= object_is_ours(object);
    return search->next;
}

EXPORTED void __gmon_start__(void);

BEFORE_SANITIZERS void __gmon_start__(void) {
#ifdef __SANITIZE_ADDRESS__ /* the libraries that AddressSanitizer needs get here first */
    extern void __asan_init(void);
    __asan_init();
#endif
    int saved_errno = errno;
    struct search search = {0};
    const void *caller = original_caller(__builtin_return_address(0));
    announce_new_files((uintptr_t)caller);
    if (!preload_is_alone && objects_any(take_next_hook, &search)) {
        pass_on_caller(caller);
        search.next();
        pass_on_caller(NULL); /* for the _init of a preload, and so that this is no tail call */
    }
    errno = saved_errno;
}
