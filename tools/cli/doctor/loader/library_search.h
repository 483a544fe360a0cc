/* Works out which files glibc's loader would load for a program, and why, without running it. */
#ifndef TOOLS_CLI_DOCTOR_LOADER_LIBRARY_SEARCH_H
#define TOOLS_CLI_DOCTOR_LOADER_LIBRARY_SEARCH_H

#include "tools/cli/doctor/loader/linked_file.h"

/* In the order of the search. */
enum load_reason {
    LOADED_BY_PATH,
    LOADED_BY_PRELOAD,
    LOADED_BY_PRELOAD_FILE,
    LOADED_BY_RPATH,
    LOADED_BY_LIBRARY_PATH,
    LOADED_BY_RUNPATH,
    LOADED_BY_PACKAGE, /* off the search path, in a package that opens it before it is needed */
    LOADED_BY_CACHE,
    LOADED_BY_DEFAULT
};

/* It lasts as long as the process. */
struct library {
    const char *name;                /* that was asked for */
    const char *path;                /* null if it was not found */
    const struct linked_file *file;  /* likewise */
    const struct library *needed_by; /* null for the first of a load order */
    enum load_reason reason;
    const struct library *reason_owner; /* the file that has the RPATH or RUNPATH */
    struct library *next;               /* in a load order, or among copies */
};

/* Or the name that was asked for, if it has none. */
static inline const char *library_soname(const struct library *library) {
    return library->file && library->file->soname ? library->file->soname : library->name;
}

/* Says that a package may open this file by its path, for those that need it by name. */
void library_offer(const char *path);

/* A process that runs `program` and opens `library`, which opens `opened` by its name. Each may be
 * null. */
struct load_request {
    const char *program, *library, *opened;
    bool opens_offers_first; /* so that LD_LIBRARY_PATH does not replace them */
};

/* Its libraries in the loader's order, with the missing ones. */
const struct library *load_order(const struct load_request *request);

/* The library of a load order that a request for that name gets, or null. */
const struct library *load_order_find(const struct library *order, const char *name);

/* Each different file that a request by `requester`, which may be null, could get. It gets the
 * first, unless one is loaded already. */
const struct library *library_copies(const struct library *requester, const char *name);

/* "the RPATH of app", "LD_LIBRARY_PATH" */
void library_describe_reason(const struct library *library, struct text *out);

/* Says how to keep the loader from choosing it. */
void library_describe_removal(const struct library *library, struct text *out);

#endif
