/* Drains a context: waits, with a time limit, for all its work, including work that fatrt did not
 * queue. A separate thread makes the driver calls, since even a query blocks while another thread
 * waits in the driver. */
#include "lifecycle/shutdown/drain.h"

#include "util/process/deadline.h"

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

/* Without a context's event, the only call that covers every stream blocks. A thread that must not
 * block can ask only about the default stream. */
static vendor_code wait_in_driver(const struct generation *generation, int64_t deadline,
                                  bool may_block) {
    const struct backend *ops = driver_of(generation)->ops;
    struct native_context *previous = NULL;
    vendor_code code = ops->context_push(generation->native, &previous);
    if (code)
        return code;
    code = poll_context_event(generation, deadline);
    if (code == VENDOR_NOT_SUPPORTED)
        code = may_block ? ops->context_wait() : ops->stream_wait(NULL, false);
    ops->context_pop(previous);
    return code;
}

static void *synchronize(void *argument) {
    struct sync_thread *sync_thread = argument;
    sync_thread->result = wait_in_driver(sync_thread->generation, sync_thread->deadline, true);
    sync_thread->done = true;
    return NULL;
}

static bool start_sync_thread(struct sync_thread *sync_thread, const struct generation *generation,
                              int64_t deadline) {
    sigset_t all;
    sigset_t before;
    sync_thread->generation = generation;
    sync_thread->deadline = deadline;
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

static bool sync_thread_ends_by(struct context *context, int64_t deadline) {
    for (unsigned pauses = 0; !context->sync_thread.done;)
        if (!pause_before(deadline, &pauses))
            return false;
    drain_join_thread(context);
    return true;
}

/* A thread left from an earlier drain does not cover the work queued since, so a new one follows.
 */
vendor_code drain_until(const struct generation *generation, int64_t deadline) {
    struct context *context = generation->context;
    if (driver_of(generation)->ops->is_synchronous)
        return VENDOR_OK;
    if (context->sync_thread.started && !sync_thread_ends_by(context, deadline))
        return VENDOR_NOT_READY;
    if (!start_sync_thread(&context->sync_thread, generation, deadline))
        return wait_in_driver(generation, deadline, false);
    int64_t now = clock_now();
    return sync_thread_ends_by(context, (deadline > now ? deadline : now) + ANSWER_TIME)
               ? context->sync_thread.result
               : VENDOR_NOT_READY;
}
