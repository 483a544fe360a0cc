/* Contexts and their generations. */
#include "lifecycle/api/context.h"

#include "lifecycle/core/driver.h"
#include "lifecycle/core/handle.h"
#include "lifecycle/core/sized.h"
#include "lifecycle/fault/fault.h"
#include "lifecycle/shutdown/process.h"

#include <stdlib.h>

/* A reset keeps our count on a primary context, but only another retain wakes it. */
static fatrt_status wake_primary(struct call *call, struct context *context,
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

/* Replaces `ended`, unless another thread has. */
static fatrt_status renew(struct call *call, struct context *context, struct generation *ended) {
    struct native_context *native = ended ? ended->native : NULL;
    uint64_t id = 0;
    call->generation = NULL;
    TRY(call_relax(call));
    if (context->primary) {
        TRY(wake_primary(call, context, &native));
        TRY(call_result(call, call->ops->context_id(native, &id), "identify the context"));
    } else if (ended) {
        id = ended->native_id; /* the next look shows whether it has survived */
    }
    state_lock();
    bool renewed = context->current != ended || tracker_add_generation(context, native, id);
    if (renewed && ended && !context->primary && ended->lost)
        context->current->lost = true;
    state_unlock();
    return renewed ? FATRT_OK : fail_no_memory(call->subject);
}

static fatrt_status use_context(struct call *call, struct context *context, enum action action) {
    struct generation *generation = context->current;
    struct context_state known;
    call->action = ACTION_WORK;
    TRY(call_observe(call, context->device, generation, &known));
    if (generation && context_is_alive(known)) {
        call->action = action;
        return FATRT_OK;
    }
    bool usable = context_is_alive(tracker_context_state(context->device, NULL, call->gate_open));
    bool restarted = !generation || generation->run != tracker.run;
    if (usable && (restarted || (context->primary && action == ACTION_WORK)))
        TRY(renew(call, context, generation));
    generation = context->current;
    known.shut_down = true; /* if it has no generation by now, that is why */
    return generation ? call_check_context(call, generation, action) : call_answer(call, known);
}

static fatrt_status find(const char *subject, fatrt_context handle, struct context **context) {
    *context = handle_find(HANDLE_CONTEXT, handle.id);
    return *context ? FATRT_OK : handle_refuse(subject, HANDLE_CONTEXT, handle.id);
}

fatrt_status context_use(struct call *call, fatrt_context handle) {
    struct context *context = NULL;
    TRY(find(call->subject, handle, &context));
    return use_context(call, context, ACTION_WORK);
}

/* Call with the lock. */
static struct context *add_context(struct device *device, bool primary) {
    struct context *context = tracker_add_context(device, primary);
    if (!context || (context->handle.id = handle_open(HANDLE_CONTEXT, context)))
        return context;
    list_unlink(&context->link);
    free(context);
    return NULL;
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

fatrt_status fatrt_context_primary(fatrt_backend backend, int device, fatrt_context *context) {
    OUTPUT(context);
    CALL_BEGIN(call);
    struct device *found = NULL;
    TRY(driver_use_device(&call, backend, device, &found));
    return open_primary(&call, found, context);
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

/* The driver names a primary context only to one who retains it, so an inactive one is not asked
 * for: that would create it. */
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
    /* cudaDeviceReset leaves the primary context current, though it has no id until it wakes. */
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
                      : handle_refuse(__func__, HANDLE_CONTEXT, context.id);
}
