/* Finds the definition that a symbol would have without this preload. */
#ifndef TOOLS_PRELOAD_NEXT_SYMBOL_H
#define TOOLS_PRELOAD_NEXT_SYMBOL_H

#include "tools/preload/loaded_objects.h"

/* A sanitizer's runtime calls dlsym before instrumented code or its own string functions work. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread", "undefined")))

typedef void *dlsym_fn(void *handle, const char *symbol);

/* The dlsym of the next preload that has one, or else libc's. */
dlsym_fn *next_dlsym(void);
/* Calls that. RTLD_NEXT counts from this preload. */
void *libc_dlsym(void *handle, const char *symbol);
int libc_dlclose(void *handle);

/* The next definition of one of libc's functions, which is kept in `cache`. It allocates nothing,
 * so an allocator may get here. The first call takes the loader's lock, so make that in a
 * constructor if a signal handler or a forked child may need the function. */
any_function *next_libc_function(const char *name, any_function *_Atomic *cache);

/* The next definition in the global scope that is in none of fatrt's preloads. If there is none,
 * dlerror says so. */
void *next_global_symbol(const char *name);

/* The definition in the file that holds `caller` or in the libraries that it needs, which may have
 * been opened with RTLD_LOCAL. */
void *symbol_in_scope_of(const void *caller, const char *name);

/* The first of those two that exists. `caller` may be null. The file that defines the symbol stays
 * loaded for good, so the address may be kept. */
void *next_symbol(const char *name, const void *caller);

/* Keeps the file that holds the address loaded for good. */
void keep_loaded(const void *address);

#endif
