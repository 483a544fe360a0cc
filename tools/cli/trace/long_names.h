/* Demangles names of more than 1,024 bytes too, as PyTorch's kernels have. */
#ifndef TOOLS_CLI_TRACE_LONG_NAMES_H
#define TOOLS_CLI_TRACE_LONG_NAMES_H

#include "tools/demangle/demangle.h"

/* As demangle, for a name of less than MAX_MANGLED_SIZE bytes. */
enum demangled demangle_long(const char *mangled, char *out, size_t size);

#endif
