/* Loads the listed CUDA kernels into each context, and hands the program what was loaded when it
 * asks. */
#ifndef TOOLS_WARM_CUDA_WARM_H
#define TOOLS_WARM_CUDA_WARM_H

#include "tools/preload/vendor_runtime.h"
#include "tools/warm/loads.h"

enum {
    BINARY_IS_PRESERVED = 1 /* an option of cuLibraryLoadData */
};

/* For a context that the program has retained or made, or with null for the current one. It does
 * nothing if that has all the kernels that can be loaded so far. */
void cuda_warm_context(const struct runtime *driver, cuda_context context);
void cuda_forget_context(cuda_context context);

/* The first warms the contexts that exist with the code of new files. The second follows a dlclose.
 */
void cuda_note_arrivals(struct arrivals arrivals);
void cuda_note_dlclose(void);

/* The library or module that was loaded ahead from that code, or null if the program must load it.
 */
void *cuda_claim(const struct runtime *driver, enum load_kind kind, const void *code);

/* After the program has loaded something itself, from `path` or else from `code`. */
void cuda_note_load(const struct runtime *driver, void *handle, bool is_library,
                    enum load_kind kind, const void *code, const char *path);
void cuda_note_module_of(cuda_module module, cuda_library library);

/* After the program has found a kernel in a library or a module. */
void cuda_note_lookup(const void *handle, const char *kernel);

#endif
