/* Declares the hooks of libfatrt-cc.a. `fatrt cc` uses the linker's --wrap to put them between a
 * compiler's registration code and the vendor's runtime. Each executable or shared library gets its
 * own copy. */
#ifndef REGISTRATION_HOOKS_HOOKS_H
#define REGISTRATION_HOOKS_HOOKS_H

#include "util/attributes.h"

#include <fatrt/compiled.h>

#include <stdbool.h>

/* The compiler's record of an image, in .nvFatBinSegment or .hipFatBinSegment. */
struct fatbin_wrapper {
    uint32_t magic, version;
    const void *image, *more;
};

typedef fatrt_vendor_handle register_binary_fn(struct fatbin_wrapper *wrapper);
typedef void unregister_binary_fn(fatrt_vendor_handle handle);
/* Every compiler passes null for the last five. */
typedef void register_function_fn(fatrt_vendor_handle handle, const void *stub, char *device_name,
                                  const char *name, int thread_limit, void *thread, void *block,
                                  void *block_size, void *grid_size, int *warp_size);
typedef void register_variable_fn(fatrt_vendor_handle handle, void *shadow, char *device_name,
                                  const char *name, int is_extern, size_t size, int is_constant,
                                  int is_global);

typedef void register_hip_managed_fn(fatrt_vendor_handle handle, void **pointer,
                                     void *initial_value, const char *name, size_t size,
                                     unsigned alignment);

/* Both call the vendor's function even if the registry fails. */
fatrt_vendor_handle fatrt_cc_register(struct fatbin_wrapper *wrapper, register_binary_fn *begin,
                                      unregister_binary_fn *end);
void fatrt_cc_unregister(fatrt_vendor_handle handle, unregister_binary_fn *end);

/* The constructors that `fatrt cc` knows by name when it reorders .init_array. */
void fatrt_cc_marker(void);
void fatrt_cc_early_start(void);

#endif
