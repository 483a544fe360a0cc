/* Demangles a name for a message, if the system has a C++ library. */
#include "registration/symbol_name.h"

#include "backend/vendor_library.h"

#include <stdlib.h>

enum {
    MAX_MANGLED_SIZE = 1024,
    MAX_GROWTH = 20,
    GROWTH_OF_PACK = 6
};

typedef char *cxa_demangle_fn(const char *mangled, char *buffer, size_t *size, int *status);

/* A name may refer to its own parts, as in S0_ and T_, and expand packs, with Dp and sp. Each
 * multiplies its length, and __cxa_demangle cannot be stopped. */
static bool is_quick_to_demangle(const char *name) {
    unsigned growth = 0;
    if (strlen(name) > MAX_MANGLED_SIZE)
        return false;
    for (const char *at = name; *at; at++) {
        if (*at == 'S' || *at == 'T')
            growth += at[1 + strspn(at + 1, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '_';
        if ((*at == 'D' || *at == 's') && at[1] == 'p')
            growth += GROWTH_OF_PACK;
    }
    return growth <= MAX_GROWTH;
}

static cxa_demangle_fn *find_demangler(void) {
    static const char *const sonames[] = {"libstdc++.so.6", "libc++abi.so.1"};
    void *library = NULL;
    struct text ignored;
    text_clear(&ignored);
    void *found = vendor_open(sonames, COUNT_OF(sonames), &library, &ignored) == START_OK
                      ? dlsym(library, "__cxa_demangle")
                      : NULL;
    dlerror();
    return __extension__(cxa_demangle_fn *) found;
}

void symbol_name_add(const char *mangled, struct text *out) {
    cxa_demangle_fn *demangler =
        after_prefix(mangled, "_Z") && is_quick_to_demangle(mangled) ? find_demangler() : NULL;
    char *name = demangler ? demangler(mangled, NULL, NULL, &(int){0}) : NULL;
    text_add(out, "%.*s", MAX_MANGLED_SIZE, name ? name : mangled);
    free(name);
}
