/* Drains a context: waits, with a time limit, for all its work, including work that fatrt did not
 * queue. A separate thread makes the driver calls, since even a query blocks while another thread
 * waits in the driver. */
#include "lifecycle/shutdown/drain.h"

#include "lifecycle/core/capture.h"
#include "lifecycle/core/handle.h"
#include "lifecycle/core/thread.h"
#include "util/blob.h"
#include "util/process/deadline.h"
#include "util/process/lock.h"

#include <signal.h>

/* How long past its deadline a sync thread may take to start and to get the driver's answer. */
#define ANSWER_TIME (50 * MILLISECOND)

/* Returns VENDOR_NOT_SUPPORTED if the driver cannot record an event for a whole context. */
static vendor_code poll_context_event(const struct generation *generation, int64_t deadline) {
    const struct backend *ops = driver_of(generation)->ops;
    struct native_event *event = NULL;
    if (!ops->context_record_event || ops->event_create(0, &event) != VENDOR_OK)
        return VENDOR_NOT_SUPPORTED;
    vendor_code code = VENDOR_NOT_SUPPORTED;
    unsigned pauses = 0;
    if (ops->context_record_event(generation->native, event) == VENDOR_OK)
        do
            code = ops->event_wait(event, false);
        while (code == VENDOR_NOT_READY && pause_before(deadline, &pauses));
    ops->event_destroy(event);
    return code;
}

/* A handle that has been released, or whose borrowed stream has been destroyed, counts as idle. */
static vendor_code query_handle(const struct backend *ops, struct thread *thread, uint64_t id) {
    unsigned pin_count = thread->pin_count;
    if (!thread_pin(thread, id))
        return VENDOR_OUT_OF_MEMORY;
    const struct resource *stream = handle_find(HANDLE_STREAM, id);
    const struct resource *event = handle_find(HANDLE_EVENT, id);
    vendor_code code = stream  ? ops->stream_wait(stream->stream, false)
                       : event ? ops->event_wait(event->event, false)
                               : VENDOR_OK;
    thread_unpin_to(thread, pin_count);
    return code == VENDOR_CONTEXT_DESTROYED ? VENDOR_OK : code;
}

static void list_handles(const struct generation *generation, struct blob *ids) {
    state_lock();
    for (size_t kind = RESOURCE_EVENT; kind <= RESOURCE_STREAM; kind++)
        LIST_EACH (struct resource, resource, &tracker.resources[kind])
            if (resource->generation == generation && is_safe_to_poll(resource))
                blob_append_uint(ids, resource->id, sizeof resource->id);
    state_unlock();
}

/* Polls what DRAIN_HANDLES covers. */
static vendor_code poll_handles(const struct generation *generation, int64_t deadline) {
    const struct backend *ops = driver_of(generation)->ops;
    struct thread *thread = thread_self();
    struct blob ids = {0};
    unsigned pauses = 0;
    list_handles(generation, &ids);
    vendor_code code = !thread || ids.failed ? VENDOR_OUT_OF_MEMORY : VENDOR_OK;
    for (struct cursor next = cursor_at(blob_span(&ids), 0); !code && cursor_more(&next);) {
        uint64_t id = cursor_u64(&next);
        do
            code = query_handle(ops, thread, id);
        while (code == VENDOR_NOT_READY && pause_before(deadline, &pauses));
    }
    blob_free(&ids);
    if (!code)
        do
            code = ops->stream_wait(NULL, false);
        while (code == VENDOR_NOT_READY && pause_before(deadline, &pauses));
    return code;
}

/* Without a context's event, the only call that covers every stream blocks. A thread that must not
 * block can ask only about the default stream. */
static vendor_code wait_for_all_work(struct sync_thread *sync_thread, bool may_block) {
    const struct backend *ops = driver_of(sync_thread->generation)->ops;
    vendor_code code = poll_context_event(sync_thread->generation, sync_thread->deadline);
    if (code != VENDOR_NOT_SUPPORTED)
        return code;
    if (!may_block)
        return ops->stream_wait(NULL, false);
    sync_thread->is_blocked = true;
    code = ops->context_wait();
    sync_thread->is_blocked = false;
    return code;
}

/* Where a thread that is left waiting may crash at exit, it blocks only for work that it cannot
 * poll. */
static vendor_code wait_in_driver(struct sync_thread *sync_thread, bool may_block) {
    const struct generation *generation = sync_thread->generation;
    const struct backend *ops = driver_of(generation)->ops;
    struct native_context *previous = NULL;
    vendor_code code = ops->context_push(generation->native, &previous);
    if (code)
        return code;
    if (tracker.shut_down) /* until then, another thread may still end its capture */
        captures_discard(generation);
    if (ops->exit_crashes_waiters)
        code = poll_handles(generation, sync_thread->deadline);
    if (sync_thread->scope == DRAIN_ALL_WORK && code != VENDOR_NOT_READY)
        code = wait_for_all_work(sync_thread, may_block);
    ops->context_pop(previous);
    return code;
}

static void *synchronize(void *argument) {
    struct sync_thread *sync_thread = argument;
    sync_thread->result = wait_in_driver(sync_thread, true);
    sync_thread->done = true;
    return NULL;
}

static bool start_sync_thread(struct sync_thread *sync_thread) {
    sigset_t all;
    sigset_t before;
    sync_thread->done = false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* it must not take the program's signals */
    sync_thread->started =
        pthread_create(&sync_thread->thread, NULL, synchronize, sync_thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return sync_thread->started;
}

void drain_join_thread(struct context *context) {
    if (context->sync_thread.started && !context->device->driver->forked)
        pthread_join(context->sync_thread.thread, NULL);
    context->sync_thread.started = false;
}

bool drain_thread_ends_by(struct context *context, int64_t deadline) {
    for (unsigned pauses = 0; !context->sync_thread.done;)
        if (!pause_before(deadline, &pauses))
            return false;
    drain_join_thread(context);
    return true;
}

/* A thread left from an earlier drain does not cover the work queued since, so a new one follows.
 */
vendor_code drain_until(const struct generation *generation, enum drain_scope scope,
                        int64_t deadline) {
    struct context *context = generation->context;
    if (driver_of(generation)->ops->is_synchronous)
        return VENDOR_OK;
    if (context->sync_thread.started && !drain_thread_ends_by(context, deadline))
        return VENDOR_NOT_READY;
    context->sync_thread.generation = generation;
    context->sync_thread.scope = scope;
    context->sync_thread.deadline = deadline;
    if (!start_sync_thread(&context->sync_thread))
        return wait_in_driver(&context->sync_thread, false);
    int64_t now = clock_now();
    return drain_thread_ends_by(context, (deadline > now ? deadline : now) + ANSWER_TIME)
               ? context->sync_thread.result
               : VENDOR_NOT_READY;
}
