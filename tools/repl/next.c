/* Finds the functions that this library stands in front of. */
#include "tools/repl/next.h"

#include "util/text.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>

static bool is_ours(const void *address) {
    static const char here;
    Dl_info ours;
    Dl_info theirs;
    return dladdr(&here, &ours) && dladdr(address, &theirs) && ours.dli_fbase == theirs.dli_fbase;
}

/* The handle stays open, so that the address stays valid. */
static void *symbol_in(const char *path, const char *name) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void *found = library ? dlsym(library, name) : NULL;
    if (library && !found)
        dlclose(library);
    return found && !is_ours(found) ? found : NULL;
}

void *next_symbol(const char *name, const void *code) {
    Dl_info caller;
    void *found = dlsym(RTLD_NEXT, name);
    return found || !code || !dladdr(code, &caller) ? found : symbol_in(caller.dli_fname, name);
}

static int note_cudart(struct dl_phdr_info *info, size_t size, void *path) {
    (void)size;
    if (!after_prefix(path_basename(info->dlpi_name), "libcudart"))
        return 0;
    *(const char **)path = info->dlpi_name;
    return 1;
}

void *next_in_cudart(const char *name, void *_Atomic *cache) {
    const char *path = NULL;
    if (!*cache)
        *cache = dlsym(RTLD_NEXT, name);
    if (!*cache && dl_iterate_phdr(note_cudart, (void *)&path))
        *cache = symbol_in(path, name);
    return *cache;
}
