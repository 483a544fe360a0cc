/* Opens a vendor's library and finds its entry points. */
#ifndef BACKEND_VENDOR_LIBRARY_H
#define BACKEND_VENDOR_LIBRARY_H

#include "backend/backend.h"

#include <dlfcn.h>
#include <stdatomic.h>

/* Macros for lists of X(symbol, parameters). They declare a struct's fields, fill `found` from
 * `library`, and set `missing` to the name of a symbol that was not found. */
#define VENDOR_POINTER(name, parameters) int(*name) parameters;
#define VENDOR_RESOLVE(name, parameters)                                                           \
    found.name = __extension__(int(*) parameters) dlsym(library, #name);
#define VENDOR_REQUIRE(name, parameters) missing = found.name ? missing : #name;

/* Opens the first of the sonames that is already loaded, else the first that is installed. It is
 * never closed: its threads and exit handlers outlive us. */
enum start_outcome vendor_open(const char *const *sonames, size_t count, void **library,
                               struct text *why);

/* Whether the kernel driver's device file exists but this user may not open it. If so, it adds that
 * to `why`. */
bool vendor_device_is_forbidden(const char *path, struct text *why);

/* Starts zeroed. */
struct publication {
    atomic_bool claimed, stored;
};

/* Copies `found` to `table` once. Threads that race to start a driver find the same addresses, so
 * one copies and the others wait for that copy, which cannot block. */
void vendor_publish(struct publication *publication, void *table, const void *found, size_t size);

#endif
