/* Checks a launch and hands it to the backend. */
#include "lifecycle/core/resource.h"
#include "lifecycle/core/sized.h"
#include "registration/kernel.h"

static bool is_empty(fatrt_dim3 size) {
    return !size.x || !size.y || !size.z;
}

/* An initializer such as {4} leaves zeros at the end. Beside a block that is given in full, the
 * grid {x, y, 0} is taken as empty on purpose. */
__attribute__((cold, noinline)) static void fill_omitted_dimensions(fatrt_launch *launch) {
    fatrt_dim3 *const sizes[] = {&launch->grid, &launch->block};
    for (size_t i = launch->grid.y && launch->block.z; i < COUNT_OF(sizes); i++)
        if (sizes[i]->z == 0)
            *sizes[i] = (fatrt_dim3){sizes[i]->x, sizes[i]->y ? sizes[i]->y : 1, 1};
}

static fatrt_status check_shape(const struct kernel *kernel, const fatrt_launch *launch) {
    const fatrt_status invalid = FATRT_ERROR_INVALID_ARGUMENT;
    fatrt_dim3 grid = launch->grid;
    fatrt_dim3 cluster = launch->cluster;
    if (launch->flags & ~(uint64_t)FATRT_LAUNCH_COOPERATIVE)
        return fail(FATRT_ERROR_UNSUPPORTED, kernel->module->name, "the launch has unknown flags.");
    if (is_empty(launch->block))
        return fail(invalid, kernel->module->name,
                    "%s is launched with an empty block of %u x %u x %u.", kernel->name,
                    launch->block.x, launch->block.y, launch->block.z);
    if (UNLIKELY(cluster.x | cluster.y | cluster.z) &&
        (is_empty(cluster) || grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z))
        return fail(invalid, kernel->module->name,
                    "clusters of %u x %u x %u do not divide the grid of %u x %u x %u for %s.",
                    cluster.x, cluster.y, cluster.z, grid.x, grid.y, grid.z, kernel->name);
    return FATRT_OK;
}

static fatrt_status check_args(const struct kernel *kernel, const struct binding *binding,
                               const fatrt_launch *launch) {
    const fatrt_status invalid = FATRT_ERROR_INVALID_ARGUMENT;
    size_t given = launch->args ? launch->arg_count : 0;
    size_t count = binding->params_known ? binding->param_count : launch->arg_count;
    bool counted = launch->arg_count || launch->arg_sizes || !launch->args;
    if (counted && given != count)
        return fail(invalid, kernel->module->name,
                    "%s takes %zu argument%s, and the launch has %zu.", kernel->name, count,
                    plural(count), given);
    for (size_t i = 0; i < given; i++) {
        if (!launch->args[i])
            return fail(invalid, kernel->module->name,
                        "args[%zu] of %s is null.\nEach must point to the argument's value.", i,
                        kernel->name);
        if (launch->arg_sizes && binding->params_known &&
            launch->arg_sizes[i] != binding->param_sizes[i])
            return fail(invalid, kernel->module->name,
                        "args[%zu] of %s has %zu bytes, and its parameter has %zu.", i,
                        kernel->name, launch->arg_sizes[i], binding->param_sizes[i]);
    }
    return FATRT_OK;
}

/* Opts in to all that the device has at once, so that racing threads set the same value. */
__attribute__((cold, noinline)) static fatrt_status allow_shared(struct call *call,
                                                                 const struct kernel *kernel,
                                                                 struct binding *binding,
                                                                 uint32_t wanted) {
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

/* What a launch's handles stand for. */
struct checked_launch {
    const struct kernel *kernel;
    struct binding *binding;
    struct native_launch native;
};

static inline bool has_id(const struct backend *ops, struct native_context *context,
                          const struct generation *generation) {
    uint64_t id = 0;
    return ops->context_id(context, &id) == VENDOR_OK && id == generation->native_id;
}

/* The driver's own launch code pushes ours out of the instruction cache each time, so our cost is
 * mostly the length of our path. This is `admit` in a straight line, for the case that all is well
 * and loaded. It decides nothing: at the first doubt it gives false, and `admit` starts over. */
static inline bool try_fast_path(struct call *call, fatrt_kernel kernel, fatrt_context context,
                                 struct checked_launch *checked) {
    uint64_t stream_id = checked->native.request->stream.id;
    if (UNLIKELY(call->first_pin))
        return false;
    thread_pin_for_work(call->thread, kernel.id, stream_id);
    const struct context *place = handle_find(HANDLE_CONTEXT, context.id);
    const struct resource *stream = handle_find(HANDLE_STREAM, stream_id);
    checked->kernel = handle_find(HANDLE_KERNEL, kernel.id);
    if (UNLIKELY(!place || !checked->kernel))
        return false;
    struct generation *generation = place->current;
    const struct backend *ops = place->device->driver->ops;
    checked->binding = kernel_binding(checked->kernel, generation);
    if (UNLIKELY(
            !checked->binding || (stream_id && (!stream || stream->generation != generation)) ||
            !context_is_alive(tracker_context_state(place->device, generation, !tracker.closed))))
        return false;
    checked->native.stream = stream ? stream->stream : NULL;
    /* The default stream needs the context current. If it is, one question settles both; but the
     * driver takes a microsecond to say that none is, so only a thread that had it last time asks.
     */
    bool current = is_default_stream(checked->native.stream) && call->thread->found_current &&
                   has_id(ops, NULL, generation);
    if (UNLIKELY(!current && !has_id(ops, generation->native, generation)))
        return false;
    call->entered = current;
    call->subject = checked->kernel->module->name;
    call->gate_open = true;
    call->action = ACTION_WORK;
    call->device = place->device;
    call->generation = generation;
    call->ops = ops;
    return true;
}

__attribute__((cold, noinline)) static fatrt_status admit(struct call *call, fatrt_kernel kernel,
                                                          fatrt_context context,
                                                          struct checked_launch *checked) {
    thread_unpin_to(call->thread, call->first_pin);
    TRY(kernel_enter(call, kernel, context, &checked->kernel, &checked->binding));
    return resource_use_stream(call, checked->native.request->stream, &checked->native.stream);
}

__attribute__((cold, noinline)) static fatrt_status
launch_failed(struct call *call, const struct checked_launch *checked, vendor_code code) {
    const struct native_launch *launch = &checked->native;
    /* A driver may want the context current even though the stream names it. */
    if (!call->entered && (code == VENDOR_INVALID_CONTEXT || code == VENDOR_INVALID_HANDLE ||
                           code == VENDOR_CONTEXT_DESTROYED)) {
        TRY(call_enter(call));
        code = call->ops->launch(launch);
    }
    fatrt_dim3 grid = launch->request->grid;
    fatrt_dim3 block = launch->request->block;
    fatrt_status status = FATRT_OK;
    int most = 0;
    if (code == VENDOR_OK || call_recheck_context(call, code, &status))
        return status;
    TRY(call_enter(call));
    call->ops->attribute_get(launch->function, FATRT_KERNEL_MAX_BLOCK_THREADS, &most);
    return call_failed(call, code,
                       "launch %s with a grid of %u x %u x %u and blocks of %u x %u x %u (it "
                       "allows %d threads)",
                       checked->kernel->name, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                       most);
}

__attribute__((hot)) fatrt_status fatrt_kernel_launch(fatrt_kernel kernel, fatrt_context context,
                                                      const fatrt_launch *launch) {
    REQUIRE(launch);
    fatrt_launch resized;
    if (UNLIKELY(launch->struct_size != sizeof *launch || !launch->grid.z || !launch->block.z)) {
        TRY(sized_read(__func__, launch, &resized, sizeof resized));
        fill_omitted_dimensions(&resized);
        launch = &resized;
    }
    CALL_BEGIN(call);
    struct checked_launch checked = {
        .native = {.request = launch, .host = &call.thread->host_launch}};
    if (!try_fast_path(&call, kernel, context, &checked))
        TRY(admit(&call, kernel, context, &checked));
    TRY(check_shape(checked.kernel, launch));
    TRY(check_args(checked.kernel, checked.binding, launch));
    if (UNLIKELY(is_empty(launch->grid)))
        return FATRT_OK;
    if (launch->shared_bytes > checked.binding->shared_limit)
        TRY(allow_shared(&call, checked.kernel, checked.binding, launch->shared_bytes));
    /* Any other stream names its context, and pushing one takes a lock in the driver. */
    if (!call.entered && is_default_stream(checked.native.stream))
        TRY(call_enter(&call));
    checked.native.function = checked.binding->function;
    vendor_code code = call.ops->launch(&checked.native);
    return code ? launch_failed(&call, &checked, code) : FATRT_OK;
}
