/* Puts our hooks among the pointers that dlsym and cuGetProcAddress hand out. */
#include "tools/trace/intercept/resolver.h"

#include "tools/trace/intercept/libc.h"
#include "tools/trace/intercept/route.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/state/vendor_runtime.h"

#include <dlfcn.h>
#include <errno.h>

enum {
    LEGACY_STREAM = 1,
    PER_THREAD_STREAM = 2,
    FIRST_WITH_PER_THREAD_STREAM = 7000
};

/* The first version has no last parameter, and ignores the argument. */
typedef int get_proc_address_fn(const char *name, void **function, int version, uint64_t flags,
                                int *status);

static atomic_bool used;

static bool is_ours(const void *address) {
    struct loaded_object object;
    return address && object_holding((uintptr_t)address, &object) && object_is_ours(&object);
}

bool resolver_was_used(void) {
    return used;
}

bool resolver_may_be_static_cudart(const struct traced_call *call) {
    struct loaded_object caller;
    return used && call->fetched && object_holding((uintptr_t)call->caller, &caller) &&
           !is_vendor_file(caller.path);
}

/* "cuMemFree_v2" is a version of "cuMemFree". */
static bool is_version_of(const struct hook *hook, const char *name) {
    size_t length = strcspn(hook->name, "_");
    return hook->layer == LAYER_DRIVER && strncmp(hook->name, name, length) == 0 && !name[length];
}

/* A later driver may give a name a new signature, so the driver is asked which of its functions
 * the hook was written for. */
static bool stands_for(const struct traced_call *call, const struct hook *hook, const char *name,
                       const void *function) {
    bool per_thread = strstr(hook->name, "_pt");
    int version = per_thread && hook->since < FIRST_WITH_PER_THREAD_STREAM
                      ? FIRST_WITH_PER_THREAD_STREAM
                      : hook->since;
    void *known = NULL;
    int status = 0;
    ((get_proc_address_fn *)call->route.function)(
        name, &known, version, per_thread ? PER_THREAD_STREAM : LEGACY_STREAM, &status);
    return known == function ||
           (void *)object_function(&call->route.runtime->object, hook->name) == function;
}

static void note_first_question(const struct traced_call *call) {
    static PER_THREAD uintptr_t last_start, last_end;
    struct loaded_object asker;
    uintptr_t caller = (uintptr_t)call->caller;
    used = true;
    if ((caller >= last_start && caller < last_end) || !object_holding(caller, &asker))
        return;
    last_start = asker.start;
    last_end = asker.end;
    if (!is_vendor_file(asker.path) && !object_is_ours(&asker))
        summary_add_blind_spot(
            "if %s has a static cudart, as it seems to: its registration, and any call after its "
            "shutdown at exit. Link with -cudart shared to see those",
            path_basename(asker.path));
}

void resolver_substitute(const struct traced_call *call, const char *name, int version,
                         void **function) {
    int saved_errno = errno;
    int newest = 0;
    size_t index = 0;
    note_first_question(call);
    for (; *function && index < hook_count; index++) {
        const struct hook *hook = &hooks[index].hook;
        if (!is_version_of(hook, name))
            continue;
        if (stands_for(call, hook, name, *function))
            break;
        newest = hook->since > newest ? hook->since : newest;
    }
    if (*function && index < hook_count)
        *function = route_fetch(index, *function);
    else if (newest && version > newest && !is_ours(*function))
        summary_add_blind_spot("%s in its form of CUDA %d.%d, which this fatrt does not know", name,
                               version / 1000, version % 1000 / 10);
    errno = saved_errno;
}

size_t resolver_find_hook(const char *symbol) {
    size_t index = 0;
    while (index < hook_count && strcmp(hooks[index].hook.name, symbol) != 0)
        index++;
    return index;
}

/* For RTLD_DEFAULT, the loader goes on to the libraries that were opened with the caller. */
static void *find_beside(const void *caller, const char *symbol) {
    struct loaded_object object;
    void *library = object_holding((uintptr_t)caller, &object)
                        ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    void *found = library ? libc_dlsym(library, symbol) : NULL;
    if (library)
        libc_dlclose(library);
    return is_ours(found) ? NULL : found;
}

/* Our export must not make a program think that the vendor's library is there. The last search is
 * made again so that dlerror tells of its failure. */
void *resolver_dlsym(void *handle, const char *symbol) {
    void *found = libc_dlsym(handle, symbol);
    if (is_ours(found)) {
        found = libc_dlsym(RTLD_NEXT, symbol);
        if (!found && handle == RTLD_DEFAULT)
            found = find_beside(__builtin_return_address(0), symbol);
        if (!found)
            found = libc_dlsym(RTLD_NEXT, symbol);
    }
    int saved_errno = errno;
    found = found ? route_fetch(resolver_find_hook(symbol), found) : NULL;
    errno = saved_errno;
    return found;
}
