/* Puts our entry points among the pointers that dlsym and cuGetProcAddress hand out. */
#include "tools/preload/resolver.h"

#include "tools/preload/next_symbol.h"
#include "tools/preload/vendor_runtime.h"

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

/* "cuMemFree_v2" is a version of "cuMemFree". */
static bool is_version_of(const struct api_function *wrapped, const char *name) {
    size_t length = strcspn(wrapped->name, "_");
    return wrapped->api == API_DRIVER && strncmp(wrapped->name, name, length) == 0 && !name[length];
}

/* A later driver may give a name a new signature, so the driver is asked which of its functions
 * the wrapper was written for. */
static bool wraps(struct route route, const struct api_function *wrapped, const char *name,
                  const void *function) {
    bool per_thread = strstr(wrapped->name, "_pt");
    int version = per_thread && wrapped->since < FIRST_WITH_PER_THREAD_STREAM
                      ? FIRST_WITH_PER_THREAD_STREAM
                      : wrapped->since;
    void *known = NULL;
    int status = 0;
    ((get_proc_address_fn *)route.function)(
        name, &known, version, per_thread ? PER_THREAD_STREAM : LEGACY_STREAM, &status);
    return known == function ||
           (void *)object_function(&route.runtime->object, wrapped->name) == function;
}

static void note_unknown_version(const char *name, int version) {
    struct text calls;
    text_clear(&calls);
    text_add(&calls, "%s in its form of CUDA %d.%d, which this fatrt does not know", name,
             version / 1000, version % 1000 / 10);
    subscriber_note_missed(calls.chars);
}

void resolver_substitute(struct route route, const char *name, int version, void **function,
                         const void *caller) {
    int saved_errno = errno;
    int newest = 0;
    size_t index = 0;
    for (; *function && index < subscription_count; index++) {
        const struct api_function *wrapped = &subscriptions[index].function;
        if (!is_version_of(wrapped, name))
            continue;
        if (wraps(route, wrapped, name, *function))
            break;
        newest = wrapped->since > newest ? wrapped->since : newest;
    }
    if (*function && index < subscription_count) {
        *function = route_fetch(index, *function);
    } else if (*function) {
        if (newest && version > newest && !is_in_this_preload((uintptr_t)*function))
            note_unknown_version(name, version);
        *function = subscriber_substitute_other(name, version, *function, caller);
    }
    errno = saved_errno;
}

size_t subscription_index(const char *symbol) {
    size_t index = 0;
    while (index < subscription_count && strcmp(subscriptions[index].function.name, symbol) != 0)
        index++;
    return index;
}

/* Our export must not make a program think that the vendor's library is there. For RTLD_DEFAULT the
 * loader goes on to the libraries that were opened with the caller. The last search is made again
 * so that dlerror reports its failure. */
static void *find_behind_export(const void *handle, const char *symbol, const void *caller) {
    if (next_global_symbol(symbol))
        return libc_dlsym(RTLD_NEXT, symbol);
    void *found = handle == RTLD_DEFAULT ? symbol_in_scope_of(caller, symbol) : NULL;
    return found ? found : next_global_symbol(symbol);
}

/* Such a preload comes before us. It has made this call of dlsym, and will look behind its export.
 */
static bool is_export_of_other_preload(const void *found, const char *symbol) {
    struct loaded_object object;
    return is_in_other_preload((uintptr_t)found) && object_holding((uintptr_t)found, &object) &&
           (void *)object_function(&object, symbol) == found;
}

void *resolver_dlsym(void *handle, const char *symbol) {
    void *found = libc_dlsym(handle, symbol);
    if (is_export_of_other_preload(found, symbol))
        return found;
    if (is_in_this_preload((uintptr_t)found))
        found = find_behind_export(handle, symbol, __builtin_return_address(0));
    int saved_errno = errno;
    found = found ? route_fetch(subscription_index(symbol), found) : NULL;
    errno = saved_errno;
    return found;
}

void *resolver_dlsym_other(void *handle, const char *symbol) {
    void *found = libc_dlsym(handle, symbol);
    int saved_errno = errno;
    found =
        found ? subscriber_substitute_other(symbol, 0, found, __builtin_return_address(0)) : NULL;
    errno = saved_errno;
    return found;
}
