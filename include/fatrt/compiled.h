/* Records the modules that nvcc or clang registers with the program's own cudart or HIP runtime.
 * The hooks that `fatrt cc` links make these calls, and so may a driver or a JIT with hooks of its
 * own. Such a module shows in the log and in fatrt_module_list, and can own callbacks. The vendor's
 * runtime loads it, so new work on it gives FATRT_ERROR_UNSUPPORTED. No call here calls a driver.
 */
#ifndef FATRT_COMPILED_H
#define FATRT_COMPILED_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What __cudaRegisterFatBinary or __hipRegisterFatBinary returned. */
typedef void **fatrt_vendor_handle;

typedef struct fatrt_compiled {
    size_t struct_size;
    const char *name; /* copied */
    fatrt_vendor_handle handle;
    const void *wrapper;                            /* the argument of that call */
    void (*unregister)(fatrt_vendor_handle handle); /* the vendor's function */
} fatrt_compiled;

/* Adds the module to the registry, unless its handle is there already. */
FATRT_API fatrt_status fatrt_compiled_register(const fatrt_compiled *compiled);

/* `name` is not copied, and must last as long as the module. FATRT_ERROR_NOT_FOUND if the handle is
 * not registered. */
FATRT_API fatrt_status fatrt_compiled_add_kernel(fatrt_vendor_handle handle, const char *name);
FATRT_API fatrt_status fatrt_compiled_add_variable(fatrt_vendor_handle handle, const char *name);

enum {
    /* The .fini_array of the module's object has run. dlclose runs it before the atexit handlers,
     * and exit after them. */
    FATRT_COMPILED_AFTER_FINI = 1 << 0
};

/* Runs the module's hooks, removes it, and calls its `unregister`. In a child forked since it was
 * registered, it does nothing unless dlclose is about to unmap the module. FATRT_ERROR_NOT_FOUND if
 * the handle is not registered, FATRT_ERROR_UNSUPPORTED for an unknown flag, and FATRT_ERROR_BUSY
 * inside a call that uses the module. */
FATRT_API fatrt_status fatrt_compiled_unregister(fatrt_vendor_handle handle, uint32_t flags);

#ifdef __cplusplus
}
#endif
#endif
