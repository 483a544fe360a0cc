/* Opens a vendor's library and finds its entry points. */
#include "backend/vendor_library.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

enum start_outcome vendor_open(const char *const *sonames, size_t count, void **library,
                               struct text *why) {
    *library = NULL;
    for (size_t i = 0; i < count && count > 1 && !*library; i++)
        *library = dlopen(sonames[i], RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    for (size_t i = 0; i < count && !*library; i++) {
        *library = dlopen(sonames[i], RTLD_NOW | RTLD_LOCAL);
        const char *error = *library ? NULL : dlerror();
        struct span rest = span_of_string(error ? error : sonames[i]);
        /* If the file was found, the loader's message starts with its path or with a dependency's
         * name. */
        if (!span_is(span_cut(&rest, ':'), sonames[i])) {
            text_add(why, "%s", error);
            return START_FAILED;
        }
    }
    for (size_t i = 0; i < count && !*library; i++)
        text_add(why, "%s%s", i ? " or " : "the dynamic loader finds no ", sonames[i]);
    return *library ? START_OK : START_ABSENT;
}

bool vendor_device_is_forbidden(const char *path, struct text *why) {
    bool is_forbidden = access(path, R_OK | W_OK) != 0 && errno == EACCES;
    if (is_forbidden)
        text_add(why, ", since this user may not open %s. Join the group that owns it", path);
    return is_forbidden;
}

void vendor_publish(struct publication *publication, void *table, const void *found, size_t size) {
    dlerror(); /* clear the error of a missing optional symbol */
    if (!atomic_exchange(&publication->claimed, true)) {
        memcpy(table, found, size);
        publication->stored = true;
    }
    while (!publication->stored)
        sched_yield();
}
