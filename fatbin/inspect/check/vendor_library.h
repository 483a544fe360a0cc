/* Recognizes the libraries of NVIDIA and AMD by their names. */
#ifndef FATBIN_INSPECT_CHECK_VENDOR_LIBRARY_H
#define FATBIN_INSPECT_CHECK_VENDOR_LIBRARY_H

#include <stdbool.h>

/* These take a soname or a file's name, and set `out_of_memory` if they cannot tell. */

/* Whether the library holds different kernels for different GPUs. */
bool library_picks_its_kernels(const char *name, bool *out_of_memory);

/* Whether it is NVIDIA's. `path` also counts, if it leads into one of NVIDIA's Python packages. */
bool library_is_nvidia_s(const char *name, const char *path, bool *out_of_memory);

#endif
