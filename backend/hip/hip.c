/* The HIP backend, which loads code with HIP's hipModule functions. */
#include "backend/hip/hip_capture.h"
#include "backend/hip/hip_context.h"
#include "backend/hip/hip_driver.h"
#include "backend/hip/hip_gate.h"
#include "backend/hip/hip_graph.h"
#include "backend/hip/hip_stream.h"
#include "fatbin/format/image.h"

static vendor_code context_device(int *device) {
    return hip.hipGetDevice(device);
}

static vendor_code context_wait(void) {
    return HIP_GATED(hip.hipDeviceSynchronize());
}

static vendor_code exchange_capture_mode(int *mode) {
    return hip.hipThreadExchangeStreamCaptureMode(mode);
}

/* A reset leaves a module loaded, but may free its managed variables. Unloading it would free those
 * addresses again, when they may belong to another allocation. */
static bool is_safe_after_reset(struct span image) {
    static const char managed[] = ".managed";
    return format_of(image) == FORMAT_CODE_OBJECT &&
           !memmem(image.data, image.size, managed, sizeof managed);
}

static vendor_code code_load(struct span image, struct jit_state *jit, struct native_code *code) {
    (void)jit;
    code->outlives_reset = is_safe_after_reset(image);
    return HIP_GATED(hip.hipModuleLoadData(&code->module, image.data));
}

/* hipModuleUnload does not wait for the module's kernels. */
static vendor_code code_unload(const struct native_code *code) {
    vendor_code waited = hip_wait_device(code->device);
    vendor_code unloaded = HIP_GATED(hip.hipModuleUnload(code->module));
    return unloaded || waited == VENDOR_OUT_OF_MEMORY ? unloaded : waited;
}

static vendor_code code_module(const struct native_code *code, struct native_module **module) {
    *module = code->module;
    return VENDOR_OK;
}

static vendor_code module_variable(struct native_module *module, const char *name, void **address,
                                   size_t *size) {
    return name[0] ? hip_clear_error(hip.hipModuleGetGlobal(address, size, module, name))
                   : VENDOR_NOT_FOUND;
}

static vendor_code kernel_find(struct native_kernel *kernel) {
    return kernel->name[0] ? hip_clear_error(hip.hipModuleGetFunction(&kernel->function,
                                                                      kernel->module, kernel->name))
                           : VENDOR_NOT_FOUND;
}

static vendor_code attribute_get(struct native_function *function, fatrt_kernel_attribute attribute,
                                 int *value) {
    static const int attributes[] = {
        [FATRT_KERNEL_MAX_BLOCK_THREADS] = HIP_FUNCTION_BLOCK_THREADS,
        [FATRT_KERNEL_STATIC_SHARED_BYTES] = HIP_FUNCTION_STATIC_SHARED,
        [FATRT_KERNEL_CONSTANT_BYTES] = HIP_FUNCTION_CONSTANT,
        [FATRT_KERNEL_LOCAL_BYTES] = HIP_FUNCTION_LOCAL,
        [FATRT_KERNEL_REGISTERS] = HIP_FUNCTION_REGISTERS,
        [FATRT_KERNEL_MAX_DYNAMIC_SHARED_BYTES] = HIP_FUNCTION_DYNAMIC_SHARED};
    *value = attribute == FATRT_KERNEL_SHARED_CARVEOUT ? -1 : 0;
    return attribute < COUNT_OF(attributes)
               ? hip.hipFuncGetAttribute(value, attributes[attribute], function)
               : VENDOR_OK;
}

/* On HIP a kernel may always use all the shared memory, and the other attributes are hints for
 * NVIDIA GPUs. */
static vendor_code attribute_set(struct native_function *function, fatrt_kernel_attribute attribute,
                                 int value) {
    int max = value;
    vendor_code code = attribute == FATRT_KERNEL_MAX_DYNAMIC_SHARED_BYTES
                           ? attribute_get(function, attribute, &max)
                           : VENDOR_OK;
    return code || value <= max ? code : VENDOR_INVALID_VALUE;
}

/* The limit keeps the suggestion within the kernel's launch bounds. */
static vendor_code suggest_block(struct native_function *function, size_t shared_bytes,
                                 int *threads) {
    int limit = 0;
    vendor_code code = attribute_get(function, FATRT_KERNEL_MAX_BLOCK_THREADS, &limit);
    return code ? code
                : hip.hipModuleOccupancyMaxPotentialBlockSize(&(int){0}, threads, function,
                                                              shared_bytes, limit);
}

static vendor_code count_blocks(struct native_function *function, int threads, size_t shared_bytes,
                                int *count) {
    return hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(count, function, threads,
                                                                  shared_bytes);
}

static vendor_code submit(const struct native_launch *launch) {
    const fatrt_launch *request = launch->request;
    fatrt_dim3 grid = request->grid;
    fatrt_dim3 block = request->block;
    void **args = (void **)(uintptr_t)request->args; /* HIP only reads them */
    if (request->cluster.x > 1 || request->cluster.y > 1 || request->cluster.z > 1)
        return HIP_LIMIT_CLUSTERS;
    if ((request->flags & FATRT_LAUNCH_COOPERATIVE) && !hip.hipModuleLaunchCooperativeKernel)
        return HIP_LIMIT_COOPERATIVE;
    vendor_code refusal = hip_check_capture(launch);
    if (refusal)
        return refusal;
    if (!(request->flags & FATRT_LAUNCH_COOPERATIVE))
        return HIP_GATED(hip.hipModuleLaunchKernel(launch->function, grid.x, grid.y, grid.z,
                                                   block.x, block.y, block.z, request->shared_bytes,
                                                   launch->stream, args, NULL));
    return HIP_GATED(hip.hipModuleLaunchCooperativeKernel(
        launch->function, grid.x, grid.y, grid.z, block.x, block.y, block.z, request->shared_bytes,
        launch->stream, args));
}

/* HIP returns hipErrorLaunchFailure for a fault, but also when it merely rejects a cooperative
 * launch or a block above the kernel's launch bounds. Only after a real fault does the next call
 * fail too. */
static vendor_code launch_kernel(const struct native_launch *launch) {
    int ignored = 0;
    vendor_code code = submit(launch);
    if (code == HIP_LAUNCH_FAILED)
        code = attribute_get(launch->function, FATRT_KERNEL_MAX_BLOCK_THREADS, &ignored);
    else if (code != HIP_BAD_CONFIGURATION)
        return code;
    return code && code != HIP_BAD_CONFIGURATION ? code : VENDOR_INVALID_VALUE;
}

static vendor_code launch_packed(const struct native_launch *launch, void **extra) {
    const fatrt_launch *request = launch->request;
    vendor_code refusal = hip_check_capture(launch);
    if (refusal)
        return refusal;
    return HIP_GATED(hip.hipModuleLaunchKernel(
        launch->function, request->grid.x, request->grid.y, request->grid.z, request->block.x,
        request->block.y, request->block.z, request->shared_bytes, launch->stream, NULL, extra));
}

static vendor_code memory_alloc(fatrt_memory memory, size_t size, void **address) {
    return memory == FATRT_MEMORY_PINNED    ? hip.hipHostMalloc(address, size, 0)
           : memory == FATRT_MEMORY_MANAGED ? hip.hipMallocManaged(address, size, HIP_ATTACH_GLOBAL)
                                            : hip.hipMalloc(address, size);
}

static vendor_code memory_free(fatrt_memory memory, void *address) {
    return HIP_GATED(memory == MEMORY_REGISTERED     ? hip.hipHostUnregister(address)
                     : memory == FATRT_MEMORY_PINNED ? hip.hipHostFree(address)
                                                     : hip.hipFree(address));
}

/* HIP 5 calls its pools a beta. A capture gets ordinary memory, so that nothing depends on how each
 * version frees a graph's. */
static vendor_code memory_alloc_async(size_t size, struct native_stream *stream, void **address) {
    return hip_version < HIP_RELEASE(6, 0) || hip_is_capturing(stream)
               ? VENDOR_NOT_SUPPORTED
               : HIP_GATED(hip.hipMallocAsync(address, size, stream));
}

static vendor_code memory_free_async(void *address, struct native_stream *stream) {
    return HIP_GATED(hip.hipFreeAsync(address, stream));
}

static vendor_code memory_register(void *address, size_t size) {
    return hip_clear_error(
        hip.hipHostRegister(address, size, HIP_REGISTER_PORTABLE | HIP_REGISTER_MAPPED));
}

static vendor_code memory_device_address(void *address, void **on_device) {
    return hip.hipHostGetDevicePointer(on_device, address, 0);
}

static vendor_code memory_copy(void *to, const void *from, size_t size,
                               struct native_stream *stream) {
    return HIP_GATED(hip.hipMemcpyAsync(to, from, size, HIP_COPY_ANY, stream));
}

static vendor_code memory_fill(void *to, uint8_t value, size_t size, struct native_stream *stream) {
    return HIP_GATED(hip.hipMemsetAsync(to, value, size, stream));
}

static vendor_code memory_fill_words(void *to, uint32_t value, size_t width, size_t count,
                                     struct native_stream *stream) {
    if (!hip.hipMemsetD16Async || !hip.hipMemsetD32Async)
        return VENDOR_NOT_SUPPORTED;
    return HIP_GATED(width == sizeof(uint16_t)
                         ? hip.hipMemsetD16Async(to, (uint16_t)value, count, stream)
                         : hip.hipMemsetD32Async(to, (int)value, count, stream));
}

static vendor_code stream_wait_event(struct native_stream *stream, struct native_event *event) {
    return HIP_GATED(hip.hipStreamWaitEvent(stream, event, 0));
}

static vendor_code event_create(uint32_t flags, struct native_event **event) {
    return hip.hipEventCreateWithFlags(event, flags & FATRT_EVENT_TIMING ? 0 : HIP_EVENT_NO_TIMING);
}

static vendor_code event_destroy(struct native_event *event) {
    return hip.hipEventDestroy(event);
}

static vendor_code event_record(struct native_event *event, struct native_stream *stream) {
    return HIP_GATED(hip.hipEventRecord(event, stream));
}

static vendor_code event_elapsed(struct native_event *start, struct native_event *end,
                                 float *milliseconds) {
    return hip.hipEventElapsedTime(milliseconds, start, end);
}

const struct backend hip_backend = {
    .id = FATRT_BACKEND_HIP,
    .fault_ends_all_devices = true,
    .trap_may_abort = true,
    .exit_crashes_waiters = true,
    .start = hip_start,
    .error_name = hip_error_name,
    .describe_limit = hip_describe_limit,
    .error_is_sticky = hip_error_is_sticky,
    .describe = hip_describe,
    .primary_retain = hip_primary_retain,
    .primary_release = hip_primary_release,
    .context_id = hip_context_id,
    .context_current = hip_context_current,
    .context_push = hip_context_push,
    .context_pop = hip_context_pop,
    .context_device = context_device,
    .context_wait = context_wait,
    .exchange_capture_mode = exchange_capture_mode,
    .relaxed_capture_mode = HIP_CAPTURE_RELAXED,
    .code_load = code_load,
    .code_unload = code_unload,
    .code_module = code_module,
    .module_variable = module_variable,
    .kernel_find = kernel_find,
    .attribute_get = attribute_get,
    .attribute_set = attribute_set,
    .suggest_block = suggest_block,
    .count_blocks = count_blocks,
    .launch = launch_kernel,
    .launch_packed = launch_packed,
    .memory_alloc = memory_alloc,
    .memory_free = memory_free,
    .memory_alloc_async = memory_alloc_async,
    .memory_free_async = memory_free_async,
    .memory_register = memory_register,
    .memory_device_address = memory_device_address,
    .memory_copy = memory_copy,
    .memory_fill = memory_fill,
    .memory_fill_words = memory_fill_words,
    .stream_create = hip_stream_create,
    .stream_destroy = hip_stream_destroy,
    .stream_wait = hip_stream_wait,
    .stream_wait_event = stream_wait_event,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_wait = hip_event_wait,
    .event_elapsed = event_elapsed,
    .stream_is_capturing = hip_stream_is_capturing,
    .capture_begin = hip_capture_begin,
    .capture_end = hip_capture_end,
    .graph_launch = hip_graph_launch,
    .graph_destroy = hip_graph_destroy,
};
