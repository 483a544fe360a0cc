/* A cudart for the fake driver, on which the real one does not start. It passes each call on, and
 * does nothing at exit. It loads the PTX that $SCENARIO_IMAGE names. */
#include "tests/scenario/cudart.h"
#include "tests/support/driver_api.h"
#include "util/blob.h"

#include <stdlib.h>

#define DECLARE_FUNCTION(name, parameters) int name parameters;
CUDA_ALL_CALLS(DECLARE_FUNCTION)

static cuda_context primary;
static cuda_function set, slow;
const void *const set_stub = (const void *)&set, *const slow_stub = (const void *)&slow;

#define IN_CONTEXT(call) (cuCtxSetCurrent(primary) || (call))

int cudaSetDevice(int device) {
    struct blob image = {0};
    cuda_module module = NULL;
    if (primary)
        return 0;
    int failed = blob_read_file(&image, getenv("SCENARIO_IMAGE"), UINT32_MAX);
    blob_append_zeros(&image, 1);
    failed = failed || cuInit(0) || cuDevicePrimaryCtxRetain(&primary, device) ||
             IN_CONTEXT(cuModuleLoadData(&module, image.data)) ||
             cuModuleGetFunction(&set, module, "set") || cuModuleGetFunction(&slow, module, "slow");
    blob_free(&image);
    return failed;
}

int cudaMalloc(void **address, size_t size) {
    return IN_CONTEXT(cuMemAlloc_v2((cuda_address *)address, size));
}

int cudaMallocManaged(void **address, size_t size, unsigned flags) {
    return IN_CONTEXT(cuMemAllocManaged((cuda_address *)address, size, flags));
}

int cudaMallocHost(void **address, size_t size) {
    return IN_CONTEXT(cuMemAllocHost_v2(address, size));
}

int cudaFree(void *address) {
    return IN_CONTEXT(cuMemFree_v2((uintptr_t)address));
}

int cudaFreeHost(void *address) {
    return IN_CONTEXT(cuMemFreeHost(address));
}

int cudaMemcpy(void *to, const void *from, size_t size, int direction) {
    (void)direction;
    return IN_CONTEXT(cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, NULL)) ||
           cuStreamSynchronize(NULL);
}

int cudaStreamCreateWithFlags(cudart_stream *stream, unsigned flags) {
    return IN_CONTEXT(cuStreamCreate(stream, flags));
}

int cudaStreamSynchronize(cudart_stream stream) {
    return IN_CONTEXT(cuStreamSynchronize(stream));
}

int cudaStreamDestroy(cudart_stream stream) {
    return IN_CONTEXT(cuStreamDestroy_v2(stream));
}

int cudaDeviceSynchronize(void) {
    return IN_CONTEXT(cuCtxSynchronize());
}

int cudaLaunchKernel(const void *stub, struct cudart_dim3 grid, struct cudart_dim3 block,
                     void **args, size_t shared_bytes, cudart_stream stream) {
    return IN_CONTEXT(cuLaunchKernel(*(const cuda_function *)stub, grid.x, grid.y, grid.z, block.x,
                                     block.y, block.z, (unsigned)shared_bytes, stream, args, NULL));
}

int cudaMallocAsync(void **address, size_t size, cudart_stream stream) {
    return IN_CONTEXT(cuMemAllocAsync((cuda_address *)address, size, stream));
}

int cudaFreeAsync(void *address, cudart_stream stream) {
    return IN_CONTEXT(cuMemFreeAsync((uintptr_t)address, stream));
}

int cudaStreamBeginCapture(cudart_stream stream, int mode) {
    return IN_CONTEXT(cuStreamBeginCapture_v2(stream, mode));
}

int cudaStreamEndCapture(cudart_stream stream, cudart_graph *graph) {
    return IN_CONTEXT(cuStreamEndCapture(stream, graph));
}

int cudaGraphInstantiate(cudart_graph_exec *exec, cudart_graph graph, unsigned long long flags) {
    return IN_CONTEXT(cuGraphInstantiateWithFlags(exec, graph, flags));
}

int cudaGraphDestroy(cudart_graph graph) {
    return IN_CONTEXT(cuGraphDestroy(graph));
}

int cudaGraphLaunch(cudart_graph_exec exec, cudart_stream stream) {
    return IN_CONTEXT(cuGraphLaunch(exec, stream));
}
