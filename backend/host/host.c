/* The host backend: one CPU device, whose work runs on the calling thread before the call
 * returns. */
#include "backend/host/host_code.h"
#include "fatbin/format/elf_frame.h"
#include "util/process/unwind_guard.h"

#include <fatrt/host.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_BLOCK_THREADS = 1024,
    MAX_SHARED_BYTES = 256 * 1024,
    SHARED_BYTES_ON_STACK = 8 * 1024,
    SHARED_ALIGNMENT = 128,
    BUFFER_ALIGNMENT = 256
};

struct native_event {
    bool timing;
    _Atomic uint64_t nanoseconds; /* 0 until it is recorded */
};

/* The context has no state, so its handle points here. */
static char identity;

static enum start_outcome start(struct start_report *report) {
    report->device_count = 1;
    return START_OK;
}

static const char *error_name(vendor_code code) {
    switch (code) {
    case VENDOR_OUT_OF_MEMORY:
        return "out of memory";
    case VENDOR_NOT_SUPPORTED:
        return "not supported on the host";
    case VENDOR_ASSERTION_FAILED:
        return "an assertion failed";
    case VENDOR_OPERATING_SYSTEM:
        return "a system call failed";
    case VENDOR_INVALID_IMAGE:
        return "the loader refused it";
    default:
        return "invalid value";
    }
}

static vendor_code describe(int device, fatrt_device_info *info, struct target *target) {
    (void)device;
    snprintf(info->name, sizeof info->name, "host CPU");
    snprintf(target->processor, sizeof target->processor, "%s", host_machine_native()->name);
    info->memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    info->multiprocessors = 1;
    info->warp_size = 1;
    info->max_block_threads = MAX_BLOCK_THREADS;
    info->max_shared_bytes = MAX_SHARED_BYTES;
    return VENDOR_OK;
}

static vendor_code context_current(struct native_context **context) {
    *context = (struct native_context *)&identity;
    return VENDOR_OK;
}

static vendor_code primary_retain(int device, struct native_context **context) {
    (void)device;
    return context_current(context);
}

static vendor_code primary_release(int device) {
    (void)device;
    return VENDOR_OK;
}

static vendor_code check_context(struct native_context *context) {
    return context == (struct native_context *)&identity ? VENDOR_OK : VENDOR_INVALID_CONTEXT;
}

static vendor_code context_id(struct native_context *context, uint64_t *id) {
    *id = 1;
    return check_context(context);
}

static vendor_code context_push(struct native_context *context, struct native_context **previous) {
    *previous = context;
    return check_context(context);
}

static vendor_code nothing_to_do(void) {
    return VENDOR_OK;
}

/* Serves as context_device (device 0) and as exchange_capture_mode (mode 0). */
static vendor_code return_zero(int *value) {
    *value = 0;
    return VENDOR_OK;
}

static vendor_code attribute_get(struct native_function *function, fatrt_kernel_attribute attribute,
                                 int *value) {
    (void)function;
    *value = attribute == FATRT_KERNEL_MAX_BLOCK_THREADS          ? MAX_BLOCK_THREADS
             : attribute == FATRT_KERNEL_MAX_DYNAMIC_SHARED_BYTES ? MAX_SHARED_BYTES
             : attribute == FATRT_KERNEL_SHARED_CARVEOUT          ? -1
                                                                  : 0;
    return VENDOR_OK;
}

/* The settable attributes are hints that a CPU has no use for. */
static vendor_code attribute_set(struct native_function *function, fatrt_kernel_attribute attribute,
                                 int value) {
    (void)function;
    (void)attribute;
    return value <= MAX_SHARED_BYTES ? VENDOR_OK : VENDOR_INVALID_VALUE;
}

static vendor_code suggest_block(struct native_function *function, size_t shared_bytes,
                                 int *threads) {
    (void)shared_bytes;
    return attribute_get(function, FATRT_KERNEL_MAX_BLOCK_THREADS, threads);
}

static vendor_code count_blocks(struct native_function *function, int threads, size_t shared_bytes,
                                int *count) {
    (void)function;
    *count = threads <= MAX_BLOCK_THREADS && shared_bytes <= MAX_SHARED_BYTES;
    return VENDOR_OK;
}

__attribute__((noinline)) static void run_each(const struct native_launch *launch,
                                               fatrt_host_block *block) {
    fatrt_host_kernel kernel = __extension__(fatrt_host_kernel) launch->function;
    for (block->index.z = 0; block->index.z < block->grid.z; block->index.z++)
        for (block->index.y = 0; block->index.y < block->grid.y; block->index.y++)
            for (block->index.x = 0; block->index.x < block->grid.x; block->index.x++)
                kernel(block, launch->request->args);
}

static vendor_code run_blocks(const struct native_launch *launch, void *shared) {
    const fatrt_launch *request = launch->request;
    fatrt_host_block block = {.struct_size = sizeof block,
                              .grid = request->grid,
                              .size = request->block,
                              .cluster =
                                  request->cluster.x ? request->cluster : (fatrt_dim3){1, 1, 1},
                              .shared = shared,
                              .shared_bytes = request->shared_bytes};
    struct host_launch running = {.block = &block.index};
    struct host_launch *outer = *launch->host; /* a kernel may launch another */
    *launch->host = &running;
    if (_setjmp(running.abort_point)) {
        *launch->host = outer;
        return VENDOR_ASSERTION_FAILED;
    }
    run_each(launch, &block);
    *launch->host = outer;
    return VENDOR_OK;
}

static bool has_at_most(fatrt_dim3 size, uint64_t limit) {
    return (uint64_t)size.x * size.y <= limit && (uint64_t)size.x * size.y * size.z <= limit;
}

struct large_launch {
    const struct native_launch *launch;
    void *shared;
    vendor_code code;
};

static void run_large_launch(void *argument) {
    struct large_launch *large = argument;
    large->code = run_blocks(large->launch, large->shared);
}

static void free_shared(void *large) {
    free(((struct large_launch *)large)->shared);
}

static vendor_code launch_kernel(const struct native_launch *launch) {
    const fatrt_launch *request = launch->request;
    if (!has_at_most(request->block, MAX_BLOCK_THREADS))
        return VENDOR_INVALID_VALUE;
    if ((request->flags & FATRT_LAUNCH_COOPERATIVE) && !has_at_most(request->grid, 1))
        return VENDOR_NOT_SUPPORTED;
    if (request->shared_bytes <= SHARED_BYTES_ON_STACK) {
        _Alignas(SHARED_ALIGNMENT) uint8_t shared[SHARED_BYTES_ON_STACK];
        return run_blocks(launch, shared);
    }
    struct large_launch large = {.launch = launch};
    if (posix_memalign(&large.shared, SHARED_ALIGNMENT, request->shared_bytes) != 0)
        return VENDOR_OUT_OF_MEMORY;
    run_guarded(run_large_launch, free_shared, &large);
    free_shared(&large);
    return large.code;
}

static vendor_code memory_alloc(fatrt_memory memory, size_t size, void **address) {
    (void)memory;
    return posix_memalign(address, BUFFER_ALIGNMENT, size) == 0 ? VENDOR_OK : VENDOR_OUT_OF_MEMORY;
}

static vendor_code memory_free(fatrt_memory memory, void *address) {
    if (memory != MEMORY_REGISTERED)
        free(address);
    return VENDOR_OK;
}

static vendor_code memory_register(void *address, size_t size) {
    (void)address;
    (void)size;
    return VENDOR_OK;
}

static vendor_code memory_device_address(void *address, void **on_device) {
    *on_device = address;
    return VENDOR_OK;
}

static vendor_code memory_copy(void *to, const void *from, size_t size,
                               struct native_stream *stream) {
    (void)stream;
    memmove(to, from, size);
    return VENDOR_OK;
}

static vendor_code memory_fill(void *to, uint8_t value, size_t size, struct native_stream *stream) {
    (void)stream;
    memset(to, value, size);
    return VENDOR_OK;
}

/* A stream has no state either, but a capture must tell it from the others. */
static vendor_code stream_create(uint32_t flags, struct native_stream **stream) {
    static atomic_uintptr_t count;
    (void)flags;
    *stream = (struct native_stream *)(UINTPTR_MAX - count++);
    return VENDOR_OK;
}

static vendor_code stream_destroy(struct native_stream *stream) {
    (void)stream;
    return VENDOR_OK;
}

static vendor_code stream_wait(struct native_stream *stream, bool block) {
    (void)stream;
    (void)block;
    return VENDOR_OK;
}

static vendor_code stream_wait_event(struct native_stream *stream, struct native_event *event) {
    (void)stream;
    (void)event;
    return VENDOR_OK;
}

static vendor_code event_create(uint32_t flags, struct native_event **event) {
    *event = calloc(1, sizeof **event);
    if (!*event)
        return VENDOR_OUT_OF_MEMORY;
    (*event)->timing = flags & FATRT_EVENT_TIMING;
    return VENDOR_OK;
}

static vendor_code event_destroy(struct native_event *event) {
    free(event);
    return VENDOR_OK;
}

static vendor_code event_record(struct native_event *event, struct native_stream *stream) {
    (void)stream;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    event->nanoseconds = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return VENDOR_OK;
}

static vendor_code event_wait(struct native_event *event, bool block) {
    (void)event;
    (void)block;
    return VENDOR_OK;
}

static vendor_code event_elapsed(struct native_event *start_event, struct native_event *end_event,
                                 float *milliseconds) {
    uint64_t from = start_event->nanoseconds;
    uint64_t to = end_event->nanoseconds;
    if (!start_event->timing || !end_event->timing || !from || !to)
        return VENDOR_INVALID_HANDLE;
    *milliseconds = (float)(int64_t)(to - from) / 1e6F;
    return VENDOR_OK;
}

const struct backend host_backend = {
    .id = FATRT_BACKEND_HOST,
    .is_synchronous = true,
    .start = start,
    .error_name = error_name,
    .describe = describe,
    .primary_retain = primary_retain,
    .primary_release = primary_release,
    .context_id = context_id,
    .context_current = context_current,
    .context_push = context_push,
    .context_pop = check_context,
    .context_device = return_zero,
    .context_wait = nothing_to_do,
    .exchange_capture_mode = return_zero,
    .code_load = host_code_load,
    .code_unload = host_code_unload,
    .code_module = host_code_module,
    .module_variable = host_module_variable,
    .kernel_find = host_kernel_find,
    .kernel_param_size = host_kernel_param_size,
    .attribute_get = attribute_get,
    .attribute_set = attribute_set,
    .suggest_block = suggest_block,
    .count_blocks = count_blocks,
    .launch = launch_kernel,
    .memory_alloc = memory_alloc,
    .memory_free = memory_free,
    .memory_register = memory_register,
    .memory_device_address = memory_device_address,
    .memory_copy = memory_copy,
    .memory_fill = memory_fill,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_wait = stream_wait,
    .stream_wait_event = stream_wait_event,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_elapsed = event_elapsed,
};
