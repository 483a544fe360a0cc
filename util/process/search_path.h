/* Reads a list of directories as the dynamic loader does: an RPATH, a RUNPATH or
 * LD_LIBRARY_PATH. */
#ifndef UTIL_PROCESS_SEARCH_PATH_H
#define UTIL_PROCESS_SEARCH_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

/* The directory below /usr/lib in which Debian keeps this machine's libraries. */
#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif

struct search_path {
    const char *rest;  /* the entries that are left, or null */
    const char *owner; /* the file whose directory $ORIGIN stands for */
};

/* A null or empty list has no entries, while an empty entry is the current directory. */
static inline struct search_path search_path_of(const char *list, const char *owner) {
    return (struct search_path){list && list[0] ? list : NULL, owner};
}

/* Gives the path that the file `name` would have in the next directory. False after the last. */
bool search_path_next(struct search_path *list, const char *name, char path[PATH_MAX]);

#endif
