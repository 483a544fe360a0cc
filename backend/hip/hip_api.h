/* The part of HIP's ABI that fatrt uses, declared here so that building needs no ROCm. It is the
 * same in sonames 5, 6 and 7. tests/programs/vendor_headers.cpp checks it against the real
 * header. */
#ifndef BACKEND_HIP_HIP_API_H
#define BACKEND_HIP_HIP_API_H

#include <stdbool.h>
#include <stddef.h>

struct native_context;
struct native_module;
struct native_function;
struct native_stream;
struct native_event;
struct native_graph;
struct native_graph_exec;

/* X(our name, the vendor's name, value) */
#define HIP_CONSTANTS(X)                                                                           \
    X(HIP_BAD_CONFIGURATION, hipErrorInvalidConfiguration, 9)                                      \
    X(HIP_INVALID_SOURCE, hipErrorInvalidSource, 300)                                              \
    X(HIP_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported, 900)                              \
    X(HIP_UNKNOWN_ERROR, hipErrorUnknown, 999)                                                     \
    X(HIP_LAUNCH_FAILED, hipErrorLaunchFailure, 719)                                               \
    X(HIP_FUNCTION_BLOCK_THREADS, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                     \
    X(HIP_FUNCTION_STATIC_SHARED, HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                         \
    X(HIP_FUNCTION_CONSTANT, HIP_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, 2)                               \
    X(HIP_FUNCTION_LOCAL, HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                  \
    X(HIP_FUNCTION_REGISTERS, HIP_FUNC_ATTRIBUTE_NUM_REGS, 4)                                      \
    X(HIP_FUNCTION_DYNAMIC_SHARED, HIP_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)            \
    X(HIP_BUFFER_ID, HIP_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                           \
    X(HIP_COPY_ANY, hipMemcpyDefault, 4)                                                           \
    X(HIP_CAPTURE_RELAXED, hipStreamCaptureModeRelaxed, 2)                                         \
    X(HIP_NOT_CAPTURING, hipStreamCaptureStatusNone, 0)                                            \
    X(HIP_STREAM_NON_BLOCKING, hipStreamNonBlocking, 1)                                            \
    X(HIP_EVENT_NO_TIMING, hipEventDisableTiming, 2)                                               \
    X(HIP_REGISTER_PORTABLE, hipHostRegisterPortable, 1)                                           \
    X(HIP_REGISTER_MAPPED, hipHostRegisterMapped, 2)                                               \
    X(HIP_ATTACH_GLOBAL, hipMemAttachGlobal, 1)

#define HIP_DEFINE_CONSTANT(ours, theirs, value) ours = (value),
enum {
    HIP_CONSTANTS(HIP_DEFINE_CONSTANT)
};

/* From HIP 7 on, a fault makes every later call fail. Beside the codes that are sticky on CUDA, it
 * may give one of these, which ordinary errors have too. */
static inline bool hip_error_may_be_sticky(int code) {
    enum {
        INVALID_VALUE = 1,
        INVALID_KERNEL_FILE = 218
    };
    return code == INVALID_VALUE || code == INVALID_KERNEL_FILE || code == HIP_INVALID_SOURCE ||
           code == HIP_UNKNOWN_ERROR;
}

/* hipDeviceProp_t as in HIP 5. Later headers redirect hipGetDeviceProperties to a new symbol, and
 * the old symbol keeps this layout. */
struct hip_properties {
    char name[256];
    size_t memory_bytes, shared_bytes;
    int registers, warp_size, block_threads;
    int unused[13];
    int multiprocessors;
    int unused_too[14];
    char target[256];
    char rest[140];
};

/* X(symbol, parameters). All return an int. */
#define HIP_REQUIRED_CALLS(X)                                                                      \
    X(hipGetDeviceCount, (int *))                                                                  \
    X(hipRuntimeGetVersion, (int *))                                                               \
    X(hipGetLastError, (void))                                                                     \
    X(hipGetDeviceProperties, (struct hip_properties *, int))                                      \
    X(hipDevicePrimaryCtxRetain, (struct native_context **, int))                                  \
    X(hipGetDevice, (int *))                                                                       \
    X(hipSetDevice, (int))                                                                         \
    X(hipDeviceSynchronize, (void))                                                                \
    X(hipThreadExchangeStreamCaptureMode, (int *))                                                 \
    X(hipPointerGetAttribute, (void *, int, void *))                                               \
    X(hipModuleLoadData, (struct native_module **, const void *))                                  \
    X(hipModuleUnload, (struct native_module *))                                                   \
    X(hipModuleGetFunction, (struct native_function **, struct native_module *, const char *))     \
    X(hipModuleGetGlobal, (void **, size_t *, struct native_module *, const char *))               \
    X(hipFuncGetAttribute, (int *, int, struct native_function *))                                 \
    X(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,                                          \
      (int *, struct native_function *, int, size_t))                                              \
    X(hipModuleOccupancyMaxPotentialBlockSize,                                                     \
      (int *, int *, struct native_function *, size_t, int))                                       \
    X(hipModuleLaunchKernel,                                                                       \
      (struct native_function *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
       unsigned, struct native_stream *, void **, void **))                                        \
    X(hipMalloc, (void **, size_t))                                                                \
    X(hipMallocManaged, (void **, size_t, unsigned))                                               \
    X(hipHostMalloc, (void **, size_t, unsigned))                                                  \
    X(hipFree, (void *))                                                                           \
    X(hipMallocAsync, (void **, size_t, struct native_stream *))                                   \
    X(hipFreeAsync, (void *, struct native_stream *))                                              \
    X(hipHostFree, (void *))                                                                       \
    X(hipHostRegister, (void *, size_t, unsigned))                                                 \
    X(hipHostUnregister, (void *))                                                                 \
    X(hipHostGetDevicePointer, (void **, void *, unsigned))                                        \
    X(hipMemcpyAsync, (void *, const void *, size_t, int, struct native_stream *))                 \
    X(hipMemsetAsync, (void *, int, size_t, struct native_stream *))                               \
    X(hipStreamCreateWithFlags, (struct native_stream **, unsigned))                               \
    X(hipStreamDestroy, (struct native_stream *))                                                  \
    X(hipStreamSynchronize, (struct native_stream *))                                              \
    X(hipStreamQuery, (struct native_stream *))                                                    \
    X(hipStreamIsCapturing, (struct native_stream *, int *))                                       \
    X(hipStreamWaitEvent, (struct native_stream *, struct native_event *, unsigned))               \
    X(hipStreamBeginCapture, (struct native_stream *, int))                                        \
    X(hipStreamEndCapture, (struct native_stream *, struct native_graph **))                       \
    X(hipGraphInstantiateWithFlags,                                                                \
      (struct native_graph_exec **, struct native_graph *, unsigned long long))                    \
    X(hipGraphLaunch, (struct native_graph_exec *, struct native_stream *))                        \
    X(hipGraphDestroy, (struct native_graph *))                                                    \
    X(hipGraphExecDestroy, (struct native_graph_exec *))                                           \
    X(hipEventCreateWithFlags, (struct native_event **, unsigned))                                 \
    X(hipEventDestroy, (struct native_event *))                                                    \
    X(hipEventRecord, (struct native_event *, struct native_stream *))                             \
    X(hipEventSynchronize, (struct native_event *))                                                \
    X(hipEventQuery, (struct native_event *))                                                      \
    X(hipEventElapsedTime, (float *, struct native_event *, struct native_event *))

/* The first two are used only by the MLIR runtime. The others came after HIP 5.2. */
#define HIP_OPTIONAL_CALLS(X)                                                                      \
    X(hipMemsetD16Async, (void *, unsigned short, size_t, struct native_stream *))                 \
    X(hipMemsetD32Async, (void *, int, size_t, struct native_stream *))                            \
    X(hipLaunchHostFunc, (struct native_stream *, void (*)(void *), void *))                       \
    X(hipModuleLaunchCooperativeKernel,                                                            \
      (struct native_function *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
       unsigned, struct native_stream *, void **))

#endif
