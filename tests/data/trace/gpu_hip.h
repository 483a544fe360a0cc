/* gpu.h on HIP. */
#include "tests/support/hip_api.h"

#define DECLARE(name, parameters) int name parameters;
HIP_REQUIRED_CALLS(DECLARE)
HIP_TEST_CALLS(DECLARE)

GPU_CALL gpu_load(const void *image, const char *name, void **code, cuda_function *kernel) {
    int result = hipModuleLoadData((cuda_module *)code, image);
    return result ? result : hipModuleGetFunction(kernel, *code, name);
}

#define gpu_start() hipInit(0)
#define gpu_reset() hipDeviceReset()
#define gpu_wait() hipDeviceSynchronize()
#define gpu_unload(code) hipModuleUnload(code)
#define gpu_launch(kernel, stream)                                                                 \
    hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL)
#define gpu_alloc(pointer, size) hipMalloc(pointer, size)
#define gpu_free(pointer) hipFree(pointer)
#define gpu_clear(pointer, size) hipMemsetAsync(pointer, 0, size, NULL)
#define gpu_stream_create(stream) hipStreamCreateWithFlags(stream, 0)
#define gpu_stream_destroy(stream) hipStreamDestroy(stream)
#define gpu_event_create(event) hipEventCreateWithFlags(event, 0)
#define gpu_event_destroy(event) hipEventDestroy(event)
#define gpu_event_wait(event) hipEventSynchronize(event)
#define gpu_launch_with(kernel, blocks, threads, shared_bytes, stream, args)                       \
    hipModuleLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, args, NULL)
#define gpu_stream_wait(stream) hipStreamSynchronize(stream)
#define gpu_event_record(event, stream) hipEventRecord(event, stream)
#define gpu_capture_begin(stream) hipStreamBeginCapture(stream, 0)
#define gpu_capture_end(stream, graph) hipStreamEndCapture(stream, (struct native_graph **)(graph))
#define gpu_graph_instantiate(exec, graph)                                                         \
    hipGraphInstantiateWithFlags((struct native_graph_exec **)(exec), graph, 0)
#define gpu_graph_launch(exec, stream) hipGraphLaunch(exec, stream)
#define gpu_use_device(device) hipSetDevice(device)
#define gpu_find(kernel, code, name) hipModuleGetFunction(kernel, code, name)
