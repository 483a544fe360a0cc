/* The rule about a launch that exceeds a limit of the device or of its kernel. */
#include "tools/trace/rules/failures/failures.h"

#include "tools/trace/state/context_table.h"
#include "tools/trace/state/handle_table.h"
#include "tools/trace/state/history.h"

enum {
    INVALID_CONFIGURATION = 9,
    OUT_OF_RESOURCES = 701,
    DEVICE_BLOCK_X = 2, /* y and z follow these two */
    DEVICE_GRID_X = 5
};

/* 0 for what is not known. */
struct limits {
    int grid[3], block[3];
    int threads, kernel_threads, registers;
    int shared_bytes, kernel_shared_bytes, static_shared_bytes;
};

static int kernel_attribute(const struct traced_call *call, const struct item *kernel,
                            int attribute) {
    const struct runtime *runtime = call->route.runtime;
    cuda_function function = (cuda_function)kernel->handle.address;
    int value = 0;
    if ((kernel->traits & OUTLIVES_RESET) && runtime->cuKernelGetAttribute)
        runtime->cuKernelGetAttribute(&value, attribute, function, runtime_device(runtime));
    else if (!(kernel->traits & OUTLIVES_RESET) && runtime->cuFuncGetAttribute)
        runtime->cuFuncGetAttribute(&value, attribute, function);
    return value;
}

/* A query would clear HIP's last error, so there only what was learned beforehand is known. */
static struct limits limits_for(const struct traced_call *call) {
    const struct runtime *runtime = runtime_to_ask(call);
    int device = runtime_device(runtime);
    struct limits limits = {0};
    struct facts facts;
    if (runtime->hip) {
        limits.threads = runtime->hip->block_limits[device].threads;
        limits.shared_bytes = (int)runtime->hip->block_limits[device].shared_bytes;
    }
    if (!runtime->cuDeviceGetAttribute)
        return limits;
    for (int axis = 0; axis < 3; axis++) {
        runtime->cuDeviceGetAttribute(&limits.grid[axis], DEVICE_GRID_X + axis, device);
        runtime->cuDeviceGetAttribute(&limits.block[axis], DEVICE_BLOCK_X + axis, device);
    }
    runtime->cuDeviceGetAttribute(&limits.threads, CUDA_DEVICE_BLOCK_THREADS, device);
    runtime->cuDeviceGetAttribute(&limits.shared_bytes, CUDA_DEVICE_SHARED_OPT_IN, device);
    if (handle_table_find(runtime, call->request.uses[0], &facts) &&
        facts.item.handle.kind == KIND_KERNEL && !facts.item.released) {
        limits.kernel_threads = kernel_attribute(call, &facts.item, CUDA_FUNCTION_BLOCK_THREADS);
        limits.registers = kernel_attribute(call, &facts.item, CUDA_FUNCTION_REGISTERS);
        limits.kernel_shared_bytes =
            kernel_attribute(call, &facts.item, CUDA_FUNCTION_DYNAMIC_SHARED);
        limits.static_shared_bytes =
            kernel_attribute(call, &facts.item, CUDA_FUNCTION_STATIC_SHARED);
    }
    return limits;
}

static bool exceeds(uint64_t value, int limit) {
    return limit > 0 && value > (uint64_t)limit;
}

/* These return the remedy if they have found a cause, and otherwise null. */
static const char *check_dimensions(const char *what, struct dimensions size, const int limits[3],
                                    struct text *cause) {
    const unsigned values[] = {size.x, size.y, size.z};
    for (int axis = 0; axis < 3; axis++) {
        if (values[axis] == 0) {
            text_add(cause, "the %s's %c is 0", what, "xyz"[axis]);
            return "skip the launch when there is no work, and round the number of blocks up";
        }
        if (exceeds(values[axis], limits[axis])) {
            text_add(cause, "the %s's %c is %u, and the device allows %d", what, "xyz"[axis],
                     values[axis], limits[axis]);
            return "make it smaller, and check that the grid and the block are not swapped";
        }
    }
    return NULL;
}

static const char *check_threads(struct dimensions block, const struct limits *limits,
                                 struct text *cause) {
    uint64_t threads = (uint64_t)block.x * block.y * block.z;
    if (exceeds(threads, limits->threads)) {
        text_add(cause, "a block has %" PRIu64 " threads, and the device allows %d", threads,
                 limits->threads);
        return "use smaller blocks, and check that the grid and the block are not swapped";
    }
    if (!exceeds(threads, limits->kernel_threads))
        return NULL;
    text_add(cause,
             "a block has %" PRIu64 " threads, and the kernel allows %d, by its launch bounds or "
             "its %d registers for each thread",
             threads, limits->kernel_threads, limits->registers);
    return "use smaller blocks, or compile the kernel with __launch_bounds__ for this size";
}

static const char *check_shared_memory(size_t bytes, const struct limits *limits,
                                       struct text *cause) {
    if (exceeds(bytes + (size_t)limits->static_shared_bytes, limits->shared_bytes)) {
        text_add(cause, "a block needs %zu bytes of shared memory, and the device allows %d",
                 bytes + (size_t)limits->static_shared_bytes, limits->shared_bytes);
        return "use less shared memory, with smaller tiles or fewer stages";
    }
    if (!exceeds(bytes, limits->kernel_shared_bytes))
        return NULL;
    text_add(cause,
             "it asks for %zu bytes of dynamic shared memory, and the kernel is set to allow %d",
             bytes, limits->kernel_shared_bytes);
    return "first raise cudaFuncAttributeMaxDynamicSharedMemorySize with cudaFuncSetAttribute or "
           "cuFuncSetAttribute";
}

void rules_blame_launch_shape(struct traced_call *call) {
    const struct launch_shape *shape = &call->request.launch;
    struct text cause;
    bool is_above_bounds = call->callee->api == API_HIP && call->code == HIP_LAUNCH_FAILED;
    if (!shape->is_known ||
        (call->code != VENDOR_INVALID_VALUE && call->code != INVALID_CONFIGURATION &&
         call->code != OUT_OF_RESOURCES && !is_above_bounds))
        return;
    struct limits limits = limits_for(call);
    text_clear(&cause);
    const char *remedy = check_dimensions("grid", shape->grid, limits.grid, &cause);
    remedy = remedy ? remedy : check_threads(shape->block, &limits, &cause);
    remedy = remedy ? remedy : check_dimensions("block", shape->block, limits.block, &cause);
    remedy = remedy ? remedy : check_shared_memory(shape->shared_bytes, &limits, &cause);
    if (!remedy && is_above_bounds) {
        text_add(&cause,
                 "HIP gives that error for a block above the kernel's launch bounds, and this one "
                 "is (%u, %u, %u)",
                 shape->block.x, shape->block.y, shape->block.z);
        remedy = "use smaller blocks, or raise the kernel's __launch_bounds__";
    }
    struct finding_builder *builder =
        remedy ? failure_open(RULE_INVALID_LAUNCH, call, call->request.uses[0].address) : NULL;
    if (!builder)
        return;
    text_add(&builder->message, " for ");
    describe_handle(call->route.runtime, call->request.uses[0], &builder->message);
    text_add(&builder->message, ", which has not run");
    text_add(&builder->cause, "%s", cause.chars);
    text_add(&builder->remedy, "%s", remedy);
    failure_close(call, builder);
}
