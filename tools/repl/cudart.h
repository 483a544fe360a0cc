/* The functions of cudart that the preload wraps, and the way to cudart's own. */
#ifndef TOOLS_REPL_CUDART_H
#define TOOLS_REPL_CUDART_H

#include "registration/hooks/hooks.h"
#include "tools/preload/entry_points.h"

typedef enum cuda_error {
    CUDA_SUCCESS = 0,
    CUDA_NO_MEMORY = 2,
    CUDA_INVALID_SYMBOL = 13,
    CUDA_INVALID_PTX = 218,
    CUDA_SYMBOL_NOT_FOUND = 302, /* of a shared object */
    CUDA_INVALID_HANDLE = 400,
    CUDA_CAPTURE_INVALIDATED = 901,
    CUDA_CAPTURE_UNJOINED = 904
} cuda_error;

/* cudart's types, as far as passing them on needs. */
struct dim3 {
    unsigned x, y, z;
};
struct stream;
struct graph;
struct graph_exec;
struct node;
struct launch_config;
struct attributes;
struct edge;
struct kernel_params {
    const void *func;
    struct dim3 grid, block;
    unsigned shared_size;
    void **arguments, **extra;
};
struct node_params {
    int type, reserved[3];
    union {
        struct kernel_params kernel; /* if the type is 0 */
        long long rest[30];
    };
};

/* A row is X(symbol, (parameter types), check), and names its parameters a, b, c and so on. These
 * are all the calls that take a launch stub or a variable's shadow. Once cudart has seen a stub
 * that is not registered, it keeps the first kernel that is registered at that address for good. */
/* clang-format off */
#define LAUNCH_SHAPE struct dim3, struct dim3, void **, size_t, struct stream *
/* In these rows the check is replaced by the stub. */
#define LAUNCH_CALLS_WITH(X, suffix)                                                               \
    X(cudaLaunchKernel##suffix, (const void *, LAUNCH_SHAPE), a)                                   \
    X(cudaLaunchCooperativeKernel##suffix, (const void *, LAUNCH_SHAPE), a)                        \
    X(cudaLaunchKernelExC##suffix, (const struct launch_config *, const void *, void **), b)
#define LAUNCH_CALLS(X) LAUNCH_CALLS_WITH(X, ) LAUNCH_CALLS_WITH(X, _ptsz)

#define KERNEL_CALLS(X)                                                                            \
    X(cudaFuncGetAttributes, (struct attributes *, const void *), input_check_kernel(&b))          \
    X(cudaFuncGetName, (const char **, const void *), input_check_kernel(&b))                      \
    X(cudaFuncGetParamCount, (const void *, size_t *), input_check_kernel(&a))                     \
    X(cudaFuncGetParamInfo, (const void *, size_t, size_t *, size_t *), input_check_kernel(&a))    \
    X(cudaFuncSetCacheConfig, (const void *, int), input_check_kernel(&a))                         \
    X(cudaFuncSetSharedMemConfig, (const void *, int), input_check_kernel(&a))                     \
    X(cudaGetFuncBySymbol, (void **, const void *), input_check_kernel(&b))                        \
    X(cudaGetKernel, (void **, const void *), input_check_kernel(&b))                              \
    X(cudaOccupancyAvailableDynamicSMemPerBlock, (size_t *, const void *, int, int),               \
      input_check_kernel(&b))                                                                      \
    X(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int *, const void *, int, size_t),           \
      input_check_kernel(&b))                                                                      \
    X(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,                                      \
      (int *, const void *, int, size_t, unsigned), input_check_kernel(&b))                        \
    X(cudaOccupancyMaxActiveClusters, (int *, const void *, const struct launch_config *),         \
      input_check_kernel(&b))                                                                      \
    X(cudaOccupancyMaxPotentialClusterSize, (int *, const void *, const struct launch_config *),   \
      input_check_kernel(&b))

#define NEW_NODE struct node **, struct graph *, struct node *const *
#define EXEC_NODE struct graph_exec *, struct node *
#define NODE_CALLS(X)                                                                              \
    X(cudaGraphAddKernelNode, (NEW_NODE, size_t, const struct kernel_params *), CHECK_PARAMS(e))   \
    X(cudaGraphKernelNodeSetParams, (struct node *, const struct kernel_params *), CHECK_PARAMS(b))\
    X(cudaGraphExecKernelNodeSetParams, (EXEC_NODE, const struct kernel_params *), CHECK_PARAMS(c))\
    X(cudaGraphNodeSetParams, (struct node *, const struct node_params *), CHECK_NODE(b))          \
    X(cudaGraphExecNodeSetParams, (EXEC_NODE, const struct node_params *), CHECK_NODE(c))          \
    X(cudaGraphAddNode_v2, (NEW_NODE, const struct edge *, size_t, const struct node_params *),    \
      CHECK_NODE(f))                                                                               \
    X(cudaGraphAddNode, (NEW_NODE, uintptr_t, uintptr_t, const struct node_params *),              \
      check_added_node(route_find(INDEX_cudaGraphAddNode, slot, caller).runtime, &e, &f,           \
                       &(struct node_params){0}))

#define TO_SYMBOL const void *, const void *, size_t, size_t, int
#define FROM_SYMBOL void *, const void *, size_t, size_t, int
#define COPY_CALLS(X, suffix, async_suffix)                                                        \
    X(cudaMemcpyToSymbol##suffix, (TO_SYMBOL), input_check_variable(&a))                           \
    X(cudaMemcpyFromSymbol##suffix, (FROM_SYMBOL), input_check_variable(&b))                       \
    X(cudaMemcpyToSymbolAsync##async_suffix, (TO_SYMBOL, struct stream *), input_check_variable(&a))\
    X(cudaMemcpyFromSymbolAsync##async_suffix, (FROM_SYMBOL, struct stream *), input_check_variable(&b))

#define VARIABLE_CALLS(X)                                                                          \
    X(cudaGraphAddMemcpyNodeToSymbol, (NEW_NODE, size_t, TO_SYMBOL), input_check_variable(&e))     \
    X(cudaGraphAddMemcpyNodeFromSymbol, (NEW_NODE, size_t, FROM_SYMBOL), input_check_variable(&f)) \
    X(cudaGraphMemcpyNodeSetParamsToSymbol, (struct node *, TO_SYMBOL), input_check_variable(&b))  \
    X(cudaGraphMemcpyNodeSetParamsFromSymbol, (struct node *, FROM_SYMBOL), input_check_variable(&c))\
    X(cudaGraphExecMemcpyNodeSetParamsToSymbol, (EXEC_NODE, TO_SYMBOL), input_check_variable(&c))  \
    X(cudaGraphExecMemcpyNodeSetParamsFromSymbol, (EXEC_NODE, FROM_SYMBOL), input_check_variable(&d))\
    X(cudaGetSymbolAddress, (void **, const void *), input_check_variable(&b))                     \
    X(cudaGetSymbolSize, (size_t *, const void *), input_check_variable(&b))

#define CHECKED_CALLS(X)                                                                           \
    KERNEL_CALLS(X) NODE_CALLS(X) COPY_CALLS(X, , ) COPY_CALLS(X, _ptds, _ptsz) VARIABLE_CALLS(X)

/* In these rows it is replaced by the change in the number of open captures. */
#define CAPTURE_CALLS_WITH(X, suffix)                                                              \
    X(cudaStreamBeginCapture##suffix, (struct stream *, int), 1)                                   \
    X(cudaStreamBeginCaptureToGraph##suffix,                                                       \
      (struct stream *, struct graph *, struct node *const *, const struct edge *, size_t, int), 1)\
    X(cudaStreamEndCapture##suffix, (struct stream *, struct graph **), -1)
#define CAPTURE_CALLS(X) CAPTURE_CALLS_WITH(X, ) CAPTURE_CALLS_WITH(X, _ptsz)

#define CUDART_CALLS(X)                                                                            \
    LAUNCH_CALLS(X) CHECKED_CALLS(X) CAPTURE_CALLS(X) X(cudaGetLastError, )                        \
    X(cudaPeekAtLastError, ) X(__cudaRegisterFatBinary, ) X(__cudaRegisterFunction, )              \
    X(__cudaRegisterVar, ) X(__cudaRegisterFatBinaryEnd, ) X(__cudaUnregisterFatBinary, )          \
    X(__cudaRegisterManagedVar, ) X(__cudaInitModule, ) X(cudaFuncSetAttribute, )
/* clang-format on */

enum {
#define ENUMERATE(name, ...) INDEX_##name,
    CUDART_CALLS(ENUMERATE)
#undef ENUMERATE
};

/* Those that the preload also calls itself. */
EXPORTED register_binary_fn __cudaRegisterFatBinary;
EXPORTED unregister_binary_fn __cudaRegisterFatBinaryEnd, __cudaUnregisterFatBinary;
EXPORTED register_function_fn __cudaRegisterFunction;
EXPORTED register_variable_fn __cudaRegisterVar;
EXPORTED void __cudaRegisterManagedVar(fatrt_vendor_handle handle, void **address,
                                       char *device_name, const char *name, int is_extern,
                                       size_t size, int is_constant, int is_global);
EXPORTED char __cudaInitModule(fatrt_vendor_handle handle);
EXPORTED cuda_error cudaGetSymbolAddress(void **address, const void *symbol);
EXPORTED cuda_error cudaFuncSetAttribute(const void *stub, int attribute, int value);

/* The route for a call that the preload itself makes. */
struct route own_route(size_t index);

/* A typed pointer to the next definition of the function, or null. */
#define CUDART(name) ((__typeof__(&name))own_route(INDEX_##name).function)

#endif
