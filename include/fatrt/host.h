/* The ABI of kernels for the host backend. They need this header but not the library:
 *
 *     FATRT_HOST_PARAMS(scale, sizeof(float *), sizeof(float));
 *     FATRT_HOST_KERNEL(scale) {
 *         float *data = FATRT_HOST_ARG(0, float *);
 *         for (uint32_t thread = 0; thread < block->size.x; thread++)
 *             data[block->index.x * block->size.x + thread] *= FATRT_HOST_ARG(1, float);
 *     }
 *
 * Build them with `cc -shared -fPIC`. Exported data objects are the module's variables. */
#ifndef FATRT_HOST_H
#define FATRT_HOST_H

#include "kernel.h"

#ifdef __cplusplus
#define FATRT_HOST_EXPORT extern "C" __attribute__((visibility("default")))
extern "C" {
#else
#define FATRT_HOST_EXPORT extern __attribute__((visibility("default")))
#endif

/* Later releases may add fields at the end. */
typedef struct fatrt_host_block {
    size_t struct_size;
    fatrt_dim3 grid;    /* gridDim */
    fatrt_dim3 size;    /* blockDim */
    fatrt_dim3 index;   /* blockIdx */
    fatrt_dim3 cluster; /* as launched; 1 x 1 x 1 for none */
    void *shared;       /* dynamic shared memory, aligned to 128 and not cleared */
    size_t shared_bytes;
} fatrt_host_block;

/* Called once for each block, in no promised order; it loops over the block's threads itself. */
typedef void (*fatrt_host_kernel)(const fatrt_host_block *block, void *const *args);

/* Starts the definition of the kernel `name`, as the symbol fatrt_host_kernel_NAME. */
#define FATRT_HOST_KERNEL(name)                                                                    \
    FATRT_HOST_EXPORT void fatrt_host_kernel_##name(const fatrt_host_block *, void *const *);      \
    void fatrt_host_kernel_##name(const fatrt_host_block *block __attribute__((unused)),           \
                                  void *const *args __attribute__((unused)))

/* The value of an argument, inside a kernel. */
#define FATRT_HOST_ARG(index, type) (*(__typeof__(type) const *)args[index])

/* Optional: the parameters' sizes, so that launches are checked. The symbol fatrt_host_params_NAME
 * is an array of uint32_t that ends with 0. For no parameters, give a single 0. */
#define FATRT_HOST_PARAMS(name, ...)                                                               \
    FATRT_HOST_EXPORT const uint32_t fatrt_host_params_##name[];                                   \
    const uint32_t fatrt_host_params_##name[] = {__VA_ARGS__, 0}

#ifdef __cplusplus
}
#endif
#endif
