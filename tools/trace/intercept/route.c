/* Finds the function that a call would have reached without us. */
#include "tools/trace/intercept/route.h"

#include "tools/trace/intercept/libc.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/state/vendor_runtime.h"
#include "util/process/lock.h"

#include <dlfcn.h>
#include <errno.h>

enum {
    MAX_CALLERS = 256 /* calls from further files are looked up each time */
};

/* `function` is stored last and read first, so that reading takes no lock. */
struct shared_route {
    void (*_Atomic function)(void);
    struct runtime *_Atomic runtime;
};

/* Two files may be linked to different copies of a library, so each has its own routes. */
static struct {
    _Atomic uintptr_t start, end;
} callers[MAX_CALLERS];
static struct shared_route linked[MAX_CALLERS][MAX_HOOKS], fetched[MAX_HOOKS][FETCH_SLOTS];
static _Atomic size_t caller_count;

struct definitions {
    const struct hook *hook;
    struct loaded_object caller;
    bool past_ours;
    size_t count;
    struct loaded_object first, needed; /* `needed` is the caller, or a library that it names */
};

static bool add_definition(const struct loaded_object *object, void *state) {
    struct definitions *found = state;
    if (found->past_ours && object_function(object, found->hook->name)) {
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
    void *next = libc_dlsym(RTLD_NEXT, found->hook->name);
    if (!next || !object_holding((uintptr_t)next, &global)) {
        dlerror();
        return found->needed.path ? found->needed : found->first;
    }
    bool tied = found->needed.path && is_library_of(LAYER_CUDART, &found->needed) &&
                is_library_of(LAYER_CUDART, &global) &&
                strcmp(major_version(&global), major_version(&found->needed)) != 0;
    return tied ? found->needed : global;
}

static struct route look_up(const struct hook *hook, const struct loaded_object *caller) {
    struct definitions found = {.hook = hook, .caller = *caller};
    objects_any(add_definition, &found);
    if (found.count == 0)
        return (struct route){0};
    struct loaded_object chosen = found.count == 1 ? found.first : choose_among(&found);
    return (struct route){object_function(&chosen, hook->name),
                          runtime_behind(hook->layer, &chosen)};
}

static size_t caller_index(uintptr_t address) {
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
    void (*function)(void) = shared->function;
    return (struct route){function, shared->runtime};
}

/* Code that a JIT made is in no file, so its page stands for one. */
static struct route learn(size_t hook, uintptr_t address) {
    int saved_errno = errno;
    struct loaded_object caller;
    if (!object_holding(address, &caller))
        caller = (struct loaded_object){
            .path = "", .start = address & ~(uintptr_t)0xfff, .end = (address | 0xfff) + 1};
    struct route route = look_up(&hooks[hook].hook, &caller);
    state_lock();
    size_t index = caller_index(address);
    if (index == MAX_CALLERS && caller_count < MAX_CALLERS) {
        index = caller_count;
        for (size_t i = 0; i < MAX_HOOKS; i++)
            linked[index][i].function = NULL;
        callers[index].start = caller.start;
        callers[index].end = caller.end;
        caller_count++;
    }
    if (index < MAX_CALLERS)
        store(&linked[index][hook], route);
    state_unlock();
    errno = saved_errno;
    return route;
}

void route_call(struct traced_call *call, size_t hook, int slot, const void *caller) {
    call->hook = &hooks[hook].hook;
    call->caller = caller;
    call->fetched = slot != LINKED;
    if (call->fetched) {
        call->route = load(&fetched[hook][slot]);
        return;
    }
    size_t index = caller_index((uintptr_t)caller);
    call->route = index < MAX_CALLERS ? load(&linked[index][hook]) : (struct route){0};
    if (!call->route.function)
        call->route = learn(hook, (uintptr_t)caller);
}

void *route_fetch(size_t hook, void *real) {
    struct loaded_object object;
    if (object_holding((uintptr_t)real, &object) && object_is_ours(&object))
        return real;
    struct route route = {(void (*)(void))real, runtime_behind(hooks[hook].hook.layer, &object)};
    size_t chosen = FETCH_SLOTS;
    state_lock();
    for (size_t slot = 0; slot < FETCH_SLOTS; slot++) {
        struct route held = load(&fetched[hook][slot]);
        if (held.function == route.function ||
            (chosen == FETCH_SLOTS && (!held.function || held.runtime->closed)))
            chosen = slot;
    }
    if (chosen < FETCH_SLOTS)
        store(&fetched[hook][chosen], route);
    state_unlock();
    if (chosen < FETCH_SLOTS)
        return (void *)hooks[hook].fetched[chosen];
    summary_add_blind_spot(
        "calls to %s through looked-up pointers: two other copies are watched already",
        path_basename(object.path));
    return real;
}

void routes_note_dlclose(void) {
    if (caller_count == 0) /* and so no lock is taken in a process that uses no GPU */
        return;
    state_lock();
    caller_count = 0;
    state_unlock();
}
