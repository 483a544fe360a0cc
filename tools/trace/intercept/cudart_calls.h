/* The calls of cudart that are recorded. Its work is seen in the driver. These give the
 * program's own caller, the stubs, and the calls that cudart refuses by itself. */
#ifndef TOOLS_TRACE_INTERCEPT_CUDART_CALLS_H
#define TOOLS_TRACE_INTERCEPT_CUDART_CALLS_H

#include "tools/trace/intercept/requests.h"

#define STUB_LAUNCH struct dimensions, struct dimensions, void **, size_t, cuda_stream

#define WATCHED_CUDART_CALLS(X, TWIN)                                                              \
    TWIN(_ptsz, cudaLaunchKernel, 0, (const void *, STUB_LAUNCH), LAUNCHES(AS(STUB, a)),           \
         STUB_SHAPE)                                                                               \
    TWIN(_ptsz, cudaLaunchCooperativeKernel, 0, (const void *, STUB_LAUNCH),                       \
         LAUNCHES(AS(STUB, a)), STUB_SHAPE)                                                        \
    TWIN(_ptsz, cudaLaunchKernelExC, 0, (const struct opaque *, const void *, void **),            \
         LAUNCHES(AS(STUB, b)), CONFIGURED_SHAPE(a, NULL, NULL))                                   \
    X(cudaDeviceReset, 0, (), .role = ROLE_RESET)                                                  \
    X(cudaDeviceSynchronize, 0, (), NOTHING)                                                       \
    X(cudaMalloc, 0, (void **, size_t), NOTHING)                                                   \
    X(cudaFree, 0, (void *), RELEASES(AS(MEMORY, a)))                                              \
    X(cudaFreeHost, 0, (void *), RELEASES(AS(PINNED, a)))                                          \
    X(cudaHostUnregister, 0, (void *), RELEASES(AS(REGISTERED, a)))                                \
    TWIN(_ptsz, cudaFreeAsync, 0, (void *, cuda_stream), RELEASES(AS(MEMORY, a)))                  \
    TWIN(_ptds, cudaMemcpy, 0, (void *, const void *, size_t, int), NOTHING)                       \
    TWIN(_ptsz, cudaMemcpyAsync, 0, (void *, const void *, size_t, int, cuda_stream), NOTHING)     \
    TWIN(_ptds, cudaMemset, 0, (void *, int, size_t), NOTHING)                                     \
    X(cudaStreamDestroy, 0, (cuda_stream), RELEASES(AS(STREAM, a)))                                \
    TWIN(_ptsz, cudaStreamSynchronize, 0, (cuda_stream), NOTHING)                                  \
    X(cudaEventDestroy, 0, (cuda_event), RELEASES(AS(EVENT, a)))                                   \
    X(cudaEventSynchronize, 0, (cuda_event), NOTHING)

/* What nvcc 13 makes of <<<>>>. No public header has them. If the first fails, the second is given
 * the stub in place of a kernel. */
#define WATCHED_NVCC_CALLS(X, TWIN)                                                                \
    X(__cudaGetKernel, 0, (cuda_function *, const void *), USES(AS(STUB, b)),                      \
      .traits = TRIED_AGAIN)                                                                       \
    TWIN(_ptsz, __cudaLaunchKernel, 0, (cuda_function, STUB_LAUNCH), LAUNCHES(AS(STUB, a)),        \
         STUB_SHAPE)

#endif
