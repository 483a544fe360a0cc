/* Demangles a C++ name in bounded time and memory. */
#ifndef TOOLS_DEMANGLE_DEMANGLE_H
#define TOOLS_DEMANGLE_DEMANGLE_H

#include <stddef.h>

enum demangled {
    DEMANGLED_NOT, /* it is no mangled name, or it takes too long */
    DEMANGLED_WHOLE,
    DEMANGLED_START /* the rest does not fit */
};

/* Writes a string of up to `size` bytes, with its NUL, to `out`. It allocates nothing. It takes a
 * lock, so it is not for signal handlers. */
enum demangled demangle(const char *mangled, char *out, size_t size);

#endif
