/* Waiting a bounded time for all the work in a context, fatrt's or not. */
#include "lifecycle/shutdown/drain.h"

#include "util/process/deadline.h"

#include <signal.h>

/* What a watcher gets to start and to find the context idle, however near the deadline is. */
#define LEAST_WATCH (100 * MILLISECOND)

/* VENDOR_NOT_SUPPORTED if the driver cannot record an event behind a whole context. */
static vendor_code poll_mark(const struct generation *generation, int64_t deadline) {
    const struct backend *ops = driver_of(generation)->ops;
    struct native_event *mark = NULL;
    if (!ops->context_mark || ops->event_create(0, &mark) != VENDOR_OK)
        return VENDOR_NOT_SUPPORTED;
    vendor_code code = VENDOR_NOT_SUPPORTED;
    unsigned pauses = 0;
    if (ops->context_mark(generation->native, mark) == VENDOR_OK)
        do
            code = ops->event_wait(mark, false);
        while (code == VENDOR_NOT_READY && pause_before(deadline, &pauses));
    ops->event_destroy(mark);
    return code;
}

static void *watch(void *argument) {
    struct watcher *watcher = argument;
    const struct backend *ops = driver_of(watcher->generation)->ops;
    struct native_context *previous = NULL;
    vendor_code code = ops->context_push(watcher->generation->native, &previous);
    if (code == VENDOR_OK) {
        code = ops->context_wait();
        ops->context_pop(previous);
    }
    watcher->result = code;
    return NULL;
}

static bool start_watcher(struct watcher *watcher, const struct generation *generation) {
    sigset_t all;
    sigset_t before;
    watcher->generation = generation;
    watcher->result = VENDOR_NOT_READY;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* the program's signals are not for this thread */
    watcher->started = pthread_create(&watcher->thread, NULL, watch, watcher) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return watcher->started;
}

void drain_abandon(struct context *context) {
    if (context->watcher.started && !context->device->driver->forked)
        pthread_join(context->watcher.thread, NULL);
    context->watcher.started = false;
}

static bool watcher_ends_by(struct context *context, int64_t deadline) {
    for (unsigned pauses = 0; context->watcher.result == VENDOR_NOT_READY;)
        if (!pause_before(deadline, &pauses))
            return false;
    drain_abandon(context);
    return true;
}

/* The only other call that covers every stream blocks, so another thread makes it. One that is left
 * from an earlier drain does not answer for the work since. */
static vendor_code poll_watcher(const struct generation *generation, int64_t deadline) {
    struct context *context = generation->context;
    if (context->watcher.started && !watcher_ends_by(context, deadline))
        return VENDOR_NOT_READY;
    if (!start_watcher(&context->watcher, generation))
        return driver_of(generation)->ops->stream_wait(NULL, false);
    int64_t least = clock_now() + LEAST_WATCH;
    watcher_ends_by(context, deadline > least ? deadline : least);
    return context->watcher.started ? VENDOR_NOT_READY : context->watcher.result;
}

vendor_code drain_until(const struct generation *generation, int64_t deadline) {
    const struct backend *ops = driver_of(generation)->ops;
    struct native_context *previous = NULL;
    vendor_code code = ops->context_push(generation->native, &previous);
    if (code)
        return code;
    code = poll_mark(generation, deadline);
    if (code == VENDOR_NOT_SUPPORTED)
        code = poll_watcher(generation, deadline);
    ops->context_pop(previous);
    return code;
}
