/* A scenario's steps on cudart. */
#include "tests/scenario/cudart.h"
#include "tests/scenario/steps.h"

#include <stdlib.h>

static cudart_stream native(struct stream stream) {
    return (cudart_stream)(uintptr_t)stream.handle;
}

/* The launch loads its kernel now, as looking it up does on fatrt. */
bool step_start(void) {
    return !cudaSetDevice(0) && step_launch_slow((struct stream){0}, 0);
}

bool step_allocate(enum memory_kind kind, struct memory *memory) {
    void *address = NULL;
    int error = kind == DEVICE    ? cudaMalloc(&address, sizeof(int))
                : kind == MANAGED ? cudaMallocManaged(&address, sizeof(int), CUDART_ATTACH_GLOBAL)
                                  : cudaMallocHost(&address, sizeof(int));
    *memory = (struct memory){kind, address, 0};
    return !error;
}

bool step_free(struct memory memory) {
    return !(memory.kind == PINNED ? cudaFreeHost(memory.address) : cudaFree(memory.address));
}

bool step_read(struct memory memory, int *value) {
    return !cudaMemcpy(value, memory.address, sizeof *value, CUDART_TO_HOST);
}

bool step_create_stream(struct stream *stream) {
    cudart_stream made = NULL;
    int error = cudaStreamCreateWithFlags(&made, CUDART_NON_BLOCKING);
    stream->handle = (uintptr_t)made;
    return !error;
}

bool step_wait(struct stream stream) {
    return !cudaStreamSynchronize(native(stream));
}

bool step_destroy_stream(struct stream stream) {
    return !cudaStreamDestroy(native(stream));
}

bool step_wait_for_device(void) {
    return !cudaDeviceSynchronize();
}

static bool launch(const void *stub, struct stream stream, void **args) {
    const struct cudart_dim3 one = {1, 1, 1};
    return !cudaLaunchKernel(stub, one, one, args, 0, native(stream));
}

bool step_launch_set(struct stream stream, struct memory memory, int value) {
    return launch(set_stub, stream, (void *[]){(void *)&memory.address, &value});
}

bool step_launch_slow(struct stream stream, uint32_t milliseconds) {
    return launch(slow_stub, stream, (void *[]){&milliseconds});
}

bool step_allocate_in_order(struct stream stream, struct memory *memory) {
    void *address = NULL;
    int error = cudaMallocAsync(&address, sizeof(int), native(stream));
    *memory = (struct memory){DEVICE, address, 0};
    return !error;
}

bool step_free_in_order(struct stream stream, struct memory memory) {
    return !cudaFreeAsync(memory.address, native(stream));
}

bool step_begin_capture(struct stream stream) {
    return !cudaStreamBeginCapture(native(stream), CUDART_CAPTURE_RELAXED);
}

bool step_end_capture(struct stream stream, struct graph *graph) {
    cudart_graph captured = NULL;
    cudart_graph_exec exec = NULL;
    bool made = !cudaStreamEndCapture(native(stream), &captured) &&
                !cudaGraphInstantiate(&exec, captured, 0) && !cudaGraphDestroy(captured);
    graph->handle = (uintptr_t)exec;
    return made;
}

bool step_launch_graph(struct stream stream, struct graph graph) {
    return !cudaGraphLaunch((cudart_graph_exec)(uintptr_t)graph.handle, native(stream));
}

bool step_at_exit(void (*handler)(void)) {
    return atexit(handler) == 0;
}
