/* Demangles a C++ name in bounded time and memory. */
#ifndef TOOLS_DEMANGLE_DEMANGLE_H
#define TOOLS_DEMANGLE_DEMANGLE_H

#include <stddef.h>

enum demangled {
    DEMANGLED_NOT, /* it is no mangled name, or it takes too long */
    DEMANGLED_WHOLE,
    DEMANGLED_START /* the rest does not fit */
};

enum {
    MAX_MANGLED_SIZE = 4096
};

typedef enum demangled demangle_fn(const char *mangled, char *out, size_t size);

/* Writes a string of up to `size` bytes, with its NUL, to `out`. It allocates nothing. It takes a
 * lock, so it is not for signal handlers. */
enum demangled demangle(const char *mangled, char *out, size_t size);

/* A demangler passes its output to `put`, and returns 0 on success. It must keep all its state on
 * the stack, so that it can be left at any point. */
typedef void demangled_part_fn(const char *chars, size_t length, void *user);
typedef int demangler_fn(const char *mangled, demangled_part_fn *put, void *user);

/* As demangle, with another demangler than that of libsupc++. */
enum demangled demangle_with(demangler_fn *demangler, const char *mangled, char *out, size_t size);

#endif
