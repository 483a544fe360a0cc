/* gpu.h on cudart. */
#include <cuda_runtime_api.h>

#define ONE ((dim3){1, 1, 1})

GPU_CALL gpu_load(const void *image, const char *name, void **code, cuda_function *kernel) {
    int result = cudaLibraryLoadData((cudaLibrary_t *)code, image, NULL, NULL, 0, NULL, NULL, 0);
    return result ? result : (int)cudaLibraryGetKernel((cudaKernel_t *)kernel, *code, name);
}

#define gpu_start() cudaSetDevice(0)
#define gpu_reset() cudaDeviceReset()
#define gpu_wait() cudaDeviceSynchronize()
#define gpu_unload(code) cudaLibraryUnload(code)
#define gpu_launch(kernel, stream)                                                                 \
    cudaLaunchKernel(kernel, ONE, ONE, NULL, 0, (cudaStream_t)(stream))
#define gpu_alloc(pointer, size) cudaMalloc(pointer, size)
#define gpu_free(pointer) cudaFree(pointer)
#define gpu_clear(pointer, size) cudaMemsetAsync(pointer, 0, size, NULL)
#define gpu_stream_create(stream) cudaStreamCreate((cudaStream_t *)(stream))
#define gpu_stream_destroy(stream) cudaStreamDestroy((cudaStream_t)(stream))
#define gpu_event_create(event) cudaEventCreate((cudaEvent_t *)(event))
#define gpu_event_destroy(event) cudaEventDestroy((cudaEvent_t)(event))
#define gpu_event_wait(event) cudaEventSynchronize((cudaEvent_t)(event))
#define gpu_launch_with(kernel, blocks, threads, shared_bytes, stream, args)                       \
    cudaLaunchKernel(kernel, (dim3){blocks, 1, 1}, (dim3){threads, 1, 1}, args, shared_bytes,      \
                     (cudaStream_t)(stream))
#define gpu_stream_wait(stream) cudaStreamSynchronize((cudaStream_t)(stream))
#define gpu_event_record(event, stream)                                                            \
    cudaEventRecord((cudaEvent_t)(event), (cudaStream_t)(stream))
#define gpu_capture_begin(stream)                                                                  \
    cudaStreamBeginCapture((cudaStream_t)(stream), cudaStreamCaptureModeGlobal)
#define gpu_capture_end(stream, graph)                                                             \
    cudaStreamEndCapture((cudaStream_t)(stream), (cudaGraph_t *)(graph))
#define gpu_graph_instantiate(exec, graph) cudaGraphInstantiate((cudaGraphExec_t *)(exec), graph, 0)
#define gpu_graph_launch(exec, stream) cudaGraphLaunch(exec, (cudaStream_t)(stream))
#define gpu_use_device(device) cudaSetDevice(device)
#define gpu_find(kernel, code, name) cudaLibraryGetKernel((cudaKernel_t *)(kernel), code, name)
