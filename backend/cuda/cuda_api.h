/* The part of the CUDA driver's ABI that fatrt uses, declared here so that building needs no
 * toolkit. tests/programs/vendor_headers.cpp checks it against the real header. */
#ifndef BACKEND_CUDA_CUDA_API_H
#define BACKEND_CUDA_CUDA_API_H

#include <stddef.h>
#include <stdint.h>

struct native_context;
struct native_library;
struct native_module;
struct native_function;
struct native_stream;
struct native_event;
struct native_graph;
struct native_graph_exec;

typedef struct native_context *cuda_context;
typedef struct native_library *cuda_library;
typedef struct native_module *cuda_module;
typedef struct native_function *cuda_function;
typedef struct native_stream *cuda_stream;
typedef struct native_event *cuda_event;
typedef struct native_graph *cuda_graph;
typedef struct native_graph_exec *cuda_graph_exec;
typedef unsigned long long cuda_address;
typedef size_t cuda_shared_size(int block_threads);

/* X(our name, the vendor's name, value) */
#define CUDA_CONSTANTS(X)                                                                          \
    X(CUDA_DEVICE_BLOCK_THREADS, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                     \
    X(CUDA_DEVICE_WARP_SIZE, CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10)                                    \
    X(CUDA_DEVICE_MULTIPROCESSORS, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                   \
    X(CUDA_DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                         \
    X(CUDA_DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                         \
    X(CUDA_DEVICE_SHARED_OPT_IN, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)        \
    X(CUDA_FUNCTION_BLOCK_THREADS, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                     \
    X(CUDA_FUNCTION_STATIC_SHARED, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                         \
    X(CUDA_FUNCTION_CONSTANT, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, 2)                               \
    X(CUDA_FUNCTION_LOCAL, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                  \
    X(CUDA_FUNCTION_REGISTERS, CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                      \
    X(CUDA_FUNCTION_DYNAMIC_SHARED, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)            \
    X(CUDA_FUNCTION_CARVEOUT, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9)               \
    X(CUDA_FUNCTION_LARGE_CLUSTERS, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14)       \
    X(CUDA_FUNCTION_PTX_TARGET, CU_FUNC_ATTRIBUTE_PTX_VERSION, 5)                                  \
    X(CUDA_FUNCTION_BINARY_TARGET, CU_FUNC_ATTRIBUTE_BINARY_VERSION, 6)                            \
    X(CUDA_FUNCTION_CACHES_LOADS, CU_FUNC_ATTRIBUTE_CACHE_MODE_CA, 7)                              \
    X(CUDA_FUNCTION_NEEDS_CLUSTER, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, 10)                 \
    X(CUDA_FUNCTION_CLUSTER_X, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 11)                       \
    X(CUDA_FUNCTION_CLUSTER_Y, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 12)                      \
    X(CUDA_FUNCTION_CLUSTER_Z, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 13)                       \
    X(CUDA_FUNCTION_SCHEDULING, CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 15)        \
    X(CUDA_JIT_MAX_REGISTERS, CU_JIT_MAX_REGISTERS, 0)                                             \
    X(CUDA_JIT_REPORT, CU_JIT_INFO_LOG_BUFFER, 3)                                                  \
    X(CUDA_JIT_REPORT_SIZE, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, 4)                                  \
    X(CUDA_JIT_ERRORS, CU_JIT_ERROR_LOG_BUFFER, 5)                                                 \
    X(CUDA_JIT_ERRORS_SIZE, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                 \
    X(CUDA_JIT_OPTIMIZATION, CU_JIT_OPTIMIZATION_LEVEL, 7)                                         \
    X(CUDA_JIT_DEBUG_INFO, CU_JIT_GENERATE_DEBUG_INFO, 11)                                         \
    X(CUDA_JIT_VERBOSE, CU_JIT_LOG_VERBOSE, 12)                                                    \
    X(CUDA_JIT_LINE_INFO, CU_JIT_GENERATE_LINE_INFO, 13)                                           \
    X(CUDA_LAUNCH_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2)                                 \
    X(CUDA_LAUNCH_CLUSTER, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                               \
    X(CUDA_LAUNCH_SCHEDULING, CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE, 5)         \
    X(CUDA_LAUNCH_DEPENDENT, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, 6)             \
    X(CUDA_LAUNCH_PRIORITY, CU_LAUNCH_ATTRIBUTE_PRIORITY, 8)                                       \
    X(CUDA_LAUNCH_SYNC_DOMAIN, CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN, 10)                            \
    X(CUDA_LAUNCH_CARVEOUT, CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 14)              \
    X(CUDA_CAPTURE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                     \
    X(CUDA_GRAPH_AUTO_FREE, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH, 1)                    \
    X(CUDA_GRAPH_PRIORITIES, CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY, 8)                     \
    X(CUDA_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING, 1)                                         \
    X(CUDA_EVENT_NO_TIMING, CU_EVENT_DISABLE_TIMING, 2)                                            \
    X(CUDA_REGISTER_PORTABLE, CU_MEMHOSTREGISTER_PORTABLE, 1)                                      \
    X(CUDA_REGISTER_MAPPED, CU_MEMHOSTREGISTER_DEVICEMAP, 2)                                       \
    X(CUDA_POINTER_CONTEXT, CU_POINTER_ATTRIBUTE_CONTEXT, 1)                                       \
    X(CUDA_POINTER_BUFFER_ID, CU_POINTER_ATTRIBUTE_BUFFER_ID, 7)                                   \
    X(CUDA_ATTACH_GLOBAL, CU_MEM_ATTACH_GLOBAL, 1)

#define CUDA_DEFINE_CONSTANT(ours, theirs, value) ours = (value),
enum {
    CUDA_CONSTANTS(CUDA_DEFINE_CONSTANT)
};

struct cuda_launch_attribute {
    int id;
    union {
        unsigned words[16];
        void *alignment;
    } value;
};

struct cuda_tensor_map {
    uint64_t opaque[16];
} __attribute__((aligned(128)));

struct cuda_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    cuda_stream stream;
    struct cuda_launch_attribute *attributes;
    unsigned attribute_count;
};

/* X(symbol, parameters). All return an int. These are in every driver for CUDA 12.0 or later. */
#define CUDA_REQUIRED_CALLS(X)                                                                     \
    X(cuInit, (unsigned))                                                                          \
    X(cuDriverGetVersion, (int *))                                                                 \
    X(cuGetErrorName, (int, const char **))                                                        \
    X(cuDeviceGetCount, (int *))                                                                   \
    X(cuDeviceGetName, (char *, int, int))                                                         \
    X(cuDeviceGetAttribute, (int *, int, int))                                                     \
    X(cuDeviceTotalMem_v2, (size_t *, int))                                                        \
    X(cuDevicePrimaryCtxRetain, (cuda_context *, int))                                             \
    X(cuDevicePrimaryCtxRelease_v2, (int))                                                         \
    X(cuDevicePrimaryCtxGetState, (int, unsigned *, int *))                                        \
    X(cuCtxGetId, (cuda_context, unsigned long long *))                                            \
    X(cuCtxGetCurrent, (cuda_context *))                                                           \
    X(cuCtxPushCurrent_v2, (cuda_context))                                                         \
    X(cuCtxPopCurrent_v2, (cuda_context *))                                                        \
    X(cuCtxGetDevice, (int *))                                                                     \
    X(cuCtxSynchronize, (void))                                                                    \
    X(cuThreadExchangeStreamCaptureMode, (int *))                                                  \
    X(cuLibraryLoadData,                                                                           \
      (cuda_library *, const void *, int *, void **, unsigned, int *, void **, unsigned))          \
    X(cuLibraryUnload, (cuda_library))                                                             \
    X(cuLibraryGetModule, (cuda_module *, cuda_library))                                           \
    X(cuModuleUnload, (cuda_module))                                                               \
    X(cuModuleGetFunction, (cuda_function *, cuda_module, const char *))                           \
    X(cuModuleGetGlobal_v2, (cuda_address *, size_t *, cuda_module, const char *))                 \
    X(cuFuncGetAttribute, (int *, int, cuda_function))                                             \
    X(cuFuncSetAttribute, (cuda_function, int, int))                                               \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, cuda_function, int, size_t))            \
    X(cuOccupancyMaxPotentialBlockSize,                                                            \
      (int *, int *, cuda_function, cuda_shared_size *, size_t, int))                              \
    X(cuLaunchKernel, (cuda_function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,  \
                       unsigned, cuda_stream, void **, void **))                                   \
    X(cuLaunchKernelEx, (const struct cuda_launch_config *, cuda_function, void **, void **))      \
    X(cuMemAlloc_v2, (cuda_address *, size_t))                                                     \
    X(cuMemAllocManaged, (cuda_address *, size_t, unsigned))                                       \
    X(cuMemAllocHost_v2, (void **, size_t))                                                        \
    X(cuMemFree_v2, (cuda_address))                                                                \
    X(cuMemAllocAsync, (cuda_address *, size_t, cuda_stream))                                      \
    X(cuMemFreeAsync, (cuda_address, cuda_stream))                                                 \
    X(cuMemFreeHost, (void *))                                                                     \
    X(cuMemHostRegister_v2, (void *, size_t, unsigned))                                            \
    X(cuMemHostUnregister, (void *))                                                               \
    X(cuMemHostGetDevicePointer_v2, (cuda_address *, void *, unsigned))                            \
    X(cuMemcpyAsync, (cuda_address, cuda_address, size_t, cuda_stream))                            \
    X(cuMemsetD8Async, (cuda_address, unsigned char, size_t, cuda_stream))                         \
    X(cuStreamCreate, (cuda_stream *, unsigned))                                                   \
    X(cuStreamDestroy_v2, (cuda_stream))                                                           \
    X(cuStreamSynchronize, (cuda_stream))                                                          \
    X(cuStreamQuery, (cuda_stream))                                                                \
    X(cuStreamWaitEvent, (cuda_stream, cuda_event, unsigned))                                      \
    X(cuStreamIsCapturing, (cuda_stream, int *))                                                   \
    X(cuStreamBeginCapture_v2, (cuda_stream, int))                                                 \
    X(cuStreamEndCapture, (cuda_stream, cuda_graph *))                                             \
    X(cuGraphInstantiateWithFlags, (cuda_graph_exec *, cuda_graph, unsigned long long))            \
    X(cuGraphLaunch, (cuda_graph_exec, cuda_stream))                                               \
    X(cuGraphDestroy, (cuda_graph))                                                                \
    X(cuGraphExecDestroy, (cuda_graph_exec))                                                       \
    X(cuEventCreate, (cuda_event *, unsigned))                                                     \
    X(cuEventDestroy_v2, (cuda_event))                                                             \
    X(cuEventRecord, (cuda_event, cuda_stream))                                                    \
    X(cuEventSynchronize, (cuda_event))                                                            \
    X(cuEventQuery, (cuda_event))                                                                  \
    X(cuEventElapsedTime, (float *, cuda_event, cuda_event))

/* The first is needed only for memory that outlives its context, and the next three by the MLIR
 * runtime. The next four came with CUDA 12.4, and the last with 12.5. */
#define CUDA_OPTIONAL_CALLS(X)                                                                     \
    X(cuPointerGetAttribute, (void *, int, cuda_address))                                          \
    X(cuMemsetD16Async, (cuda_address, unsigned short, size_t, cuda_stream))                       \
    X(cuMemsetD32Async, (cuda_address, unsigned, size_t, cuda_stream))                             \
    X(cuTensorMapEncodeTiled,                                                                      \
      (struct cuda_tensor_map *, int, unsigned, void *, const uint64_t *, const uint64_t *,        \
       const unsigned *, const unsigned *, int, int, int, int))                                    \
    X(cuFuncGetParamInfo, (cuda_function, size_t, size_t *, size_t *))                             \
    X(cuFuncLoad, (cuda_function))                                                                 \
    X(cuModuleGetFunctionCount, (unsigned *, cuda_module))                                         \
    X(cuModuleEnumerateFunctions, (cuda_function *, unsigned, cuda_module))                        \
    X(cuCtxRecordEvent, (cuda_context, cuda_event))

#endif
