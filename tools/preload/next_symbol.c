/* Finds the definition that a symbol would have without this preload. */
#include "tools/preload/next_symbol.h"

#include "tools/preload/other_preloads.h"
#include "util/span.h"

#include <dlfcn.h>

BEFORE_SANITIZERS dlsym_fn *next_dlsym(void) {
    static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
    static dlsym_fn *next;
    dlsym_fn *found = __atomic_load_n(&next, __ATOMIC_RELAXED);
    for (size_t i = 0; !found && i < COUNT_OF(versions); i++) {
        dlsym_fn *glibc = (dlsym_fn *)dlvsym(RTLD_NEXT, "dlsym", versions[i]);
        found = glibc ? (dlsym_fn *)glibc(RTLD_NEXT, "dlsym") : NULL;
        __atomic_store_n(&next, found, __ATOMIC_RELAXED);
    }
    return found;
}

/* Not a tail call: RTLD_NEXT is to count from this library. */
void *libc_dlsym(void *handle, const char *symbol) {
    void *volatile found = next_dlsym()(handle, symbol);
    return found;
}

struct search {
    const char *name;
    bool past_ours;
    any_function *earlier, *next;
};

static bool take_definition(const struct loaded_object *object, void *state) {
    struct search *search = state;
    if (object_is_ours(object))
        search->past_ours = true;
    else if (search->past_ours)
        search->next = object_function(object, search->name);
    else if (is_system_file(object->path) && !search->earlier)
        search->earlier = object_function(object, search->name);
    return search->next;
}

/* libc comes earlier if the preload was linked or opened, and not preloaded. */
any_function *next_libc_function(const char *name, any_function *_Atomic *cache) {
    struct search search = {.name = name};
    if (!*cache)
        *cache = objects_any(take_definition, &search) ? search.next : search.earlier;
    return *cache;
}

int libc_dlclose(void *handle) {
    static any_function *_Atomic cache;
    return ((__typeof__(&dlclose))next_libc_function("dlclose", &cache))(handle);
}

void *next_global_symbol(const char *name) {
    struct loaded_object object;
    void *found = libc_dlsym(RTLD_NEXT, name);
    if (!is_in_other_preload((uintptr_t)found) || !object_holding((uintptr_t)found, &object))
        return found;
    return ((__typeof__(&next_global_symbol))object_function(&object, PRELOAD_MARKER))(name);
}

EXPORTED void *next_global_symbol_for_others(const char *name) __asm__(PRELOAD_MARKER);

void *next_global_symbol_for_others(const char *name) {
    return next_global_symbol(name);
}

static void *open_file_holding(const void *address) {
    struct loaded_object object;
    return object_holding((uintptr_t)address, &object)
               ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD)
               : NULL;
}

void *symbol_in_scope_of(const void *caller, const char *name) {
    void *library = open_file_holding(caller);
    void *found = library ? libc_dlsym(library, name) : NULL;
    pass_on_caller(caller);
    if (library)
        libc_dlclose(library);
    return is_in_this_preload((uintptr_t)found) ? NULL : found;
}

void keep_loaded(const void *address) {
    open_file_holding(address);
}

/* The loader itself keeps a file in which RTLD_NEXT has found a symbol. */
void *next_symbol(const char *name, const void *caller) {
    void *found = next_global_symbol(name);
    if (!found && caller && (found = symbol_in_scope_of(caller, name)))
        keep_loaded(found);
    return found;
}
