/* Kernels: launching them, and what can be asked about them. */
#ifndef FATRT_KERNEL_H
#define FATRT_KERNEL_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In a launch's grid and block, the dimensions that an initializer leaves out mean 1: `{4}` is
 * 4 x 1 x 1. The exception is the grid `{x, y, 0}` beside a block with all three, which is empty.
 */
typedef struct fatrt_dim3 {
    uint32_t x, y, z;
} fatrt_dim3;

enum {
    FATRT_LAUNCH_COOPERATIVE = 1 << 0 /* all blocks run at once, so the grid can synchronize */
};

typedef struct fatrt_launch {
    size_t struct_size;
    fatrt_dim3 grid;       /* in blocks; any other 0 makes the launch a no-op */
    fatrt_dim3 block;      /* in threads; no other dimension may be 0 */
    fatrt_dim3 cluster;    /* in blocks; all 0 for none, or for the kernel's own */
    uint32_t shared_bytes; /* dynamic shared memory; fatrt makes the opt-in above 48 KB */
    uint64_t flags;        /* FATRT_LAUNCH_* */
    fatrt_stream stream;
    void *const *args;       /* a pointer to each argument's value; read during the call */
    size_t arg_count;        /* if not 0, it is checked against the kernel */
    const size_t *arg_sizes; /* if not null, `arg_count` sizes to check against the kernel */
} fatrt_launch;

typedef enum fatrt_kernel_attribute {
    FATRT_KERNEL_MAX_BLOCK_THREADS = 1,
    FATRT_KERNEL_STATIC_SHARED_BYTES = 2,
    FATRT_KERNEL_CONSTANT_BYTES = 3,
    FATRT_KERNEL_LOCAL_BYTES = 4,
    FATRT_KERNEL_REGISTERS = 5,
    FATRT_KERNEL_MAX_DYNAMIC_SHARED_BYTES = 6, /* settable; a launch that needs more raises it */
    FATRT_KERNEL_SHARED_CARVEOUT = 7,          /* settable; percent, or -1 for the default */
    FATRT_KERNEL_NON_PORTABLE_CLUSTERS = 8     /* settable; 1 allows clusters of over 8 blocks */
} fatrt_kernel_attribute;

/* New work. Queues the kernel on `launch->stream`, which must belong to `context`. On CUDA, a
 * launch after the first in a context takes no lock and allocates nothing.
 * FATRT_ERROR_INVALID_ARGUMENT if the arguments do not fit the kernel's parameters. These are
 * known from `fatrt embed`, from FATRT_HOST_PARAMS, from an AMD code object, or from a driver for
 * CUDA 12.4 or later; otherwise nothing is checked. FATRT_ERROR_UNSUPPORTED for a cooperative
 * launch of several blocks on the host, and for clusters on HIP. */
FATRT_API fatrt_status fatrt_kernel_launch(fatrt_kernel kernel, fatrt_context context,
                                           const fatrt_launch *launch);

/* New work. Sets `count` to the number of parameters, and writes the sizes of the first
 * `capacity`. FATRT_ERROR_UNSUPPORTED where they are not known. */
FATRT_API fatrt_status fatrt_kernel_params(fatrt_kernel kernel, fatrt_context context,
                                           size_t *sizes, size_t capacity, size_t *count);

/* New work. The attribute's value in `context`. */
FATRT_API fatrt_status fatrt_kernel_get_attribute(fatrt_kernel kernel, fatrt_context context,
                                                  fatrt_kernel_attribute attribute, int *value);

/* New work. Sets an attribute for this generation of `context`. FATRT_ERROR_INVALID_ARGUMENT if
 * it is not settable. */
FATRT_API fatrt_status fatrt_kernel_set_attribute(fatrt_kernel kernel, fatrt_context context,
                                                  fatrt_kernel_attribute attribute, int value);

/* New work. The kernel's CUfunction in this generation of `context`, which cuLaunchKernel and
 * cudaLaunchKernel both accept; on the host, its fatrt_host_kernel. The module still owns it. */
FATRT_API fatrt_status fatrt_kernel_native(fatrt_kernel kernel, fatrt_context context,
                                           void **native);

#ifdef __cplusplus
}
#endif
#endif
