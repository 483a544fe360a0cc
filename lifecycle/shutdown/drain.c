/* Drains a context: waits, with a time limit, for all its work, including work that fatrt did not
 * queue. */
#include "lifecycle/shutdown/drain.h"

#include "util/process/deadline.h"

#include <signal.h>

/* The least time that a sync thread gets to start and find the context idle, even past the
 * deadline. */
#define MIN_SYNC_TIME (100 * MILLISECOND)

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

static void *synchronize(void *argument) {
    struct sync_thread *sync_thread = argument;
    const struct backend *ops = driver_of(sync_thread->generation)->ops;
    struct native_context *previous = NULL;
    vendor_code code = ops->context_push(sync_thread->generation->native, &previous);
    if (code == VENDOR_OK) {
        code = ops->context_wait();
        ops->context_pop(previous);
    }
    sync_thread->result = code;
    return NULL;
}

static bool start_sync_thread(struct sync_thread *sync_thread,
                              const struct generation *generation) {
    sigset_t all;
    sigset_t before;
    sync_thread->generation = generation;
    sync_thread->result = VENDOR_NOT_READY;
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
    for (unsigned pauses = 0; context->sync_thread.result == VENDOR_NOT_READY;)
        if (!pause_before(deadline, &pauses))
            return false;
    drain_join_thread(context);
    return true;
}

/* The only other call that covers every stream blocks, so a separate thread makes it. A thread left
 * from an earlier drain does not cover the work queued since, so a new one is started. */
static vendor_code poll_sync_thread(const struct generation *generation, int64_t deadline) {
    struct context *context = generation->context;
    if (context->sync_thread.started && !sync_thread_ends_by(context, deadline))
        return VENDOR_NOT_READY;
    if (!start_sync_thread(&context->sync_thread, generation))
        return driver_of(generation)->ops->stream_wait(NULL, false);
    int64_t earliest = clock_now() + MIN_SYNC_TIME;
    sync_thread_ends_by(context, deadline > earliest ? deadline : earliest);
    return context->sync_thread.started ? VENDOR_NOT_READY : context->sync_thread.result;
}

vendor_code drain_until(const struct generation *generation, int64_t deadline) {
    const struct backend *ops = driver_of(generation)->ops;
    struct native_context *previous = NULL;
    vendor_code code = ops->context_push(generation->native, &previous);
    if (code)
        return code;
    code = poll_context_event(generation, deadline);
    if (code == VENDOR_NOT_SUPPORTED)
        code = poll_sync_thread(generation, deadline);
    ops->context_pop(previous);
    return code;
}
