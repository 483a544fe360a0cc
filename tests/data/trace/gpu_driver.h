/* gpu.h on the CUDA driver. */
#include "tests/support/driver_api.h"

#ifdef FETCHED
#include <dlfcn.h>
#include <string.h>

static inline void *fetch(const char *symbol) {
    char name[64] = "";
    void *function = NULL;
    int (*get)(const char *, void **, int, uint64_t, int *) =
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2");
    get("cuGetProcAddress", (void **)&get, 13000, 0, NULL);
    memcpy(name, symbol, strcspn(symbol, "_"));
    /* For CUDA 13 that name stands for a call that takes a context. */
    get(name, &function, strcmp(name, "cuCtxSynchronize") == 0 ? 12000 : 13000, 0, NULL);
    return function;
}

/* All at once, since the driver answers nothing after its shutdown. */
#define DECLARE(name, parameters) static int(*name) parameters;
#define FETCH(name, parameters) name = fetch(#name);
#define OPEN_DRIVER()                                                                              \
    if (!cuInit) {                                                                                 \
        CUDA_ALL_CALLS(FETCH)                                                                      \
    }
#else
#define DECLARE(name, parameters) int name parameters;
#define OPEN_DRIVER()
#endif
CUDA_ALL_CALLS(DECLARE)

GPU_CALL gpu_start(void) {
    cuda_context context = NULL;
    OPEN_DRIVER();
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context);
}

GPU_CALL gpu_load(const void *image, const char *name, void **code, cuda_function *kernel) {
    int result = cuLibraryLoadData((cuda_library *)code, image, NULL, NULL, 0, NULL, NULL, 0);
    return result ? result : cuLibraryGetKernel(kernel, *code, name);
}

#define gpu_reset() cuDevicePrimaryCtxReset_v2(0)
#define gpu_wait() cuCtxSynchronize()
#define gpu_unload(code) cuLibraryUnload(code)
#define gpu_launch(kernel, stream) cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL)
#define gpu_alloc(pointer, size) cuMemAlloc_v2((cuda_address *)(pointer), size)
#define gpu_free(pointer) cuMemFree_v2((uintptr_t)(pointer))
#define gpu_clear(pointer, size) cuMemsetD8Async((uintptr_t)(pointer), 0, size, NULL)
#define gpu_stream_create(stream) cuStreamCreate(stream, 0)
#define gpu_stream_destroy(stream) cuStreamDestroy_v2(stream)
#define gpu_event_create(event) cuEventCreate(event, 0)
#define gpu_event_destroy(event) cuEventDestroy_v2(event)
#define gpu_event_wait(event) cuEventSynchronize(event)
#define gpu_launch_with(kernel, blocks, threads, shared_bytes, stream, args)                       \
    cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, args, NULL)
#define gpu_stream_wait(stream) cuStreamSynchronize(stream)
#define gpu_event_record(event, stream) cuEventRecord(event, stream)
#define gpu_capture_begin(stream) cuStreamBeginCapture_v2(stream, 0)
#define gpu_capture_end(stream, graph) cuStreamEndCapture(stream, (cuda_graph *)(graph))
#define gpu_graph_instantiate(exec, graph)                                                         \
    cuGraphInstantiateWithFlags((cuda_graph_exec *)(exec), graph, 0)
#define gpu_graph_launch(exec, stream) cuGraphLaunch(exec, stream)
/* A call that is in none of the trace's tables. */
#define gpu_use_device(device) cuDeviceGetName((char[64]){0}, 64, device)
#define gpu_find(kernel, code, name) cuLibraryGetKernel(kernel, code, name)
