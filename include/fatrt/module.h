/* Modules: sets of images of the same kernels, embedded in the program or loaded at run time. */
#ifndef FATRT_MODULE_H
#define FATRT_MODULE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The calls that take a module and a context load the module if need be. They can give
 * FATRT_ERROR_INVALID_IMAGE, FATRT_ERROR_NO_IMAGE and FATRT_ERROR_JIT. */

enum {
    FATRT_JIT_DEBUG_INFO = 1 << 0,
    FATRT_JIT_LINE_INFO = 1 << 1,
    FATRT_JIT_VERBOSE = 1 << 2 /* sends the JIT's report to the log, at FATRT_LOG_INFO */
};

typedef enum fatrt_optimization {
    FATRT_OPTIMIZE_DEFAULT = 0,
    FATRT_OPTIMIZE_0 = 1,
    FATRT_OPTIMIZE_1 = 2,
    FATRT_OPTIMIZE_2 = 3,
    FATRT_OPTIMIZE_3 = 4,
    FATRT_OPTIMIZE_4 = 5
} fatrt_optimization;

/* All but the name apply only where the driver compiles PTX. */
typedef struct fatrt_load_options {
    size_t struct_size;
    const char *name; /* for messages; copied. Default: the file's path, or "module" */
    fatrt_optimization optimization;
    uint32_t max_registers; /* for each thread; 0 leaves it to the JIT */
    uint32_t jit_flags;     /* FATRT_JIT_* */
    uint32_t reserved;
} fatrt_load_options;

typedef enum fatrt_module_origin {
    FATRT_MODULE_EMBEDDED = 1,
    FATRT_MODULE_LOADED = 2,
    FATRT_MODULE_ADOPTED = 3,
    FATRT_MODULE_COMPILED = 4 /* the program's own cudart or HIP runtime holds it; see compiled.h */
} fatrt_module_origin;

typedef struct fatrt_module_info {
    size_t struct_size;
    const char *name;     /* valid as long as the module */
    uint64_t image_bytes; /* 0 if it is adopted or compiled */
    fatrt_module_origin origin;
    uint32_t is_loaded;      /* whether a backend of ours holds its code now */
    uint32_t kernel_count;   /* known for embedded and compiled modules, else 0 */
    uint32_t variable_count; /* likewise */
} fatrt_module_info;

typedef enum fatrt_native_module_kind {
    FATRT_NATIVE_MODULE = 1, /* a CUmodule: belongs to one context and dies with it */
    FATRT_NATIVE_LIBRARY = 2 /* a CUlibrary: belongs to the process */
} fatrt_native_module_kind;

/* New work. Loads a fatbin, a cubin or PTX (with or without a final NUL), an AMD code object or
 * offload bundle, or a shared object for the host backend. The bytes are checked and copied. PTX is
 * compiled for `context` now, so that errors come here; the module then works in any context of
 * that backend. `options` may be null. */
FATRT_API fatrt_status fatrt_module_load(fatrt_context context, const void *image, size_t size,
                                         const fatrt_load_options *options, fatrt_module *module);

/* New work. The same from a file or a pipe of at most 4 GiB. FATRT_ERROR_IO if it is unreadable. */
FATRT_API fatrt_status fatrt_module_load_file(fatrt_context context, const char *path,
                                              const fatrt_load_options *options,
                                              fatrt_module *module);

/* New work. Wraps code that you loaded yourself in `context`. fatrt has no image to load again, so
 * the module ends with a shutdown, and a FATRT_NATIVE_MODULE also with a reset. */
FATRT_API fatrt_status fatrt_module_adopt(fatrt_context context, void *native,
                                          fatrt_native_module_kind kind, fatrt_ownership ownership,
                                          fatrt_module *module);

/* Release. Runs the hooks tied to the module, waits for running kernels, and unloads it. Its kernel
 * and variable handles become invalid. A graph from fatrt_capture_end keeps the code that it needs
 * loaded; any other graph that captured one of its kernels must not be launched again. Unloading
 * the null handle succeeds. FATRT_ERROR_INVALID_ARGUMENT for an embedded or compiled module. */
FATRT_API fatrt_status fatrt_module_unload(fatrt_module module);

/* New work. Loads all the module's kernels into `context` now. A later lazy load would wait for
 * running kernels, and never return if one of them is waiting for it. */
FATRT_API fatrt_status fatrt_module_preload(fatrt_module module, fatrt_context context);

/* New work. Finds a kernel by its name in the image or by its C++ name, and loads it into
 * `context`. The module owns the handle, which works in any context and outlives resets. An
 * embedded module takes "scale", "ns::scale<float>" or "void ns::scale<float>(float*, int)". One
 * that was loaded from an uncompressed image takes "ns::scale", without types.
 * FATRT_ERROR_NOT_FOUND if no kernel has the name, or if several do. */
FATRT_API fatrt_status fatrt_module_kernel(fatrt_module module, fatrt_context context,
                                           const char *name, fatrt_kernel *kernel);

/* New work. Finds a device, constant or managed variable, as a buffer that the module owns. After
 * a reset that buffer gives FATRT_ERROR_CONTEXT_LOST; look the variable up again to get its new
 * storage. FATRT_ERROR_NOT_FOUND if there is no such variable. */
FATRT_API fatrt_status fatrt_module_variable(fatrt_module module, fatrt_context context,
                                             const char *name, fatrt_buffer *variable);

/* New work. The module's CUlibrary, or its CUmodule in `context`; on the host, its dlopen handle
 * for either kind. The module still owns it. FATRT_ERROR_UNSUPPORTED for a library on HIP or of an
 * adopted CUmodule, where there is none. */
FATRT_API fatrt_status fatrt_module_native(fatrt_module module, fatrt_context context,
                                           fatrt_native_module_kind kind, void **native);

/* Sets `count` to the number of modules, and writes the first `capacity` of them in order of
 * registration. Calls no driver. */
FATRT_API fatrt_status fatrt_module_list(fatrt_module *modules, size_t capacity, size_t *count);

/* Set `info->struct_size` first. Calls no driver. */
FATRT_API fatrt_status fatrt_module_describe(fatrt_module module, fatrt_module_info *info);

/* The name of an embedded module's kernel or variable, in bytewise order, or a compiled one's, in
 * order of registration. It is valid as long as the module. FATRT_ERROR_NOT_FOUND past the last.
 * They call no driver. */
FATRT_API fatrt_status fatrt_module_kernel_name(fatrt_module module, size_t index,
                                                const char **name);
FATRT_API fatrt_status fatrt_module_variable_name(fatrt_module module, size_t index,
                                                  const char **name);

#ifdef __cplusplus
}
#endif
#endif
