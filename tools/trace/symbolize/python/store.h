/* Interns what has been read from the interpreter. It takes no lock, so it is safe in a signal
 * handler and after a fork. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_STORE_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_STORE_H

#include <stddef.h>

enum {
    PYTHON_STORE_CAPACITY = 32 << 20
};

/* The one copy of these bytes, aligned for a pointer, which is never changed or freed. Null if they
 * are new and there is no room for them. A struct must have no padding that is left unset. */
const void *python_store_intern(const void *bytes, size_t size);

#endif
