/* Finds the function that a call would have reached without this preload. */
#include "tools/preload/route.h"

#include "tools/preload/next_symbol.h"
#include "tools/preload/redirect.h"
#include "tools/preload/vendor_runtime.h"
#include "util/process/lock.h"

#include <dlfcn.h>
#include <errno.h>

enum {
    MAX_CALLERS = 256 /* calls from further files are looked up each time */
};

/* `function` is stored last and read first, so that reading takes no lock. */
struct shared_route {
    any_function *_Atomic function;
    struct runtime *_Atomic runtime;
};

/* Two files may be linked to different copies of a library, so each has its own routes. */
static struct {
    _Atomic uintptr_t start, end;
} callers[MAX_CALLERS];
static struct shared_route linked[MAX_CALLERS][MAX_SUBSCRIPTIONS],
    fetched[MAX_SUBSCRIPTIONS][FETCH_SLOTS];
HOT_DATA static _Atomic size_t caller_count;

struct definitions {
    const struct api_function *callee;
    struct loaded_object caller;
    bool past_ours;
    any_function
        *in_preload; /* the wrapper of another of fatrt's, which is to get the call first */
    size_t count;
    struct loaded_object first, needed; /* `needed` is the caller, or a library that it names */
};

static bool add_definition(const struct loaded_object *object, void *state) {
    struct definitions *found = state;
    any_function *function = found->past_ours ? object_function(object, found->callee->name) : NULL;
    if (function && object_is_preload(object)) {
        if (found->count == 0 && !found->in_preload)
            found->in_preload = function;
    } else if (function) {
        if (found->count++ == 0)
            found->first = *object;
        if (!found->needed.path && (object->start == found->caller.start ||
                                    object_needs(&found->caller, object_soname(object))))
            found->needed = *object;
    }
    found->past_ours |= object_is_ours(object);
    return false;
}

static const char *major_version(const struct loaded_object *object) {
    const char *suffix = strstr(object_soname(object), ".so");
    return suffix ? suffix : "";
}

/* As the loader does: a global definition wins, unless symbol versions tie the caller to its own
 * major version of cudart. */
static struct loaded_object choose_among(const struct definitions *found) {
    struct loaded_object global;
    void *next = next_global_symbol(found->callee->name);
    if (!next || !object_holding((uintptr_t)next, &global)) {
        dlerror();
        return found->needed.path ? found->needed : found->first;
    }
    bool tied = found->needed.path && is_library_of(API_CUDART, &found->needed) &&
                is_library_of(API_CUDART, &global) &&
                strcmp(major_version(&global), major_version(&found->needed)) != 0;
    return tied ? found->needed : global;
}

struct route route_look_up(const struct api_function *callee, const struct loaded_object *caller) {
    struct definitions found = {.callee = callee, .caller = *caller};
    objects_any(add_definition, &found);
    if (found.count == 0)
        return (struct route){0};
    struct loaded_object chosen = found.count == 1 ? found.first : choose_among(&found);
    return (struct route){found.in_preload ? found.in_preload
                                           : object_function(&chosen, callee->name),
                          runtime_behind(callee->api, &chosen)};
}

static ALWAYS_INLINE size_t caller_index(uintptr_t address) {
    size_t count = caller_count;
    for (size_t i = 0; i < count; i++)
        if (address < callers[i].end && address >= callers[i].start)
            return i;
    return MAX_CALLERS;
}

static void store(struct shared_route *shared, struct route route) {
    shared->runtime = route.runtime;
    shared->function = route.function;
}

static struct route load(const struct shared_route *shared) {
    any_function *function = shared->function;
    return (struct route){function, shared->runtime};
}

/* Code that a JIT made is in no file, so its page takes the place of one. */
static struct route learn(size_t index, uintptr_t address) {
    int saved_errno = errno;
    struct loaded_object caller;
    if (!object_holding(address, &caller))
        caller = (struct loaded_object){
            .path = "", .start = address & ~(uintptr_t)0xfff, .end = (address | 0xfff) + 1};
    struct route route = route_look_up(&subscriptions[index].function, &caller);
    state_lock();
    size_t file = caller_index(address);
    if (file == MAX_CALLERS && caller_count < MAX_CALLERS) {
        file = caller_count;
        for (size_t i = 0; i < MAX_SUBSCRIPTIONS; i++)
            linked[file][i].function = NULL;
        callers[file].start = caller.start;
        callers[file].end = caller.end;
        caller_count++;
    }
    if (file < MAX_CALLERS)
        store(&linked[file][index], route);
    state_unlock();
    errno = saved_errno;
    return route;
}

HOT_CODE struct route route_find(size_t index, int slot, const void *caller) {
    pass_on_caller(caller);
    if (slot != LINKED)
        return slot == REDIRECTED ? current_redirect->route : load(&fetched[index][slot]);
    size_t file = caller_index((uintptr_t)caller);
    struct route route = file < MAX_CALLERS ? load(&linked[file][index]) : (struct route){0};
    return route.function ? route : learn(index, (uintptr_t)caller);
}

void *route_fetch(size_t index, void *real) {
    struct loaded_object object;
    if (object_holding((uintptr_t)real, &object) && object_is_ours(&object))
        return real;
    struct route route = {(any_function *)real,
                          runtime_behind(subscriptions[index].function.api, &object)};
    size_t chosen = FETCH_SLOTS;
    state_lock();
    for (size_t slot = 0; slot < FETCH_SLOTS; slot++) {
        struct route held = load(&fetched[index][slot]);
        if (held.function == route.function ||
            (chosen == FETCH_SLOTS && (!held.function || held.runtime->closed)))
            chosen = slot;
    }
    if (chosen < FETCH_SLOTS)
        store(&fetched[index][chosen], route);
    state_unlock();
    if (chosen < FETCH_SLOTS)
        return (void *)subscriptions[index].fetched[chosen];
    struct text calls;
    text_clear(&calls);
    text_add(&calls, "calls to %s through looked-up pointers: two other copies are watched already",
             path_basename(object.path));
    subscriber_note_missed(calls.chars);
    return real;
}

void routes_note_dlclose(void) {
    if (caller_count == 0) /* and so no lock is taken in a process that uses no GPU */
        return;
    state_lock();
    caller_count = 0;
    state_unlock();
}
