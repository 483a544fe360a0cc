/* Finds the functions that this library stands in front of. */
#ifndef TOOLS_REPL_NEXT_H
#define TOOLS_REPL_NEXT_H

#include "util/attributes.h"

/* The definition that the library holding `code` would get without us, or null. That library may
 * have been opened with RTLD_LOCAL, as a notebook's interpreter is. `code` may be null. */
void *next_symbol(const char *name, const void *code);

/* The same in cudart, which is kept in `cache`. */
void *next_in_cudart(const char *name, void *_Atomic *cache);

/* A typed pointer to cudart's own function, or null. */
#define CUDART(function)                                                                           \
    __extension__({                                                                                \
        static void *_Atomic cache;                                                                \
        (__typeof__(&function))next_in_cudart(#function, &cache);                                  \
    })

#endif
