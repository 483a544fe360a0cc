/* What the scenarios need of cudart, declared here so that they build without a toolkit. The
 * functions come from the real cudart and kernels.cu, or from fake_cudart.c. */
#ifndef TESTS_SCENARIO_CUDART_H
#define TESTS_SCENARIO_CUDART_H

#include <stddef.h>

typedef struct native_stream *cudart_stream;
typedef struct native_graph *cudart_graph;
typedef struct native_graph_exec *cudart_graph_exec;

struct cudart_dim3 {
    unsigned x, y, z;
};

enum {
    CUDART_NON_BLOCKING = 1,
    CUDART_ATTACH_GLOBAL = 1,
    CUDART_CAPTURE_RELAXED = 2,
    CUDART_TO_HOST = 2
};

int cudaSetDevice(int device);
int cudaMalloc(void **address, size_t size);
int cudaMallocManaged(void **address, size_t size, unsigned flags);
int cudaMallocHost(void **address, size_t size);
int cudaFree(void *address);
int cudaFreeHost(void *address);
int cudaMemcpy(void *to, const void *from, size_t size, int direction);
int cudaStreamCreateWithFlags(cudart_stream *stream, unsigned flags);
int cudaStreamSynchronize(cudart_stream stream);
int cudaStreamDestroy(cudart_stream stream);
int cudaMallocAsync(void **address, size_t size, cudart_stream stream);
int cudaFreeAsync(void *address, cudart_stream stream);
int cudaStreamBeginCapture(cudart_stream stream, int mode);
int cudaStreamEndCapture(cudart_stream stream, cudart_graph *graph);
int cudaGraphInstantiate(cudart_graph_exec *exec, cudart_graph graph, unsigned long long flags);
int cudaGraphDestroy(cudart_graph graph);
int cudaGraphLaunch(cudart_graph_exec exec, cudart_stream stream);
int cudaDeviceSynchronize(void);
int cudaLaunchKernel(const void *stub, struct cudart_dim3 grid, struct cudart_dim3 block,
                     void **args, size_t shared_bytes, cudart_stream stream);

/* The host stubs of the two kernels. */
__attribute__((visibility("hidden"))) extern const void *const set_stub, *const slow_stub;

#endif
