/* The two passes that a shutdown makes over the tracker: it waits for running work, then releases
 * everything. */
#include "lifecycle/shutdown/sweep.h"

#include "lifecycle/core/resource.h"
#include "lifecycle/fault/fault.h"
#include "lifecycle/shutdown/drain.h"
#include "lifecycle/shutdown/process.h"
#include "util/process/deadline.h"
#include "util/process/log.h"

static void check_result(struct device *device, vendor_code code, const char *doing) {
    device_note_error(device, code);
    if (code && context_is_alive(tracker_context_state(device, NULL, true)))
        log_print(FATRT_LOG_WARN, "at shutdown, cannot %s on device %d: %s (%d)", doing,
                  device->ordinal, device->driver->ops->error_name(code), code);
}

/* Whether the shutdown itself may call the driver. */
static bool driver_is_up(const struct driver *driver) {
    return !driver->forked && !driver->deinitialized;
}

/* Whether the native context exists, even if the generation is from before a restart. */
static bool still_exists(struct generation *generation) {
    struct device *device = generation->context->device;
    if (!driver_is_up(device->driver) || generation->lost)
        return false;
    uint64_t id = 0;
    vendor_code code = device->driver->ops->context_id(generation->native, &id);
    if (!tracker_note_id(generation, code, id))
        check_result(device, code, "identify a context");
    /* After a fault a GPU driver releases nothing, but the host backend can still free memory. */
    return code == VENDOR_OK && !generation->lost &&
           (!device->fault->code || device->info.backend == FATRT_BACKEND_HOST);
}

static bool drain(struct context *context, int64_t deadline, bool final) {
    struct generation *generation = context->current;
    if (!generation || generation->drained || !still_exists(generation))
        return true;
    enum drain_scope scope =
        context->device->driver->ops->exit_crashes_waiters && process_is_exiting() ? DRAIN_HANDLES
                                                                                   : DRAIN_ALL_WORK;
    vendor_code code = fault_after_wait(context->device, drain_until(generation, scope, deadline));
    bool running = code == VENDOR_NOT_READY;
    if (!running)
        check_result(context->device, code, "wait");
    else if (final)
        log_print(FATRT_LOG_WARN, "work is still running on device %d", context->device->ordinal);
    generation->handles_drained = final && code == VENDOR_OK;
    generation->drained = generation->handles_drained && scope == DRAIN_ALL_WORK;
    return !running;
}

bool sweep_drain(int64_t deadline, bool final) {
    bool all = true;
    EACH_LIVE_CONTEXT (context) {
        tracker_set_drain_timed_out(context, !drain(context, deadline, final));
        all = all && !context->drain_timed_out;
    }
    return all;
}

static void release(const struct resource *resource, bool wait) {
    struct generation *generation = resource->generation;
    struct device *device = generation->context->device;
    const struct backend *ops = device->driver->ops;
    bool in_context = !outlives_context(resource);
    if (!driver_is_up(device->driver))
        return;
    if (in_context && !still_exists(generation)) {
        check_result(device, resource_free_survivor(resource), "release a resource");
        return;
    }
    int mode = ops->relaxed_capture_mode;
    struct native_context *previous = NULL;
    vendor_code code = in_context ? ops->context_push(generation->native, &previous) : VENDOR_OK;
    if (code == VENDOR_OK) {
        bool relaxed = ops->exchange_capture_mode(&mode) == VENDOR_OK;
        if (wait && resource->kind == RESOURCE_STREAM)
            check_result(device, ops->stream_wait(resource->stream, true), "wait");
        code = resource_destroy_native(ops, resource);
        if (relaxed)
            ops->exchange_capture_mode(&mode);
        if (in_context)
            ops->context_pop(previous);
    }
    check_result(device, code, "release a resource");
}

/* After a shutdown no other thread deletes a held resource, so its node stays valid while the lock
 * is dropped. */
static void release_all(struct list *resources, bool wait) {
    state_lock();
    for (struct list *node = resources->next; node != resources;) {
        struct resource *resource = (struct resource *)node;
        const struct context *context = resource->generation->context;
        bool in_use = outlives_context(resource) || resource_may_have_survived(resource)
                          ? context->device->driver->busy_contexts != 0
                          : context->drain_timed_out;
        if (resource->held && !in_use) {
            state_unlock();
            release(resource, wait);
            state_lock();
            resource->held = false;
        }
        node = node->next;
        if (resource->orphan && !resource->held)
            tracker_delete(resource);
    }
    state_unlock();
}

static void release_context(struct context *context) {
    struct device *device = context->device;
    state_lock();
    bool retained = context->retained && !context->drain_timed_out;
    context->retained = context->retained && !retained;
    state_unlock();
    if (retained && driver_is_up(device->driver))
        check_result(device, device->driver->ops->primary_release(device->ordinal),
                     "release a context");
}

void sweep_join_threads_at_exit(void) {
    int64_t deadline = clock_now() + 2000 * MILLISECOND;
    EACH_LIVE_CONTEXT (context) {
        const struct driver *driver = context->device->driver;
        if (!driver->ops->exit_crashes_waiters || driver->forked || !context->sync_thread.started)
            continue;
        if (!context->sync_thread.is_blocked)
            drain_thread_ends_by(context, deadline);
        else if (driver->waits_at_exit)
            drain_join_thread(context);
    }
}

void sweep_release(bool wait) {
    for (size_t kind = 0; kind < RESOURCE_KINDS; kind++)
        release_all(&tracker.resources[kind], wait);
    EACH_LIVE_CONTEXT (context) {
        struct generation *generation = context->current;
        if (wait)
            drain_join_thread(context);
        if (wait && generation && still_exists(generation))
            generation->drained = true;
        release_context(context);
    }
}
