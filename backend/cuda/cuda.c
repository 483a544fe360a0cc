/* The CUDA backend, which loads code with the driver's cuLibrary functions. */
#include "backend/cuda/cuda_driver.h"
#include "backend/cuda/cuda_graph.h"
#include "util/attributes.h"

#include <stdlib.h>

static cuda_address to_address(const void *pointer) {
    return (uintptr_t)pointer;
}

static void *to_pointer(cuda_address address) {
    return (void *)(uintptr_t)address;
}

static vendor_code describe(int device, fatrt_device_info *info, struct target *target) {
    uint32_t major = 0;
    uint32_t minor = 0;
    const struct {
        int attribute;
        uint32_t *value;
    } queries[] = {{CUDA_DEVICE_MAJOR, &major},
                   {CUDA_DEVICE_MINOR, &minor},
                   {CUDA_DEVICE_MULTIPROCESSORS, &info->multiprocessors},
                   {CUDA_DEVICE_WARP_SIZE, &info->warp_size},
                   {CUDA_DEVICE_BLOCK_THREADS, &info->max_block_threads},
                   {CUDA_DEVICE_SHARED_OPT_IN, &info->max_shared_bytes}};
    vendor_code code = cuda.cuDeviceGetName(info->name, sizeof info->name, device);
    for (size_t i = 0; i < COUNT_OF(queries) && !code; i++)
        code = cuda.cuDeviceGetAttribute((int *)queries[i].value, queries[i].attribute, device);
    if (!code)
        code = cuda.cuDeviceTotalMem_v2(&info->memory_bytes, device);
    if (!code)
        code = cuda.cuDriverGetVersion((int *)&info->driver_version);
    *target = target_sm(major * 10 + minor, 0);
    return code;
}

static vendor_code primary_retain(int device, cuda_context *context) {
    return cuda.cuDevicePrimaryCtxRetain(context, device);
}

static vendor_code primary_release(int device) {
    return cuda.cuDevicePrimaryCtxRelease_v2(device);
}

static vendor_code primary_is_active(int device, bool *active) {
    unsigned flags = 0;
    int state = 0;
    vendor_code code = cuda.cuDevicePrimaryCtxGetState(device, &flags, &state);
    *active = state;
    return code;
}

__attribute__((hot)) static vendor_code context_id(cuda_context context, uint64_t *id) {
    unsigned long long value = 0;
    vendor_code code = cuda.cuCtxGetId(context, &value);
    *id = value;
    return code;
}

__attribute__((hot)) static vendor_code context_current(cuda_context *context) {
    return cuda.cuCtxGetCurrent(context);
}

__attribute__((hot)) static vendor_code context_push(cuda_context context, cuda_context *previous) {
    *previous = NULL; /* the driver's context stack remembers it */
    return cuda.cuCtxPushCurrent_v2(context);
}

__attribute__((hot)) static vendor_code context_pop(cuda_context previous) {
    return cuda.cuCtxPopCurrent_v2(&previous);
}

static vendor_code context_device(int *device) {
    return cuda.cuCtxGetDevice(device);
}

static vendor_code context_wait(void) {
    return cuda.cuCtxSynchronize();
}

static vendor_code context_record_event(cuda_context context, cuda_event event) {
    return cuda.cuCtxRecordEvent ? cuda.cuCtxRecordEvent(context, event) : VENDOR_NOT_SUPPORTED;
}

static vendor_code exchange_capture_mode(int *mode) {
    return cuda.cuThreadExchangeStreamCaptureMode(mode);
}

unsigned cuda_set_jit_options(struct jit_state *jit) {
    const struct jit_options *options = &jit->options;
    bool verbose = options->flags & FATRT_JIT_VERBOSE;
    const struct {
        bool wanted;
        int key;
        uint64_t value;
    } rows[] = {
        {true, CUDA_JIT_ERRORS, to_address(jit->errors)},
        {true, CUDA_JIT_ERRORS_SIZE, JIT_LOG_SIZE - 1},
        {verbose, CUDA_JIT_REPORT, to_address(jit->report)},
        {verbose, CUDA_JIT_REPORT_SIZE, JIT_LOG_SIZE - 1},
        {verbose, CUDA_JIT_VERBOSE, 1},
        {options->max_registers, CUDA_JIT_MAX_REGISTERS, options->max_registers},
        {options->optimization, CUDA_JIT_OPTIMIZATION, options->optimization - FATRT_OPTIMIZE_0},
        {options->flags & FATRT_JIT_DEBUG_INFO, CUDA_JIT_DEBUG_INFO, 1},
        {options->flags & FATRT_JIT_LINE_INFO, CUDA_JIT_LINE_INFO, 1},
    };
    _Static_assert(COUNT_OF(rows) < JIT_MAX_OPTIONS, "jit_state has room for a link's target too");
    unsigned count = 0;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (rows[i].wanted) {
            jit->keys[count] = rows[i].key;
            jit->values[count++] = to_pointer(rows[i].value);
        }
    return count;
}

static vendor_code code_load(struct span image, struct jit_state *jit, struct native_code *code) {
    return cuda.cuLibraryLoadData(&code->library, image.data, jit->keys, jit->values,
                                  cuda_set_jit_options(jit), NULL, NULL, 0);
}

static vendor_code code_unload(const struct native_code *code) {
    return code->library ? cuda.cuLibraryUnload(code->library) : cuda.cuModuleUnload(code->module);
}

static vendor_code code_module(const struct native_code *code, cuda_module *module) {
    *module = code->module;
    return code->library ? cuda.cuLibraryGetModule(module, code->library) : VENDOR_OK;
}

static vendor_code module_preload(cuda_module module) {
    if (!cuda.cuModuleGetFunctionCount || !cuda.cuModuleEnumerateFunctions || !cuda.cuFuncLoad)
        return VENDOR_NOT_SUPPORTED;
    unsigned count = 0;
    vendor_code code = cuda.cuModuleGetFunctionCount(&count, module);
    if (code || count == 0)
        return code;
    cuda_function *functions = calloc(count, sizeof(cuda_function));
    if (!functions)
        return VENDOR_OUT_OF_MEMORY;
    code = cuda.cuModuleEnumerateFunctions(functions, count, module);
    for (unsigned i = 0; i < count && !code; i++)
        code = cuda.cuFuncLoad(functions[i]);
    free(functions);
    return code;
}

static vendor_code module_variable(cuda_module module, const char *name, void **address,
                                   size_t *size) {
    cuda_address found = 0;
    vendor_code code = cuda.cuModuleGetGlobal_v2(&found, size, module, name);
    *address = to_pointer(found);
    return code;
}

static vendor_code kernel_find(struct native_kernel *kernel) {
    return cuda.cuModuleGetFunction(&kernel->function, kernel->module, kernel->name);
}

static vendor_code kernel_param_size(const struct native_kernel *kernel, size_t index,
                                     size_t *size) {
    if (!cuda.cuFuncGetParamInfo)
        return VENDOR_NOT_SUPPORTED;
    size_t offset = 0;
    vendor_code code = cuda.cuFuncGetParamInfo(kernel->function, index, &offset, size);
    return code == VENDOR_INVALID_VALUE ? VENDOR_NOT_FOUND : code;
}

static const int attributes[] = {
    [FATRT_KERNEL_MAX_BLOCK_THREADS] = CUDA_FUNCTION_BLOCK_THREADS,
    [FATRT_KERNEL_STATIC_SHARED_BYTES] = CUDA_FUNCTION_STATIC_SHARED,
    [FATRT_KERNEL_CONSTANT_BYTES] = CUDA_FUNCTION_CONSTANT,
    [FATRT_KERNEL_LOCAL_BYTES] = CUDA_FUNCTION_LOCAL,
    [FATRT_KERNEL_REGISTERS] = CUDA_FUNCTION_REGISTERS,
    [FATRT_KERNEL_MAX_DYNAMIC_SHARED_BYTES] = CUDA_FUNCTION_DYNAMIC_SHARED,
    [FATRT_KERNEL_SHARED_CARVEOUT] = CUDA_FUNCTION_CARVEOUT,
    [FATRT_KERNEL_NON_PORTABLE_CLUSTERS] = CUDA_FUNCTION_LARGE_CLUSTERS,
    [FATRT_KERNEL_CLUSTER_SCHEDULING] = CUDA_FUNCTION_SCHEDULING,
    [FATRT_KERNEL_NEEDS_CLUSTER] = CUDA_FUNCTION_NEEDS_CLUSTER,
    [FATRT_KERNEL_CLUSTER_X] = CUDA_FUNCTION_CLUSTER_X,
    [FATRT_KERNEL_CLUSTER_Y] = CUDA_FUNCTION_CLUSTER_Y,
    [FATRT_KERNEL_CLUSTER_Z] = CUDA_FUNCTION_CLUSTER_Z,
    [FATRT_KERNEL_PTX_TARGET] = CUDA_FUNCTION_PTX_TARGET,
    [FATRT_KERNEL_BINARY_TARGET] = CUDA_FUNCTION_BINARY_TARGET,
    [FATRT_KERNEL_CACHES_LOADS] = CUDA_FUNCTION_CACHES_LOADS,
};

static vendor_code attribute_get(cuda_function function, fatrt_kernel_attribute attribute,
                                 int *value) {
    return cuda.cuFuncGetAttribute(value, attributes[attribute], function);
}

static vendor_code attribute_set(cuda_function function, fatrt_kernel_attribute attribute,
                                 int value) {
    return cuda.cuFuncSetAttribute(function, attributes[attribute], value);
}

static vendor_code suggest_block(cuda_function function, size_t shared_bytes, int *threads) {
    return cuda.cuOccupancyMaxPotentialBlockSize(&(int){0}, threads, function, NULL, shared_bytes,
                                                 0);
}

static vendor_code count_blocks(cuda_function function, int threads, size_t shared_bytes,
                                int *count) {
    return cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor(count, function, threads, shared_bytes);
}

__attribute__((noinline)) static vendor_code
launch_with_attributes(const struct native_launch *launch, void **args) {
    const fatrt_launch *request = launch->request;
    const struct {
        int id;
        unsigned words[3];
    } rows[] = {{CUDA_LAUNCH_CLUSTER, {request->cluster.x, request->cluster.y, request->cluster.z}},
                {CUDA_LAUNCH_COOPERATIVE, {!!(request->flags & FATRT_LAUNCH_COOPERATIVE)}},
                {CUDA_LAUNCH_DEPENDENT, {!!(request->flags & FATRT_LAUNCH_DEPENDENT)}},
                {CUDA_LAUNCH_PRIORITY, {(unsigned)request->priority}},
                {CUDA_LAUNCH_CARVEOUT, {request->shared_carveout}},
                {CUDA_LAUNCH_SCHEDULING, {request->cluster_scheduling}},
                {CUDA_LAUNCH_SYNC_DOMAIN, {request->sync_domain}}};
    struct cuda_launch_attribute extras[COUNT_OF(rows)];
    struct cuda_launch_config config = {
        .grid = {request->grid.x, request->grid.y, request->grid.z},
        .block = {request->block.x, request->block.y, request->block.z},
        .shared_bytes = request->shared_bytes,
        .stream = launch->stream,
        .attributes = extras};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const unsigned *words = rows[i].words;
        if (words[0])
            extras[config.attribute_count++] = (struct cuda_launch_attribute){
                rows[i].id, {.words = {words[0], words[1], words[2]}}};
    }
    return cuda.cuLaunchKernelEx(&config, launch->function, args, NULL);
}

__attribute__((hot)) static vendor_code launch_kernel(const struct native_launch *launch) {
    const fatrt_launch *request = launch->request;
    void **args = to_pointer(to_address(request->args)); /* the driver only reads them */
    if (UNLIKELY(!launch->is_plain) && launch_has_attributes(request))
        return launch_with_attributes(launch, args);
    return cuda.cuLaunchKernel(launch->function, request->grid.x, request->grid.y, request->grid.z,
                               request->block.x, request->block.y, request->block.z,
                               request->shared_bytes, launch->stream, args, NULL);
}

static vendor_code launch_packed(const struct native_launch *launch, void **extra) {
    const fatrt_launch *request = launch->request;
    if (launch_has_attributes(request))
        return VENDOR_NOT_SUPPORTED;
    return cuda.cuLaunchKernel(launch->function, request->grid.x, request->grid.y, request->grid.z,
                               request->block.x, request->block.y, request->block.z,
                               request->shared_bytes, launch->stream, NULL, extra);
}

static vendor_code memory_alloc(fatrt_memory memory, size_t size, void **address) {
    if (memory == FATRT_MEMORY_PINNED)
        return cuda.cuMemAllocHost_v2(address, size);
    cuda_address allocated = 0;
    vendor_code code = memory == FATRT_MEMORY_MANAGED
                           ? cuda.cuMemAllocManaged(&allocated, size, CUDA_ATTACH_GLOBAL)
                           : cuda.cuMemAlloc_v2(&allocated, size);
    *address = to_pointer(allocated);
    return code;
}

static vendor_code memory_register(void *address, size_t size) {
    return cuda.cuMemHostRegister_v2(address, size, CUDA_REGISTER_PORTABLE | CUDA_REGISTER_MAPPED);
}

static vendor_code memory_device_address(void *address, void **on_device) {
    cuda_address mapped = 0;
    vendor_code code = cuda.cuMemHostGetDevicePointer_v2(&mapped, address, 0);
    *on_device = to_pointer(mapped);
    return code;
}

static vendor_code memory_alloc_async(size_t size, cuda_stream stream, void **address) {
    cuda_address allocated = 0;
    vendor_code code = cuda.cuMemAllocAsync(&allocated, size, stream);
    *address = to_pointer(allocated);
    return code;
}

static vendor_code memory_free_async(void *address, cuda_stream stream) {
    return cuda.cuMemFreeAsync(to_address(address), stream);
}

/* cuMemFree waits for running work only when it frees ordinary memory. cuCtxSynchronize would
 * invalidate a capture, so it serves only if there is no memory to spare. */
static vendor_code free_after_running_work(void *address) {
    cuda_address byte = 0;
    vendor_code waited =
        cuda.cuMemAlloc_v2(&byte, 1) == VENDOR_OK ? cuda.cuMemFree_v2(byte) : context_wait();
    vendor_code freed = cuda.cuMemFree_v2(to_address(address));
    return waited ? waited : freed;
}

static vendor_code memory_free(fatrt_memory memory, void *address) {
    if (memory == MEMORY_ORDERED)
        return free_after_running_work(address);
    if (memory == MEMORY_REGISTERED)
        return cuda.cuMemHostUnregister(address);
    return memory == FATRT_MEMORY_PINNED ? cuda.cuMemFreeHost(address)
                                         : cuda.cuMemFree_v2(to_address(address));
}

static vendor_code memory_identify(void *address, uint64_t *id, cuda_context *context) {
    if (!cuda.cuPointerGetAttribute)
        return VENDOR_NOT_SUPPORTED;
    vendor_code code = cuda.cuPointerGetAttribute(id, CUDA_POINTER_BUFFER_ID, to_address(address));
    return code ? code
                : cuda.cuPointerGetAttribute((void *)context, CUDA_POINTER_CONTEXT,
                                             to_address(address));
}

static vendor_code memory_copy(void *to, const void *from, size_t size, cuda_stream stream) {
    return cuda.cuMemcpyAsync(to_address(to), to_address(from), size, stream);
}

static vendor_code memory_fill(void *to, uint8_t value, size_t size, cuda_stream stream) {
    return cuda.cuMemsetD8Async(to_address(to), value, size, stream);
}

static vendor_code memory_fill_words(void *to, uint32_t value, size_t width, size_t count,
                                     cuda_stream stream) {
    if (!cuda.cuMemsetD16Async || !cuda.cuMemsetD32Async)
        return VENDOR_NOT_SUPPORTED;
    return width == sizeof(uint16_t)
               ? cuda.cuMemsetD16Async(to_address(to), (uint16_t)value, count, stream)
               : cuda.cuMemsetD32Async(to_address(to), value, count, stream);
}

static vendor_code tensor_map_encode(const struct tensor_tiling *t, struct cuda_tensor_map *map) {
    if (!cuda.cuTensorMapEncodeTiled)
        return VENDOR_NOT_SUPPORTED;
    return cuda.cuTensorMapEncodeTiled(map, t->type, t->rank, t->address, t->sizes, t->strides,
                                       t->box, t->steps, t->interleave, t->swizzle, t->promotion,
                                       t->fill);
}

static vendor_code stream_create(uint32_t flags, cuda_stream *stream) {
    return cuda.cuStreamCreate(stream,
                               flags & FATRT_STREAM_NON_BLOCKING ? CUDA_STREAM_NON_BLOCKING : 0);
}

static vendor_code stream_destroy(cuda_stream stream) {
    return cuda.cuStreamDestroy_v2(stream);
}

static vendor_code stream_wait(cuda_stream stream, bool block) {
    return block ? cuda.cuStreamSynchronize(stream) : cuda.cuStreamQuery(stream);
}

static vendor_code stream_wait_event(cuda_stream stream, cuda_event event) {
    return cuda.cuStreamWaitEvent(stream, event, 0);
}

static vendor_code event_create(uint32_t flags, cuda_event *event) {
    return cuda.cuEventCreate(event, flags & FATRT_EVENT_TIMING ? 0 : CUDA_EVENT_NO_TIMING);
}

static vendor_code event_destroy(cuda_event event) {
    return cuda.cuEventDestroy_v2(event);
}

static vendor_code event_record(cuda_event event, cuda_stream stream) {
    return cuda.cuEventRecord(event, stream);
}

static vendor_code event_wait(cuda_event event, bool block) {
    return block ? cuda.cuEventSynchronize(event) : cuda.cuEventQuery(event);
}

static vendor_code event_elapsed(cuda_event start, cuda_event end, float *milliseconds) {
    return cuda.cuEventElapsedTime(milliseconds, start, end);
}

const struct backend cuda_backend = {
    .id = FATRT_BACKEND_CUDA,
    .start = cuda_start,
    .error_name = cuda_error_name,
    .describe = describe,
    .primary_retain = primary_retain,
    .primary_release = primary_release,
    .primary_is_active = primary_is_active,
    .context_id = context_id,
    .context_current = context_current,
    .context_push = context_push,
    .context_pop = context_pop,
    .context_device = context_device,
    .context_wait = context_wait,
    .context_record_event = context_record_event,
    .exchange_capture_mode = exchange_capture_mode,
    .relaxed_capture_mode = CUDA_CAPTURE_RELAXED,
    .code_load = code_load,
    .code_unload = code_unload,
    .code_module = code_module,
    .module_preload = module_preload,
    .module_variable = module_variable,
    .kernel_find = kernel_find,
    .kernel_param_size = kernel_param_size,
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
    .memory_identify = memory_identify,
    .memory_register = memory_register,
    .memory_device_address = memory_device_address,
    .memory_copy = memory_copy,
    .memory_fill = memory_fill,
    .memory_fill_words = memory_fill_words,
    .tensor_map_encode = tensor_map_encode,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .stream_wait_event = stream_wait_event,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_elapsed = event_elapsed,
    .stream_is_capturing = cuda_stream_is_capturing,
    .capture_begin = cuda_capture_begin,
    .capture_end = cuda_capture_end,
    .graph_launch = cuda_graph_launch,
    .graph_destroy = cuda_graph_destroy,
};
