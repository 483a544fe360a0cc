/* Before each driver call, checks in the tracker that the call is still safe. Also turns the
 * driver's errors into statuses. */
#include "lifecycle/core/call.h"

#include "lifecycle/fault/fault.h"
#include "util/process/log.h"

__attribute__((hot)) void call_restore_thread(struct call *call) {
    if (call->relaxed)
        call->ops->exchange_capture_mode(&call->capture_mode);
    if (call->pushed)
        call->ops->context_pop(call->previous);
    call->thread->nesting.restoring_call = call->outer_restoring_call;
}

/* Sets `pushed` or `relaxed`. */
static void note_change(struct call *call, bool *change) {
    if (!call->pushed && !call->relaxed) {
        call->outer_restoring_call = call->thread->nesting.restoring_call;
        call->thread->nesting.restoring_call = call;
    }
    *change = true;
}

void *call_pin(struct call *call, enum handle_kind kind, uint64_t id) {
    /* One slot is reserved for PIN_DRIVER_ACCESS. */
    if (call->thread->pin_count >= MAX_PINS - 1) {
        call->out_of_pins = true;
        error_record(0, call->subject,
                     "calls are nested too deeply inside callbacks and host kernels.");
        return NULL;
    }
    if (id)
        thread_pin(call->thread, id);
    void *object = handle_find(kind, id);
    if (!object)
        fail_invalid_handle(call->subject, kind, id);
    return object;
}

fatrt_status call_check_unpinned(const struct call *call, enum handle_kind kind, uint64_t id) {
    if (!thread_has_pinned(call->thread, id))
        return FATRT_OK;
    return fail(FATRT_ERROR_BUSY, call->subject,
                "the %s is in use by the call that this one is nested in.\nRelease it after that "
                "call returns.",
                handle_kind_name(kind));
}

bool call_acquire_driver_access(struct call *call) {
    struct thread *thread = call->thread;
    if (call->has_driver_access || tracker.shut_down || !thread_pin(thread, PIN_DRIVER_ACCESS))
        return call->has_driver_access;
    call->has_driver_access = !tracker.shut_down;
    if (!call->has_driver_access)
        thread_unpin_to(thread, thread->pin_count - 1);
    return call->has_driver_access;
}

void device_note_error(struct device *device, vendor_code code) {
    const struct backend *ops = device->driver->ops;
    if (ops->error_is_sticky && ops->error_is_sticky(code))
        tracker_note_fault(device, code);
    else
        tracker_note_code(device, code);
}

static fatrt_status fail_with_limit(const struct call *call, vendor_code code, const char *doing) {
    struct text limit;
    text_clear(&limit);
    call->ops->describe_limit(code, &limit);
    return fail(FATRT_ERROR_UNSUPPORTED, call->subject, "cannot %s on device %d: %s", doing,
                call->device->ordinal, limit.chars);
}

static fatrt_status fail_with_driver_error(const struct call *call, vendor_code code,
                                           const char *doing) {
    if (code < 0 && call->ops->describe_limit)
        return fail_with_limit(call, code, doing);
    fatrt_status status = code == VENDOR_OUT_OF_MEMORY   ? FATRT_ERROR_OUT_OF_MEMORY
                          : code == VENDOR_INVALID_VALUE ? FATRT_ERROR_INVALID_ARGUMENT
                          : code == VENDOR_NOT_SUPPORTED ? FATRT_ERROR_UNSUPPORTED
                                                         : FATRT_ERROR_DRIVER;
    return fail_with_code(status, code, call->subject, "cannot %s on device %d: %s (%d).", doing,
                          call->device->ordinal, call->ops->error_name(code), code);
}

/* Returns the driver's error if it does not show whether the context is alive. */
static vendor_code query_state(struct call *call, struct context_state *state) {
    struct generation *generation = call->generation;
    *state = tracker_context_state(call->device, generation, call_acquire_driver_access(call));
    if (!generation || !context_is_alive(*state))
        return VENDOR_OK;
    uint64_t id = 0;
    vendor_code code = call->ops->context_id(generation->native, &id);
    if (code == VENDOR_OK && id == generation->native_id)
        return VENDOR_OK;
    device_note_error(call->device, code);
    if (!tracker_note_id(generation, code, id))
        return code;
    *state = tracker_context_state(call->device, generation, true);
    return VENDOR_OK;
}

fatrt_status call_query_state(struct call *call, struct device *device,
                              struct generation *generation, struct context_state *state) {
    call->device = device;
    call->generation = generation;
    call->ops = device->driver->ops;
    vendor_code code = query_state(call, state);
    return code ? fail_with_driver_error(call, code, "tell whether the context is alive")
                : FATRT_OK;
}

static fatrt_status explain_shutdown(const struct call *call) {
    const fatrt_status status = FATRT_ERROR_SHUT_DOWN;
    if (call->generation && call->generation->context->drain_timed_out)
        return fail(status, call->subject, "fatrt shut down while work was running on device %d.",
                    call->device->ordinal);
    if (process_is_exiting() || call->device->driver->deinitialized)
        return fail(status, call->subject,
                    "the process is exiting, and the device has been shut down.\nClean up in a "
                    "teardown hook, or set FATRT_INIT=early so that global destructors run first.");
    if (tracker.shut_down)
        return fail(status, call->subject, "fatrt has been shut down.\nCall fatrt_start first.");
    return fail(status, call->subject,
                "this handle's context has been shut down since its last use.");
}

static fatrt_status explain(const struct call *call, fatrt_status status) {
    const struct device *device = call->device;
    if (status == FATRT_ERROR_FORKED)
        return fail(status, call->subject,
                    "this process was forked after the %s backend had started, and cannot use it.\n"
                    "Fork before the first use, or start workers with exec.",
                    fatrt_backend_name(call->ops->id));
    if (status == FATRT_ERROR_FAULT)
        return fault_report(call->subject, call->device, call->action,
                            thread_in_teardown(call->thread));
    if (status == FATRT_ERROR_SHUT_DOWN)
        return explain_shutdown(call);
    return fail(status, call->subject,
                "the context on device %d was reset or destroyed.\nMake its buffers, streams and "
                "events again, and look up its variables again.",
                device->ordinal);
}

fatrt_status call_apply_policy(struct call *call, struct context_state state) {
    fatrt_status status = policy_status(state, call->action, thread_in_teardown(call->thread));
    if (status != FATRT_OK)
        return explain(call, status);
    if (!call->skipped) {
        tracker.skipped_calls++;
        log_print(FATRT_LOG_DEBUG, "%s: skipped, since new work would get %s", call->subject,
                  fatrt_status_name(policy_status(state, ACTION_WORK, false)));
    }
    call->skipped = true;
    return FATRT_OK;
}

fatrt_status call_check_context(struct call *call, struct generation *generation,
                                enum action action) {
    struct context_state state;
    call->action = action;
    TRY(call_query_state(call, generation->context->device, generation, &state));
    state.shut_down |= action == ACTION_RELEASE && generation->context->drain_timed_out;
    state.drained |= call->on_polled_handle && generation->handles_drained;
    return context_is_alive(state) ? FATRT_OK : call_apply_policy(call, state);
}

__attribute__((hot)) fatrt_status call_enter(struct call *call) {
    struct native_context *current = NULL;
    if (call->entered || call->skipped)
        return FATRT_OK;
    vendor_code code = call->ops->context_current(&current);
    if (code == VENDOR_OK && current != call->generation->native) {
        code = call->ops->context_push(call->generation->native, &call->previous);
        if (code == VENDOR_OK)
            note_change(call, &call->pushed);
    }
    call->entered = code == VENDOR_OK;
    call->thread->found_current = !call->pushed;
    return call_result(call, code, "make the context current");
}

fatrt_status call_relax(struct call *call) {
    if (call->relaxed || call->skipped)
        return FATRT_OK;
    call->capture_mode = call->ops->relaxed_capture_mode;
    vendor_code code = call->ops->exchange_capture_mode(&call->capture_mode);
    if (code == VENDOR_OK)
        note_change(call, &call->relaxed);
    return call_result(call, code, "set the capture mode");
}

fatrt_status call_enter_relaxed(struct call *call) {
    TRY(call_enter(call));
    return call_relax(call);
}

bool call_recheck_context(struct call *call, vendor_code code, fatrt_status *status) {
    struct context_state state;
    device_note_error(call->device, code);
    query_state(call, &state);
    if (context_is_alive(state))
        return false;
    *status = call_apply_policy(call, state);
    return true;
}

fatrt_status call_failed(struct call *call, vendor_code code, const char *doing, ...) {
    fatrt_status status = FATRT_OK;
    if (call_recheck_context(call, code, &status))
        return status;
    struct text text;
    text_clear(&text);
    va_list args;
    va_start(args, doing);
    text_add_va(&text, doing, args);
    va_end(args);
    return fail_with_driver_error(call, code, text.chars);
}
