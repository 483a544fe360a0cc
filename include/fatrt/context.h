/* Devices, and the contexts that work runs in. */
#ifndef FATRT_CONTEXT_H
#define FATRT_CONTEXT_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The calls that take a fatrt_backend start it if need be. They give FATRT_ERROR_NO_DEVICE when a
 * backend that was asked for by name has no library or no device, FATRT_ERROR_UNSUPPORTED when
 * its driver is too old, and FATRT_ERROR_DRIVER when that fails to start. */

typedef struct fatrt_device_info {
    size_t struct_size;
    char name[256];  /* "NVIDIA H100 80GB HBM3" */
    char target[64]; /* "sm_90", "gfx90a:sramecc+:xnack-"; for the host, "x86_64" or "aarch64" */
    uint64_t memory_bytes;
    fatrt_backend backend;   /* never FATRT_BACKEND_DEFAULT */
    uint32_t driver_version; /* 13000 for CUDA 13.0; HIP_VERSION for HIP; 0 for the host */
    uint32_t multiprocessors;
    uint32_t warp_size;
    uint32_t max_block_threads;
    uint32_t max_shared_bytes; /* the most that one block can ask for */
} fatrt_device_info;

typedef struct fatrt_context_info {
    size_t struct_size;
    /* Counts the context's lifetimes. It starts at 1 and grows when the context is found reset, and
     * when it is used again after a shutdown. Either has put device and constant variables back to
     * their initial values. */
    uint64_t generation;
    fatrt_backend backend;
    int device;
    uint32_t is_primary;
    uint32_t reserved;
} fatrt_context_info;

/* New work. The number of devices of `backend`. The host has one. */
FATRT_API fatrt_status fatrt_device_count(fatrt_backend backend, int *count);

/* New work. Describes a device without making a context. Set `info->struct_size` first. */
FATRT_API fatrt_status fatrt_device_describe(fatrt_backend backend, int device,
                                             fatrt_device_info *info);

/* New work. The device's primary context, which is the one that cudart uses. fatrt retains it
 * once and releases it at shutdown. Context handles need no release, and this one stays the same
 * across resets and restarts. */
FATRT_API fatrt_status fatrt_context_primary(fatrt_backend backend, int device,
                                             fatrt_context *context);

/* New work. The context that is current on this thread now; the handle does not follow later
 * changes. FATRT_ERROR_NO_DEVICE if there is none. On the host it is the primary context. */
FATRT_API fatrt_status fatrt_context_current(fatrt_backend backend, fatrt_context *context);

/* New work. The handle for an existing CUcontext, which stays yours: fatrt never destroys it. */
FATRT_API fatrt_status fatrt_context_from_native(fatrt_backend backend, void *native,
                                                 fatrt_context *context);

/* New work. The context's CUcontext. */
FATRT_API fatrt_status fatrt_context_native(fatrt_context context, void **native);

/* New work. Set `info->struct_size` first. */
FATRT_API fatrt_status fatrt_context_describe(fatrt_context context, fatrt_context_info *info);

/* A key for your own cache of compiled kernels, such as "cuda-sm_90-driver13000-abi1": backend,
 * target, driver version and FATRT_ABI_REVISION. It is safe in a file name. The library owns the
 * string, which stays valid. Calls no driver. */
FATRT_API fatrt_status fatrt_context_cache_key(fatrt_context context, const char **key);

/* Wait. Returns when all work in the context is done, including work that fatrt did not queue. Like
 * cuCtxSynchronize, it invalidates a graph capture in progress. */
FATRT_API fatrt_status fatrt_context_wait(fatrt_context context);

/* FATRT_OK if the context is alive; else why not: FATRT_ERROR_FORKED, _FAULT, _SHUT_DOWN or
 * _CONTEXT_LOST. It never blocks, and never reactivates a context: a primary context that was reset
 * stays lost until its next new work. A fault is known once some call has received it. */
FATRT_API fatrt_status fatrt_context_check(fatrt_context context);

#ifdef __cplusplus
}
#endif
#endif
