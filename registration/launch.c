/* Checks a launch and hands it to the backend. */
#include "lifecycle/resource.h"
#include "registration/kernel.h"

static bool is_empty(fatrt_dim3 size) {
    return !size.x || !size.y || !size.z;
}

static fatrt_status check_shape(const struct call *call, const struct kernel *kernel,
                                const fatrt_launch *launch) {
    const fatrt_status invalid = FATRT_ERROR_INVALID_ARGUMENT;
    fatrt_dim3 grid = launch->grid;
    fatrt_dim3 cluster = launch->cluster;
    if (launch->flags & ~(uint64_t)FATRT_LAUNCH_COOPERATIVE)
        return fail(FATRT_ERROR_UNSUPPORTED, call->subject, "the launch has unknown flags.");
    if (is_empty(launch->block))
        return fail(invalid, call->subject,
                    "%s is launched with an empty block of %u x %u x %u.\nGive 1 for a dimension "
                    "that you do not use, in the grid too.",
                    kernel->name, launch->block.x, launch->block.y, launch->block.z);
    if ((cluster.x | cluster.y | cluster.z) &&
        (is_empty(cluster) || grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z))
        return fail(invalid, call->subject,
                    "clusters of %u x %u x %u do not divide the grid of %u x %u x %u for %s.",
                    cluster.x, cluster.y, cluster.z, grid.x, grid.y, grid.z, kernel->name);
    return FATRT_OK;
}

static fatrt_status check_args(const struct call *call, const struct kernel *kernel,
                               const struct binding *binding, const fatrt_launch *launch) {
    const fatrt_status invalid = FATRT_ERROR_INVALID_ARGUMENT;
    size_t given = launch->args ? launch->arg_count : 0;
    size_t count = binding->params_known ? binding->param_count : launch->arg_count;
    bool counted = launch->arg_count || launch->arg_sizes || !launch->args;
    if (counted && given != count)
        return fail(invalid, call->subject, "%s takes %zu argument%s, and the launch has %zu.",
                    kernel->name, count, plural(count), given);
    for (size_t i = 0; i < given; i++) {
        if (!launch->args[i])
            return fail(invalid, call->subject,
                        "args[%zu] of %s is null.\nEach must point to the argument's value.", i,
                        kernel->name);
        if (launch->arg_sizes && binding->params_known &&
            launch->arg_sizes[i] != binding->param_sizes[i])
            return fail(invalid, call->subject,
                        "args[%zu] of %s has %zu bytes, and its parameter has %zu.", i,
                        kernel->name, launch->arg_sizes[i], binding->param_sizes[i]);
    }
    return FATRT_OK;
}

/* Opts in to all that the device has at once, so that racing threads set the same value. */
static fatrt_status allow_shared(struct call *call, const struct kernel *kernel,
                                 struct binding *binding, uint32_t wanted) {
    int fixed = 0;
    TRY(call_enter(call));
    TRY(call_result(
        call, call->ops->attribute_get(binding->function, FATRT_KERNEL_STATIC_SHARED_BYTES, &fixed),
        "query the kernel"));
    uint32_t most = call->device->info.max_shared_bytes - (uint32_t)fixed;
    if (wanted > most)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                    "%s asks for %u bytes of dynamic shared memory, and device %d leaves it %u.",
                    kernel->name, wanted, call->device->ordinal, most);
    TRY(call_result(call,
                    call->ops->attribute_set(binding->function,
                                             FATRT_KERNEL_MAX_DYNAMIC_SHARED_BYTES, (int)most),
                    "allow more shared memory"));
    binding->shared_limit = most;
    return FATRT_OK;
}

static fatrt_status launch_failed(struct call *call, const struct kernel *kernel,
                                  const struct native_launch *launch, vendor_code code) {
    fatrt_dim3 grid = launch->request->grid;
    fatrt_dim3 block = launch->request->block;
    fatrt_status status = FATRT_OK;
    int most = 0;
    if (call_settled_by_evidence(call, code, &status))
        return status;
    call->ops->attribute_get(launch->function, FATRT_KERNEL_MAX_BLOCK_THREADS, &most);
    return call_failed(call, code,
                       "launch %s with a grid of %u x %u x %u and blocks of %u x %u x %u (it "
                       "allows %d threads)",
                       kernel->name, grid.x, grid.y, grid.z, block.x, block.y, block.z, most);
}

fatrt_status fatrt_kernel_launch(fatrt_kernel kernel, fatrt_context context,
                                 const fatrt_launch *launch) {
    REQUIRE(launch);
    fatrt_launch resized;
    if (launch->struct_size != sizeof *launch) {
        TRY(sized_read(__func__, launch, &resized, sizeof resized));
        launch = &resized;
    }
    CALL_BEGIN(call);
    const struct kernel *found = NULL;
    struct binding *binding = NULL;
    TRY(kernel_enter(&call, kernel, context, &found, &binding));
    struct native_launch native = {.request = launch, .function = binding->function};
    TRY(resource_use_stream(&call, launch->stream, &native.stream));
    TRY(check_shape(&call, found, launch));
    TRY(check_args(&call, found, binding, launch));
    if (is_empty(launch->grid))
        return FATRT_OK;
    if (launch->shared_bytes > binding->shared_limit)
        TRY(allow_shared(&call, found, binding, launch->shared_bytes));
    TRY(call_enter(&call));
    vendor_code code = call.ops->launch(&native);
    return code ? launch_failed(&call, found, &native, code) : FATRT_OK;
}
