/* Opening a vendor's library, and finding its entry points. */
#include "backend/vendor_library.h"

#include <sched.h>

enum start_outcome vendor_open(const char *const *sonames, size_t count, void **library,
                               struct text *why) {
    *library = NULL;
    for (size_t i = 0; i < count && count > 1 && !*library; i++)
        *library = dlopen(sonames[i], RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    for (size_t i = 0; i < count && !*library; i++) {
        *library = dlopen(sonames[i], RTLD_NOW | RTLD_LOCAL);
        const char *error = *library ? NULL : dlerror();
        struct span rest = span_of_string(error ? error : sonames[i]);
        /* The loader's message starts with a path, or with a dependency, if it found the file. */
        if (!span_is(span_cut(&rest, ':'), sonames[i])) {
            text_add(why, "%s", error);
            return START_FAILED;
        }
    }
    for (size_t i = 0; i < count && !*library; i++)
        text_add(why, "%s%s", i ? " or " : "the dynamic loader finds no ", sonames[i]);
    return *library ? START_OK : START_ABSENT;
}

void vendor_publish(struct publication *publication, void *table, const void *found, size_t size) {
    dlerror(); /* an optional symbol's absence is not the program's error */
    if (!atomic_exchange(&publication->claimed, true)) {
        memcpy(table, found, size);
        publication->stored = true;
    }
    while (!publication->stored)
        sched_yield();
}
