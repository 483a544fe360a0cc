/* HIP's calls that are watched. Its reset ends streams and memory, and leaves modules and events.
 */
#ifndef TOOLS_TRACE_INTERCEPT_HIP_CALLS_H
#define TOOLS_TRACE_INTERCEPT_HIP_CALLS_H

#include "tools/trace/intercept/cudart_calls.h"
#include "tools/trace/intercept/driver_calls.h"

enum {
    HIP_DEVICE_TO_HOST = 2
};

struct extent {
    size_t width, height, depth;
};

#define WATCHED_HIP_CODE_CALLS(X, TWIN)                                                            \
    X(hipInit, 0, (unsigned), .role = ROLE_START)                                                  \
    X(hipGetDeviceCount, 0, (int *), .role = ROLE_START)                                           \
    X(hipDeviceReset, 0, (), .role = ROLE_RESET)                                                   \
    X(hipDeviceSynchronize, 0, (), ORDERING(WAIT_FOR_CONTEXT))                                     \
    X(hipModuleLoad, 0, (cuda_module *, const char *), LOADS(MODULE, a), .path = b,                \
      .traits = OUTLIVES_RESET)                                                                    \
    X(hipModuleLoadData, 0, (cuda_module *, const void *), LOADS(MODULE, a), .image = b,           \
      .traits = OUTLIVES_RESET)                                                                    \
    X(hipModuleLoadDataEx, 0, (cuda_module *, const void *, unsigned, int *, void **),             \
      LOADS(MODULE, a), .image = b, .traits = OUTLIVES_RESET)                                      \
    X(hipModuleUnload, 0, (cuda_module), RELEASES(AS(MODULE, a)))                                  \
    X(hipModuleGetFunction, 0, (cuda_function *, cuda_module, const char *),                       \
      FINDS(KERNEL, a, AS(MODULE, b)), .name = c, .traits = OUTLIVES_RESET)                        \
    X(hipModuleLaunchKernel, 0,                                                                    \
      (cuda_function, GRID_AND_BLOCK, unsigned, cuda_stream, void **, void **),                    \
      LAUNCHES(AS(KERNEL, a), AS(STREAM, i)), SHAPE(j, k))                                         \
    TWIN(_spt, hipLaunchKernel, 0, (const void *, STUB_LAUNCH),                                    \
         LAUNCHES(AS(STUB, a), AS(STREAM, f)), STUB_SHAPE)                                         \
    TWIN(_spt, hipLaunchCooperativeKernel, 0,                                                      \
         (const void *, struct dimensions, struct dimensions, void **, unsigned, cuda_stream),     \
         LAUNCHES(AS(STUB, a), AS(STREAM, f)), STUB_SHAPE)                                         \
    X(hipExtLaunchKernel, 0, (const void *, STUB_LAUNCH, cuda_event, cuda_event, int),             \
      LAUNCHES(AS(STUB, a), AS(STREAM, f)), STUB_SHAPE)                                            \
    TWIN(_spt, hipGraphLaunch, 0, (struct opaque *, cuda_stream),                                  \
         LAUNCHES(AS(NONE, a), AS(STREAM, b)))

#define WATCHED_HIP_MEMORY_CALLS(X, TWIN)                                                          \
    X(hipMalloc, 0, (void **, size_t), ALLOCATES(MEMORY, a, b))                                    \
    X(hipExtMallocWithFlags, 0, (void **, size_t, unsigned), ALLOCATES(MEMORY, a, b))              \
    X(hipMallocPitch, 0, (void **, size_t *, size_t, size_t), ALLOCATES(MEMORY, a, (c * d)))       \
    X(hipMemAllocPitch, 0, (void **, size_t *, size_t, size_t, unsigned),                          \
      ALLOCATES(MEMORY, a, (c * d)))                                                               \
    X(hipMalloc3D, 0, (struct opaque *, struct extent),                                            \
      ALLOCATES(MEMORY, a, (b.width * b.height * b.depth)))                                        \
    X(hipExternalMemoryGetMappedBuffer, 0, (void **, void *, const struct opaque *),               \
      CREATES(MEMORY, a), .traits = ONE_ATTEMPT)                                                   \
    X(hipMallocManaged, 0, (void **, size_t, unsigned), ALLOCATES(MEMORY, a, b))                   \
    X(hipFree, 0, (void *), RELEASES(AS(MEMORY, a)))                                               \
    X(hipMallocAsync, 0, (void **, size_t, cuda_stream), ALLOCATES(MEMORY, a, b),                  \
      USES(AS(STREAM, c)), .traits = STREAM_ORDERED)                                               \
    X(hipMallocFromPoolAsync, 0, (void **, size_t, struct opaque *, cuda_stream),                  \
      ALLOCATES(MEMORY, a, b), USES(AS(STREAM, d)), .traits = STREAM_ORDERED)                      \
    X(hipMemPoolImportPointer, 0, (void **, struct opaque *, struct opaque *), CREATES(MEMORY, a), \
      .traits = STREAM_ORDERED)                                                                    \
    X(hipFreeAsync, 0, (void *, cuda_stream), RELEASES(AS(MEMORY, a), AS(STREAM, b)))              \
    X(hipHostMalloc, 0, (void **, size_t, unsigned), ALLOCATES(PINNED, a, b))                      \
    X(hipHostAlloc, 0, (void **, size_t, unsigned), ALLOCATES(PINNED, a, b))                       \
    X(hipMallocHost, 0, (void **, size_t), ALLOCATES(PINNED, a, b))                                \
    X(hipMemAllocHost, 0, (void **, size_t), ALLOCATES(PINNED, a, b))                              \
    X(hipFreeHost, 0, (void *), RELEASES(AS(PINNED, a)))                                           \
    X(hipHostRegister, 0, (void *, size_t, unsigned), CREATES(REGISTERED, &a),                     \
      .traits = OUTLIVES_RESET | ONE_ATTEMPT)                                                      \
    X(hipHostUnregister, 0, (void *), RELEASES(AS(REGISTERED, a)))                                 \
    X(hipHostFree, 0, (void *), RELEASES(AS(PINNED, a)))                                           \
    X(hipMemAddressReserve, 0, (void **, size_t, size_t, void *, unsigned long long),              \
      ALLOCATES(RESERVED, a, b), .traits = OUTLIVES_RESET | ONE_ATTEMPT)                           \
    X(hipMemAddressFree, 0, (void *, size_t), RELEASES(AS(RESERVED, a)))                           \
    X(hipIpcOpenMemHandle, 0, (void **, struct ipc_handle, unsigned), CREATES(IMPORTED, a),        \
      .traits = ONE_ATTEMPT)                                                                       \
    X(hipIpcCloseMemHandle, 0, (void *), RELEASES(AS(IMPORTED, a)))                                \
    TWIN(_spt, hipMemcpy, 0, (void *, const void *, size_t, int), COPIES(),                        \
         .ordering = d == HIP_DEVICE_TO_HOST ? ORDER_WAIT_FOR_STREAM : ORDER_NONE)                 \
    TWIN(_spt, hipMemcpyAsync, 0, (void *, const void *, size_t, int, cuda_stream),                \
         COPIES(AS(STREAM, e)))                                                                    \
    X(hipMemcpyWithStream, 0, (void *, const void *, size_t, int, cuda_stream),                    \
      COPIES(AS(STREAM, e)))                                                                       \
    X(hipMemcpyHtoD, 0, (void *, void *, size_t), COPIES())                                        \
    X(hipMemcpyDtoH, 0, (void *, void *, size_t), COPIES(), ORDERING(WAIT_FOR_STREAM))             \
    X(hipMemcpyDtoD, 0, (void *, void *, size_t), COPIES())                                        \
    X(hipMemcpyHtoDAsync, 0, (void *, void *, size_t, cuda_stream), COPIES(AS(STREAM, d)))         \
    X(hipMemcpyDtoHAsync, 0, (void *, void *, size_t, cuda_stream), COPIES(AS(STREAM, d)))         \
    X(hipMemcpyDtoDAsync, 0, (void *, void *, size_t, cuda_stream), COPIES(AS(STREAM, d)))         \
    TWIN(_spt, hipMemset, 0, (void *, int, size_t), USES(AS(POINTER, a)))                          \
    TWIN(_spt, hipMemsetAsync, 0, (void *, int, size_t, cuda_stream),                              \
         USES(AS(POINTER, a), AS(STREAM, d)))

#define WATCHED_HIP_STREAM_CALLS(X, TWIN)                                                          \
    X(hipStreamCreate, 0, (cuda_stream *), CREATES(STREAM, a))                                     \
    X(hipStreamCreateWithFlags, 0, (cuda_stream *, unsigned), CREATES(STREAM, a))                  \
    X(hipStreamCreateWithPriority, 0, (cuda_stream *, unsigned, int), CREATES(STREAM, a))          \
    X(hipExtStreamCreateWithCUMask, 0, (cuda_stream *, uint32_t, const uint32_t *),                \
      CREATES(STREAM, a))                                                                          \
    X(hipStreamDestroy, 0, (cuda_stream), RELEASES(AS(STREAM, a)))                                 \
    TWIN(_spt, hipStreamSynchronize, 0, (cuda_stream), USES(AS(STREAM, a)),                        \
         ORDERING(WAIT_FOR_STREAM))                                                                \
    TWIN(_spt, hipStreamQuery, 0, (cuda_stream), USES(AS(STREAM, a)), ORDERING(WAIT_FOR_STREAM))   \
    TWIN(_spt, hipStreamWaitEvent, 0, (cuda_stream, cuda_event, unsigned),                         \
         USES(AS(STREAM, a), AS(EVENT, b)), ORDERING(JOIN))                                        \
    TWIN(_spt, hipStreamBeginCapture, 0, (cuda_stream, int), USES(AS(STREAM, a)),                  \
         ORDERING(BEGIN_CAPTURE))                                                                  \
    TWIN(_spt, hipStreamEndCapture, 0, (cuda_stream, struct opaque **), USES(AS(STREAM, a)),       \
         ORDERING(END_CAPTURE))                                                                    \
    X(hipEventCreate, 0, (cuda_event *), CREATES(EVENT, a), .traits = OUTLIVES_RESET)              \
    X(hipEventCreateWithFlags, 0, (cuda_event *, unsigned), CREATES(EVENT, a),                     \
      .traits = OUTLIVES_RESET)                                                                    \
    X(hipIpcOpenEventHandle, 0, (cuda_event *, struct ipc_handle), CREATES(EVENT, a),              \
      .traits = OUTLIVES_RESET | ONE_ATTEMPT)                                                      \
    X(hipEventDestroy, 0, (cuda_event), RELEASES(AS(EVENT, a)))                                    \
    TWIN(_spt, hipEventRecord, 0, (cuda_event, cuda_stream), USES(AS(EVENT, a), AS(STREAM, b)),    \
         ORDERING(RECORD_EVENT))                                                                   \
    X(hipEventSynchronize, 0, (cuda_event), USES(AS(EVENT, a)), ORDERING(WAIT_FOR_EVENT))          \
    X(hipEventQuery, 0, (cuda_event), USES(AS(EVENT, a)), ORDERING(WAIT_FOR_EVENT))

#define EXT_LAUNCH(X, name)                                                                        \
    X(name, 0,                                                                                     \
      (cuda_function, GRID_AND_BLOCK, size_t, cuda_stream, void **, void **, cuda_event,           \
       cuda_event, unsigned),                                                                      \
      LAUNCHES(AS(KERNEL, a), AS(STREAM, i)))

/* HIP 5.2's hip_runtime_api.h lacks these. AMD's libraries launch with hipExtModuleLaunchKernel,
 * which at first had only a C++ symbol. */
#define WATCHED_NEWER_HIP_CALLS(X)                                                                 \
    X(hipGetFuncBySymbol, 0, (cuda_function *, const void *), FINDS(KERNEL, a, AS(STUB, b)),       \
      .traits = OUTLIVES_RESET)                                                                    \
    X(hipModuleLaunchCooperativeKernel, 0,                                                         \
      (cuda_function, GRID_AND_BLOCK, unsigned, cuda_stream, void **),                             \
      LAUNCHES(AS(KERNEL, a), AS(STREAM, i)), SHAPE(j, NULL))                                      \
    EXT_LAUNCH(X, hipExtModuleLaunchKernel)                                                        \
    EXT_LAUNCH(                                                                                    \
        X,                                                                                         \
        _Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_tS6_j)

#define WATCHED_HIP_CALLS(X, TWIN)                                                                 \
    WATCHED_HIP_CODE_CALLS(X, TWIN)                                                                \
    WATCHED_HIP_MEMORY_CALLS(X, TWIN) WATCHED_HIP_STREAM_CALLS(X, TWIN)

#endif
