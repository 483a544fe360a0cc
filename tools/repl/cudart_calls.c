/* The calls of cudart that take a launch stub or a variable's shadow. Once cudart has seen a stub
 * unregistered, it keeps the first kernel that is registered at that address for good. */
#include "tools/repl/input.h"

/* cudart's types, as far as passing them on needs. */
typedef struct {
    unsigned x, y, z;
} dim3;
typedef struct stream *stream;
typedef struct graph *graph;
typedef struct graph_exec *graph_exec;
typedef struct node *node;
struct launch_config;
struct attributes;
struct edge;
struct kernel_params {
    const void *func;
};
struct node_params {
    int type, reserved[3];
    struct kernel_params kernel; /* if the type is 0 */
};

static _Thread_local cuda_error refusal;

cuda_error cudaPeekAtLastError(void) {
    return refusal                       ? refusal
           : CUDART(cudaPeekAtLastError) ? CUDART(cudaPeekAtLastError)()
                                         : CUDA_SYMBOL_NOT_FOUND;
}

cuda_error cudaGetLastError(void) {
    cuda_error theirs =
        CUDART(cudaGetLastError) ? CUDART(cudaGetLastError)() : CUDA_SYMBOL_NOT_FOUND;
    cuda_error ours = refusal;
    refusal = CUDA_SUCCESS;
    return ours ? ours : theirs;
}

static cuda_error noted(cuda_error error, bool is_ours) {
    if (error)
        refusal = is_ours ? error : CUDA_SUCCESS;
    return error;
}

#define GUARDED(name, check, parameters, ...)                                                      \
    EXPORTED cuda_error name parameters;                                                           \
    cuda_error name parameters {                                                                   \
        __typeof__(&name) real = CUDART(name);                                                     \
        cuda_error error = real ? (check) : CUDA_SYMBOL_NOT_FOUND;                                 \
        return error ? noted(error, true) : noted(real(__VA_ARGS__), false);                       \
    }
#define KERNEL(name, parameters, ...)                                                              \
    GUARDED(name, input_check_symbol(func, true), parameters, __VA_ARGS__)
#define VARIABLE(name, parameters, ...)                                                            \
    GUARDED(name, input_check_symbol(symbol, false), parameters, __VA_ARGS__)
#define NODE(name, parameters, ...) GUARDED(name, check_node(params), parameters, __VA_ARGS__)
#define KERNEL_NODE(name, parameters, ...)                                                         \
    GUARDED(name, input_check_symbol(params ? params->func : NULL, true), parameters, __VA_ARGS__)

static cuda_error check_node(const struct node_params *params) {
    return input_check_symbol(params && params->type == 0 ? params->kernel.func : NULL, true);
}

// clang-format off
#define LAUNCHES(suffix) \
    KERNEL(cudaLaunchKernel##suffix, \
           (const void *func, dim3 grid, dim3 block, void **args, size_t shared, stream on), \
           func, grid, block, args, shared, on) \
    KERNEL(cudaLaunchCooperativeKernel##suffix, \
           (const void *func, dim3 grid, dim3 block, void **args, size_t shared, stream on), \
           func, grid, block, args, shared, on) \
    KERNEL(cudaLaunchKernelExC##suffix, \
           (const struct launch_config *config, const void *func, void **args), config, func, args)
LAUNCHES()
LAUNCHES(_ptsz)

KERNEL(cudaFuncGetAttributes, (struct attributes *out, const void *func), out, func)
KERNEL(cudaFuncGetName, (const char **name, const void *func), name, func)
KERNEL(cudaFuncGetParamCount, (const void *func, size_t *count), func, count)
KERNEL(cudaFuncGetParamInfo, (const void *func, size_t index, size_t *offset, size_t *size),
       func, index, offset, size)
KERNEL(cudaFuncSetAttribute, (const void *func, int attribute, int value), func, attribute, value)
KERNEL(cudaFuncSetCacheConfig, (const void *func, int config), func, config)
KERNEL(cudaFuncSetSharedMemConfig, (const void *func, int config), func, config)
KERNEL(cudaGetFuncBySymbol, (void **function, const void *func), function, func)
KERNEL(cudaGetKernel, (void **kernel, const void *func), kernel, func)
KERNEL(cudaOccupancyAvailableDynamicSMemPerBlock,
       (size_t *shared, const void *func, int blocks, int block), shared, func, blocks, block)
KERNEL(cudaOccupancyMaxActiveBlocksPerMultiprocessor,
       (int *blocks, const void *func, int block, size_t shared), blocks, func, block, shared)
KERNEL(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
       (int *blocks, const void *func, int block, size_t shared, unsigned flags),
       blocks, func, block, shared, flags)
KERNEL(cudaOccupancyMaxActiveClusters,
       (int *count, const void *func, const struct launch_config *config), count, func, config)
KERNEL(cudaOccupancyMaxPotentialClusterSize,
       (int *size, const void *func, const struct launch_config *config), size, func, config)

KERNEL_NODE(cudaGraphAddKernelNode,
            (node *added, graph in, const node *after, size_t count, const struct kernel_params *params),
            added, in, after, count, params)
KERNEL_NODE(cudaGraphKernelNodeSetParams, (node it, const struct kernel_params *params), it, params)
KERNEL_NODE(cudaGraphExecKernelNodeSetParams,
            (graph_exec in, node it, const struct kernel_params *params), in, it, params)
NODE(cudaGraphNodeSetParams, (node it, struct node_params *params), it, params)
NODE(cudaGraphExecNodeSetParams, (graph_exec in, node it, struct node_params *params), in, it, params)
NODE(cudaGraphAddNode_v2,
     (node *added, graph in, const node *after, const struct edge *edges, size_t count,
      struct node_params *params), added, in, after, edges, count, params)

#define LIST(...) __VA_ARGS__
#define COPIES(to_name, from_name, before, before_names, after, after_names) \
    VARIABLE(to_name, (LIST before const void *symbol, const void *from, size_t size, size_t offset, \
                       int kind LIST after), \
             LIST before_names symbol, from, size, offset, kind LIST after_names) \
    VARIABLE(from_name, (LIST before void *to, const void *symbol, size_t size, size_t offset, \
                         int kind LIST after), \
             LIST before_names to, symbol, size, offset, kind LIST after_names)
COPIES(cudaMemcpyToSymbol, cudaMemcpyFromSymbol, (), (), (), ())
COPIES(cudaMemcpyToSymbol_ptds, cudaMemcpyFromSymbol_ptds, (), (), (), ())
COPIES(cudaMemcpyToSymbolAsync, cudaMemcpyFromSymbolAsync, (), (), (, stream on), (, on))
COPIES(cudaMemcpyToSymbolAsync_ptsz, cudaMemcpyFromSymbolAsync_ptsz, (), (), (, stream on), (, on))
COPIES(cudaGraphAddMemcpyNodeToSymbol, cudaGraphAddMemcpyNodeFromSymbol,
       (node *added, graph in, const node *after, size_t count,), (added, in, after, count,), (), ())
COPIES(cudaGraphMemcpyNodeSetParamsToSymbol, cudaGraphMemcpyNodeSetParamsFromSymbol,
       (node it,), (it,), (), ())
COPIES(cudaGraphExecMemcpyNodeSetParamsToSymbol, cudaGraphExecMemcpyNodeSetParamsFromSymbol,
       (graph_exec in, node it,), (in, it,), (), ())
VARIABLE(cudaGetSymbolAddress, (void **address, const void *symbol), address, symbol)
VARIABLE(cudaGetSymbolSize, (size_t *size, const void *symbol), size, symbol)
// clang-format on

/* Before CUDA 13 it has no edges, so its parameters come one place earlier. */
static cuda_error check_added_node(uintptr_t fifth, const struct node_params *sixth) {
    int version = 0;
    if (CUDART(cudaRuntimeGetVersion))
        CUDART(cudaRuntimeGetVersion)(&version);
    return check_node(version >= 13000 ? sixth : (const struct node_params *)fifth);
}

GUARDED(cudaGraphAddNode, check_added_node(fifth, sixth),
        (node * added, graph in, const node *after, uintptr_t fourth, uintptr_t fifth,
         struct node_params *sixth),
        added, in, after, fourth, fifth, sixth)
