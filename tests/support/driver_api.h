/* The driver calls that tests make directly, beyond those that fatrt makes itself. */
#ifndef TESTS_SUPPORT_DRIVER_API_H
#define TESTS_SUPPORT_DRIVER_API_H

#include "backend/cuda/cuda_api.h"
#include "tools/trace/intercept/requests.h"

struct cuda_context_parameters;
struct cuda_device_resource;
typedef struct native_resource_set *cuda_resource_set;
typedef struct native_green_context *cuda_green_context;

#define CUDA_TEST_CALLS(X)                                                                         \
    X(cuCtxCreate_v4, (cuda_context *, struct cuda_context_parameters *, unsigned, int))           \
    X(cuCtxDestroy_v2, (cuda_context))                                                             \
    X(cuDeviceGetDevResource, (int, struct cuda_device_resource *, int))                           \
    X(cuDevResourceGenerateDesc, (cuda_resource_set *, struct cuda_device_resource *, unsigned))   \
    X(cuGreenCtxCreate, (cuda_green_context *, cuda_resource_set, int, unsigned))                  \
    X(cuCtxFromGreenCtx, (cuda_context *, cuda_green_context))                                     \
    X(cuGreenCtxDestroy, (cuda_green_context))                                                     \
    X(cuCtxSetCurrent, (cuda_context))                                                             \
    X(cuDevicePrimaryCtxReset_v2, (int))                                                           \
    X(cuModuleLoadData, (cuda_module *, const void *))                                             \
    X(cuMemGetInfo_v2, (size_t *, size_t *))                                                       \
    X(cuGetProcAddress_v2, (const char *, void **, int, uint64_t, int *))                          \
    X(cuLibraryGetKernel, (cuda_function *, cuda_library, const char *))                           \
    X(cuMemAddressReserve, (cuda_address *, size_t, size_t, cuda_address, unsigned long long))     \
    X(cuMemAddressFree, (cuda_address, size_t))                                                    \
    X(cuIpcOpenMemHandle_v2, (cuda_address *, struct ipc_handle, unsigned))                        \
    X(cuIpcCloseMemHandle, (cuda_address))                                                         \
    X(cuStreamWriteValue32_v2, (cuda_stream, cuda_address, uint32_t, unsigned))                    \
    X(cuKernelGetParamInfo, (cuda_function, size_t, size_t *, size_t *))                           \
    X(cuKernelGetAttribute, (int *, int, cuda_function, int))                                      \
    X(cuKernelGetFunction, (cuda_function *, cuda_function))                                       \
    X(cuKernelGetName, (const char **, cuda_function))                                             \
    X(cuFuncGetName, (const char **, cuda_function))                                               \
    X(cuLibraryGetKernelCount, (unsigned *, cuda_library))                                         \
    X(cuLibraryEnumerateKernels, (cuda_function *, unsigned, cuda_library))

#define CUDA_ALL_CALLS(X) CUDA_REQUIRED_CALLS(X) CUDA_OPTIONAL_CALLS(X) CUDA_TEST_CALLS(X)

#endif
