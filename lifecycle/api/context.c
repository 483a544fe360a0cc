/* The public calls on contexts. They start a new generation after a reset or a restart. */
#include "lifecycle/api/context.h"

#include "lifecycle/core/driver.h"
#include "lifecycle/core/handle.h"
#include "lifecycle/core/sized.h"
#include "lifecycle/fault/fault.h"
#include "lifecycle/shutdown/process.h"

/* A reset keeps the primary context's retain count, but only another retain makes it active again.
 * We hold one retain at most, so an extra one is released. */
static fatrt_status reactivate_primary(struct call *call, struct context *context,
                                       struct native_context **native) {
    int ordinal = context->device->ordinal;
    TRY(call_result(call, call->ops->primary_retain(ordinal, native), "retain the context"));
    state_lock();
    bool counted_twice = context->retained;
    context->retained = true;
    state_unlock();
    return counted_twice
               ? call_result(call, call->ops->primary_release(ordinal), "release the context")
               : FATRT_OK;
}

/* Starts the generation that follows `ended`, unless another thread has done so. */
static fatrt_status start_generation(struct call *call, struct context *context,
                                     struct generation *ended) {
    struct native_context *native = ended ? ended->native : NULL;
    uint64_t id = 0;
    call->generation = NULL;
    TRY(call_relax(call));
    if (context->primary) {
        TRY(reactivate_primary(call, context, &native));
        TRY(call_result(call, call->ops->context_id(native, &id), "identify the context"));
    } else if (ended) {
        id = ended->native_id; /* the next check shows whether the context still exists */
    }
    state_lock();
    bool started = context->current != ended || tracker_add_generation(context, native, id);
    if (started && ended && !context->primary && ended->lost)
        context->current->lost = true;
    state_unlock();
    return started ? FATRT_OK : fail_no_memory(call->subject);
}

static fatrt_status use_context(struct call *call, struct context *context, enum action action) {
    struct generation *generation = context->current;
    struct context_state state;
    call->action = ACTION_WORK;
    TRY(call_query_state(call, context->device, generation, &state));
    if (generation && context_is_alive(state)) {
        call->action = action;
        return FATRT_OK;
    }
    bool usable =
        context_is_alive(tracker_context_state(context->device, NULL, call->has_driver_access));
    bool restarted = !generation || generation->restarts != tracker.restarts;
    if (usable && (restarted || (context->primary && action == ACTION_WORK)))
        TRY(start_generation(call, context, generation));
    generation = context->current;
    state.shut_down = true; /* only a shutdown can have left it without a generation */
    return generation ? call_check_context(call, generation, action)
                      : call_apply_policy(call, state);
}

/* Call with the state lock. The handle comes first, since a context cannot be removed again. */
static struct context *add_context(struct device *device, bool primary) {
    uint64_t id = handle_open(HANDLE_CONTEXT, NULL);
    struct context *context = id ? tracker_add_context(device, primary) : NULL;
    if (!context) {
        handle_close(id);
        return NULL;
    }
    context->handle.id = id;
    slot_at(id)->object = context;
    return context;
}

static fatrt_status open_primary(struct call *call, struct device *device, fatrt_context *handle) {
    state_lock();
    if (!device->primary)
        device->primary = add_context(device, true);
    state_unlock();
    struct context *context = device->primary;
    if (!context)
        return fail_no_memory(call->subject);
    TRY(use_context(call, context, ACTION_WORK));
    *handle = context->handle;
    return FATRT_OK;
}

static fatrt_status find_primary(const char *subject, fatrt_backend backend, int ordinal,
                                 fatrt_context *handle) {
    CALL_BEGIN_AS(call, subject);
    struct device *device = NULL;
    TRY(driver_use_device(&call, backend, ordinal, &device));
    TRY(open_primary(&call, device, handle));
    if (backend == FATRT_BACKEND_DEFAULT && ordinal == 0 && !tracker.default_context)
        tracker.default_context = device->primary;
    return FATRT_OK;
}

fatrt_status fatrt_context_primary(fatrt_backend backend, int device, fatrt_context *context) {
    OUTPUT(context);
    return find_primary(__func__, backend, device, context);
}

static fatrt_status find(const char *subject, fatrt_context handle, struct context **context) {
    if (!handle.id && !tracker.default_context)
        TRY(find_primary(subject, FATRT_BACKEND_DEFAULT, 0, &handle));
    *context = handle.id ? handle_find(HANDLE_CONTEXT, handle.id) : tracker.default_context;
    return *context ? FATRT_OK : fail_invalid_handle(subject, HANDLE_CONTEXT, handle.id);
}

fatrt_status context_use(struct call *call, fatrt_context handle) {
    struct context *context = NULL;
    TRY(find(call->subject, handle, &context));
    return use_context(call, context, ACTION_WORK);
}

fatrt_status context_of_stream(const char *subject, fatrt_stream stream, fatrt_context *handle) {
    if (handle->id || !stream.id)
        return FATRT_OK;
    CALL_BEGIN_AS(call, subject);
    const struct resource *resource = call_pin(&call, HANDLE_STREAM, stream.id);
    if (!resource)
        return call_pin_error(&call);
    *handle = resource->generation->context->handle;
    return FATRT_OK;
}

static fatrt_status find_device_of(struct call *call, struct driver *driver,
                                   struct native_context *native, struct device **device) {
    int ordinal = 0;
    struct native_context *previous = NULL;
    TRY(call_result(call, call->ops->context_push(native, &previous), "make the context current"));
    vendor_code code = call->ops->context_device(&ordinal);
    call->ops->context_pop(previous);
    TRY(call_result(call, code, "find the context's device"));
    return driver_use_device(call, driver->ops->id, ordinal, device);
}

/* Finds out whether `native` is the device's primary context. Only a retain gives that context's
 * handle, and retaining an inactive one would create it, so we check first that it is active. */
static fatrt_status check_primary(struct call *call, const struct native_context *native,
                                  bool *primary) {
    int ordinal = call->device->ordinal;
    struct native_context *retained = NULL;
    TRY(call_result(call, call->ops->primary_is_active(ordinal, primary), "query the context"));
    if (!*primary)
        return FATRT_OK;
    TRY(call_result(call, call->ops->primary_retain(ordinal, &retained), "retain the context"));
    *primary = retained == native;
    return call_result(call, call->ops->primary_release(ordinal), "release the context");
}

/* Nothing reports that the program has destroyed a context. Asking whenever it shows us a new one
 * keeps the records that searches visit as few as the contexts that exist. */
static void notice_destroyed_contexts(const struct driver *driver) {
    EACH_LIVE_CONTEXT (context) {
        struct generation *generation = context->current;
        uint64_t id = 0;
        if (context->primary || context->device->driver != driver || !generation ||
            generation->lost)
            continue;
        vendor_code code = driver->ops->context_id(generation->native, &id);
        tracker_note_id(generation, code, id);
    }
}

static fatrt_status open_unknown(struct call *call, struct driver *driver,
                                 struct native_context *native, uint64_t id,
                                 fatrt_context *handle) {
    struct device *device = NULL;
    bool primary = true;
    TRY(find_device_of(call, driver, native, &device));
    if (call->ops->primary_is_active)
        TRY(check_primary(call, native, &primary));
    if (primary)
        return open_primary(call, device, handle);
    notice_destroyed_contexts(driver);
    state_lock();
    struct context *context = tracker_find_context(driver, native);
    if (!context || context->current->native_id != id) {
        context = add_context(device, false);
        if (context && !tracker_add_generation(context, native, id))
            context = NULL;
    }
    state_unlock();
    if (!context)
        return fail_no_memory(call->subject);
    *handle = context->handle;
    return FATRT_OK;
}

static fatrt_status open_native(struct call *call, struct driver *driver,
                                struct native_context *native, fatrt_context *handle) {
    uint64_t id = 0;
    vendor_code code = call->ops->context_id(native, &id);
    state_lock();
    struct context *known = tracker_find_context(driver, native);
    state_unlock();
    /* cudaDeviceReset leaves the primary context current, but it has no id until it is active
     * again. */
    bool dead = code == VENDOR_CONTEXT_DESTROYED || code == VENDOR_INVALID_CONTEXT;
    if (known && (dead ? known->primary : !code && known->current->native_id == id)) {
        TRY(use_context(call, known, ACTION_WORK));
        *handle = known->handle;
        return FATRT_OK;
    }
    if (dead)
        return fail_with_code(FATRT_ERROR_CONTEXT_LOST, code, call->subject,
                              "the context has been reset or destroyed.");
    TRY(call_result(call, code, "identify the context"));
    return open_unknown(call, driver, native, id, handle);
}

fatrt_status fatrt_context_from_native(fatrt_backend backend, void *native,
                                       fatrt_context *context) {
    OUTPUT(context);
    REQUIRE(native);
    CALL_BEGIN(call);
    struct driver *driver = NULL;
    TRY(driver_use(&call, backend, &driver));
    return open_native(&call, driver, native, context);
}

fatrt_status fatrt_context_current(fatrt_backend backend, fatrt_context *context) {
    OUTPUT(context);
    CALL_BEGIN(call);
    struct driver *driver = NULL;
    struct native_context *native = NULL;
    TRY(driver_use(&call, backend, &driver));
    TRY(call_result(&call, call.ops->context_current(&native), "find the current context"));
    if (!native)
        return fail(FATRT_ERROR_NO_DEVICE, __func__,
                    "no context is current on this thread.\nUse fatrt_context_primary, or call "
                    "cudaSetDevice first.");
    return open_native(&call, driver, native, context);
}

fatrt_status fatrt_context_native(fatrt_context context, void **native) {
    OUTPUT(native);
    CALL_BEGIN(call);
    TRY(context_use(&call, context));
    *native = call.generation->native;
    return FATRT_OK;
}

fatrt_status fatrt_context_describe(fatrt_context context, fatrt_context_info *info) {
    TRY(sized_clear(__func__, info));
    CALL_BEGIN(call);
    TRY(context_use(&call, context));
    fatrt_context_info ours = {.generation = call.generation->number,
                               .backend = call.ops->id,
                               .device = call.device->ordinal,
                               .is_primary = call.generation->context->primary};
    sized_write(info, &ours, sizeof ours);
    return FATRT_OK;
}

fatrt_status fatrt_context_cache_key(fatrt_context context, const char **key) {
    OUTPUT(key);
    CALL_BEGIN(call);
    struct context *found = NULL;
    TRY(find(__func__, context, &found));
    *key = found->device->cache_key;
    return FATRT_OK;
}

fatrt_status fatrt_context_wait(fatrt_context context) {
    CALL_BEGIN(call);
    struct context *found = NULL;
    TRY(find(__func__, context, &found));
    TRY(use_context(&call, found, ACTION_WAIT));
    TRY(call_enter(&call));
    return call.skipped
               ? FATRT_OK
               : call_result(&call, fault_after_wait(call.device, call.ops->context_wait()),
                             "wait");
}

fatrt_status fatrt_context_check(fatrt_context context) {
    CALL_BEGIN(call);
    struct context *found = NULL;
    TRY(find(__func__, context, &found));
    struct generation *generation = found->current;
    return generation ? call_check_context(&call, generation, ACTION_WORK)
                      : fail_invalid_handle(__func__, HANDLE_CONTEXT, context.id);
}
