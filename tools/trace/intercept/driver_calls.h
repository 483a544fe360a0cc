/* The CUDA driver's calls that are watched. Every call that makes a stream or an event must be
 * here, or a new one could be taken for an old one at the same address. */
#ifndef TOOLS_TRACE_INTERCEPT_DRIVER_CALLS_H
#define TOOLS_TRACE_INTERCEPT_DRIVER_CALLS_H

#include "tools/trace/intercept/requests.h"

#define STREAM_TRAITS(flags) ((flags) & CUDA_STREAM_NON_BLOCKING ? NON_BLOCKING : 0U)
#define GRID_AND_BLOCK unsigned, unsigned, unsigned, unsigned, unsigned, unsigned

#define WATCHED_CONTEXT_CALLS(X)                                                                   \
    X(cuInit, 2000, (unsigned), .role = ROLE_START)                                                \
    X(cuDevicePrimaryCtxRetain, 7000, (cuda_context *, int), .role = ROLE_RETAIN, .output = a,     \
      .device = b)                                                                                 \
    X(cuDevicePrimaryCtxRelease, 7000, (int), .role = ROLE_LET_GO, .device = a)                    \
    X(cuDevicePrimaryCtxRelease_v2, 11000, (int), .role = ROLE_LET_GO, .device = a)                \
    X(cuDevicePrimaryCtxReset, 7000, (int), .role = ROLE_RESET, .device = a)                       \
    X(cuDevicePrimaryCtxReset_v2, 11000, (int), .role = ROLE_RESET, .device = a)                   \
    X(cuCtxCreate_v2, 3020, (cuda_context *, unsigned, int), CREATES(CONTEXT, a))                  \
    X(cuCtxCreate_v3, 11040, (cuda_context *, struct opaque *, int, unsigned, int),                \
      CREATES(CONTEXT, a))                                                                         \
    X(cuCtxCreate_v4, 12050, (cuda_context *, struct opaque *, unsigned, int),                     \
      CREATES(CONTEXT, a))                                                                         \
    X(cuCtxDestroy_v2, 4000, (cuda_context), RELEASES(AS(CONTEXT, a)))                             \
    X(cuCtxSynchronize, 2000, (), ORDERING(WAIT_FOR_CONTEXT))                                      \
    X(cuCtxSynchronize_v2, 13000, (cuda_context), USES(AS(CONTEXT, a)), ORDERING(WAIT_FOR_CONTEXT))

#define WATCHED_CODE_CALLS(X, TWIN)                                                                \
    X(cuModuleLoad, 2000, (cuda_module *, const char *), LOADS(MODULE, a), .path = b)              \
    X(cuModuleLoadData, 2000, (cuda_module *, const void *), LOADS(MODULE, a), .image = b)         \
    X(cuModuleLoadDataEx, 2010, (cuda_module *, const void *, unsigned, int *, void **),           \
      LOADS(MODULE, a), .image = b)                                                                \
    X(cuModuleLoadFatBinary, 2000, (cuda_module *, const void *), LOADS(MODULE, a), .image = b)    \
    X(cuModuleUnload, 2000, (cuda_module), RELEASES(AS(MODULE, a)))                                \
    X(cuModuleGetFunction, 2000, (cuda_function *, cuda_module, const char *),                     \
      FINDS(KERNEL, a, AS(MODULE, b)), .name = c)                                                  \
    X(cuModuleGetGlobal_v2, 3020, (cuda_address *, size_t *, cuda_module, const char *),           \
      USES(AS(MODULE, c)))                                                                         \
    X(cuLibraryLoadData, 12000,                                                                    \
      (cuda_library *, const void *, int *, void **, unsigned, int *, void **, unsigned),          \
      LOADS(LIBRARY, a), .image = b, .traits = OUTLIVES_RESET)                                     \
    X(cuLibraryLoadFromFile, 12000,                                                                \
      (cuda_library *, const char *, int *, void **, unsigned, int *, void **, unsigned),          \
      LOADS(LIBRARY, a), .path = b, .traits = OUTLIVES_RESET)                                      \
    X(cuLibraryUnload, 12000, (cuda_library), RELEASES(AS(LIBRARY, a)))                            \
    X(cuLibraryGetKernel, 12000, (cuda_function *, cuda_library, const char *),                    \
      FINDS(KERNEL, a, AS(LIBRARY, b)), .name = c, .traits = OUTLIVES_RESET)                       \
    X(cuLibraryGetModule, 12000, (cuda_module *, cuda_library), FINDS(MODULE, a, AS(LIBRARY, b)))  \
    X(cuLibraryGetGlobal, 12000, (cuda_address *, size_t *, cuda_library, const char *),           \
      USES(AS(LIBRARY, c)))                                                                        \
    X(cuKernelGetFunction, 12000, (cuda_function *, cuda_function),                                \
      FINDS(KERNEL, a, AS(KERNEL, b)))                                                             \
    TWIN(_ptsz, cuLaunchKernel, 4000,                                                              \
         (cuda_function, GRID_AND_BLOCK, unsigned, cuda_stream, void **, void **),                 \
         LAUNCHES(AS(KERNEL, a), AS(STREAM, i)), SHAPE(j, k))                                      \
    TWIN(_ptsz, cuLaunchCooperativeKernel, 9000,                                                   \
         (cuda_function, GRID_AND_BLOCK, unsigned, cuda_stream, void **),                          \
         LAUNCHES(AS(KERNEL, a), AS(STREAM, i)), SHAPE(j, NULL))                                   \
    TWIN(_ptsz, cuLaunchKernelEx, 11060,                                                           \
         (const struct cuda_launch_config *, cuda_function, void **, void **),                     \
         LAUNCHES(AS(KERNEL, b), AS(STREAM, a ? a->stream : NULL)), CONFIGURED_SHAPE(a, c, d))     \
    TWIN(_ptsz, cuGraphLaunch, 10000, (struct opaque *, cuda_stream),                              \
         LAUNCHES(AS(NONE, a), AS(STREAM, b)))

#define WATCHED_MEMORY_CALLS(X, TWIN)                                                              \
    X(cuMemAlloc_v2, 3020, (cuda_address *, size_t), ALLOCATES(MEMORY, a, b))                      \
    X(cuMemAllocPitch_v2, 3020, (cuda_address *, size_t *, size_t, size_t, unsigned),              \
      ALLOCATES(MEMORY, a, (c * d)))                                                               \
    X(cuMemAllocManaged, 6000, (cuda_address *, size_t, unsigned), ALLOCATES(MEMORY, a, b))        \
    X(cuExternalMemoryGetMappedBuffer, 10000,                                                      \
      (cuda_address *, struct opaque *, const struct opaque *), CREATES(MEMORY, a),                \
      .traits = ONE_ATTEMPT)                                                                       \
    X(cuMemFree_v2, 3020, (cuda_address), RELEASES(AS(MEMORY, a)))                                 \
    TWIN(_ptsz, cuMemAllocAsync, 11020, (cuda_address *, size_t, cuda_stream),                     \
         ALLOCATES(MEMORY, a, b), USES(AS(STREAM, c)), .traits = STREAM_ORDERED)                   \
    TWIN(_ptsz, cuMemAllocFromPoolAsync, 11020,                                                    \
         (cuda_address *, size_t, struct opaque *, cuda_stream), ALLOCATES(MEMORY, a, b),          \
         USES(AS(STREAM, d)), .traits = STREAM_ORDERED)                                            \
    X(cuMemPoolImportPointer, 11020, (cuda_address *, struct opaque *, struct opaque *),           \
      CREATES(MEMORY, a), .traits = STREAM_ORDERED)                                                \
    TWIN(_ptsz, cuMemFreeAsync, 11020, (cuda_address, cuda_stream),                                \
         RELEASES(AS(MEMORY, a), AS(STREAM, b)))                                                   \
    X(cuMemAllocHost_v2, 3020, (void **, size_t), ALLOCATES(PINNED, a, b))                         \
    X(cuMemHostAlloc, 2020, (void **, size_t, unsigned), ALLOCATES(PINNED, a, b))                  \
    X(cuMemFreeHost, 2000, (void *), RELEASES(AS(PINNED, a)))                                      \
    X(cuMemHostRegister_v2, 6050, (void *, size_t, unsigned), CREATES(REGISTERED, &a),             \
      .traits = ONE_ATTEMPT)                                                                       \
    X(cuMemHostUnregister, 4000, (void *), RELEASES(AS(REGISTERED, a)))                            \
    X(cuMemAddressReserve, 10020,                                                                  \
      (cuda_address *, size_t, size_t, cuda_address, unsigned long long),                          \
      ALLOCATES(RESERVED, a, b), .traits = OUTLIVES_RESET | ONE_ATTEMPT)                           \
    X(cuMemAddressFree, 10020, (cuda_address, size_t), RELEASES(AS(RESERVED, a)))                  \
    X(cuIpcOpenMemHandle_v2, 11000, (cuda_address *, struct ipc_handle, unsigned),                 \
      CREATES(IMPORTED, a), .traits = ONE_ATTEMPT)                                                 \
    X(cuIpcCloseMemHandle, 4010, (cuda_address), RELEASES(AS(IMPORTED, a)))

#define WATCHED_COPY_CALLS(TWIN)                                                                   \
    TWIN(_ptds, cuMemcpy, 4000, (cuda_address, cuda_address, size_t), COPIES())                    \
    TWIN(_ptds, cuMemcpyHtoD_v2, 3020, (cuda_address, const void *, size_t), COPIES())             \
    TWIN(_ptds, cuMemcpyDtoH_v2, 3020, (void *, cuda_address, size_t), COPIES(),                   \
         ORDERING(WAIT_FOR_STREAM))                                                                \
    TWIN(_ptds, cuMemcpyDtoD_v2, 3020, (cuda_address, cuda_address, size_t), COPIES())             \
    TWIN(_ptsz, cuMemcpyAsync, 4000, (cuda_address, cuda_address, size_t, cuda_stream),            \
         COPIES(AS(STREAM, d)))                                                                    \
    TWIN(_ptsz, cuMemcpyHtoDAsync_v2, 3020, (cuda_address, const void *, size_t, cuda_stream),     \
         COPIES(AS(STREAM, d)))                                                                    \
    TWIN(_ptsz, cuMemcpyDtoHAsync_v2, 3020, (void *, cuda_address, size_t, cuda_stream),           \
         COPIES(AS(STREAM, d)))                                                                    \
    TWIN(_ptsz, cuMemcpyDtoDAsync_v2, 3020, (cuda_address, cuda_address, size_t, cuda_stream),     \
         COPIES(AS(STREAM, d)))                                                                    \
    TWIN(_ptds, cuMemsetD8_v2, 3020, (cuda_address, unsigned char, size_t), USES(AS(POINTER, a)))  \
    TWIN(_ptds, cuMemsetD32_v2, 3020, (cuda_address, unsigned, size_t), USES(AS(POINTER, a)))      \
    TWIN(_ptsz, cuMemsetD8Async, 3020, (cuda_address, unsigned char, size_t, cuda_stream),         \
         USES(AS(POINTER, a), AS(STREAM, d)))                                                      \
    TWIN(_ptsz, cuMemsetD32Async, 3020, (cuda_address, unsigned, size_t, cuda_stream),             \
         USES(AS(POINTER, a), AS(STREAM, d)))

#define WATCHED_STREAM_CALLS(X, TWIN)                                                              \
    X(cuStreamCreate, 2000, (cuda_stream *, unsigned), CREATES(STREAM, a),                         \
      .traits = STREAM_TRAITS(b))                                                                  \
    X(cuStreamCreateWithPriority, 5050, (cuda_stream *, unsigned, int), CREATES(STREAM, a),        \
      .traits = STREAM_TRAITS(b))                                                                  \
    X(cuGreenCtxStreamCreate, 12050, (cuda_stream *, struct opaque *, unsigned, int),              \
      CREATES(STREAM, a), .traits = OUTLIVES_RESET)                                                \
    X(cuStreamDestroy, 2000, (cuda_stream), RELEASES(AS(STREAM, a)))                               \
    X(cuStreamDestroy_v2, 4000, (cuda_stream), RELEASES(AS(STREAM, a)))                            \
    TWIN(_ptsz, cuStreamSynchronize, 2000, (cuda_stream), USES(AS(STREAM, a)),                     \
         ORDERING(WAIT_FOR_STREAM))                                                                \
    TWIN(_ptsz, cuStreamQuery, 2000, (cuda_stream), USES(AS(STREAM, a)),                           \
         ORDERING(WAIT_FOR_STREAM))                                                                \
    TWIN(_ptsz, cuStreamWaitEvent, 3020, (cuda_stream, cuda_event, unsigned),                      \
         USES(AS(STREAM, a), AS(EVENT, b)), ORDERING(JOIN))                                        \
    TWIN(_ptsz, cuStreamBeginCapture_v2, 10010, (cuda_stream, int), USES(AS(STREAM, a)),           \
         ORDERING(BEGIN_CAPTURE))                                                                  \
    TWIN(_ptsz, cuStreamBeginCaptureToGraph, 12030,                                                \
         (cuda_stream, struct opaque *, struct opaque *const *, const struct opaque *, size_t,     \
          int),                                                                                    \
         USES(AS(STREAM, a)), ORDERING(BEGIN_CAPTURE))                                             \
    TWIN(_ptsz, cuStreamEndCapture, 10000, (cuda_stream, struct opaque **), USES(AS(STREAM, a)),   \
         ORDERING(END_CAPTURE))                                                                    \
    X(cuEventCreate, 2000, (cuda_event *, unsigned), CREATES(EVENT, a))                            \
    X(cuIpcOpenEventHandle, 4010, (cuda_event *, struct ipc_handle), CREATES(EVENT, a),            \
      .traits = ONE_ATTEMPT)                                                                       \
    X(cuEventDestroy, 2000, (cuda_event), RELEASES(AS(EVENT, a)))                                  \
    X(cuEventDestroy_v2, 4000, (cuda_event), RELEASES(AS(EVENT, a)))                               \
    TWIN(_ptsz, cuEventRecord, 2000, (cuda_event, cuda_stream), USES(AS(EVENT, a), AS(STREAM, b)), \
         ORDERING(RECORD_EVENT))                                                                   \
    TWIN(_ptsz, cuEventRecordWithFlags, 11010, (cuda_event, cuda_stream, unsigned),                \
         USES(AS(EVENT, a), AS(STREAM, b)), ORDERING(RECORD_EVENT))                                \
    X(cuEventSynchronize, 2000, (cuda_event), USES(AS(EVENT, a)), ORDERING(WAIT_FOR_EVENT))        \
    X(cuEventQuery, 2000, (cuda_event), USES(AS(EVENT, a)), ORDERING(WAIT_FOR_EVENT))

/* cuda.h leaves it to cudaEGL.h. */
#define WATCHED_EGL_CALLS(X)                                                                       \
    X(cuEventCreateFromEGLSync, 9000, (cuda_event *, struct opaque *, unsigned),                   \
      CREATES(EVENT, a), .traits = ONE_ATTEMPT)

#define WATCHED_DRIVER_CALLS(X, TWIN)                                                              \
    WATCHED_CONTEXT_CALLS(X)                                                                       \
    WATCHED_CODE_CALLS(X, TWIN)                                                                    \
    WATCHED_MEMORY_CALLS(X, TWIN) WATCHED_COPY_CALLS(TWIN) WATCHED_STREAM_CALLS(X, TWIN)

#endif
