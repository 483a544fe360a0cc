/* Shutting down, at exit, at dlclose or on request, and starting again. */
#include "lifecycle/shutdown/teardown.h"

#include "lifecycle/api/callback.h"
#include "lifecycle/core/driver.h"
#include "lifecycle/core/settings.h"
#include "lifecycle/fault/fault.h"
#include "lifecycle/shutdown/process.h"
#include "lifecycle/shutdown/sweep.h"
#include "util/process/deadline.h"
#include "util/process/log.h"

enum {
    /* What is left for the second look, however the first one went. */
    GRACE_MS = 100
};

static _Atomic int64_t chosen_timeout_ms = -1;
static const struct thread *_Atomic stopper; /* the thread that is shutting down or restarting */
static atomic_bool finished;

static int64_t timeout(void) {
    int64_t chosen = chosen_timeout_ms;
    return MILLISECOND * (chosen >= 0 ? chosen : settings_exit_timeout_ms());
}

static bool become_stopper(const struct thread *thread, int64_t deadline) {
    const struct thread *none = NULL;
    for (unsigned pauses = 0; !atomic_compare_exchange_strong(&stopper, &none, thread); none = NULL)
        if (none == thread || !pause_before(deadline, &pauses))
            return false;
    return true;
}

/* Other threads may go on calling until the hooks have run, so that a hook can stop and join them.
 * Their waits and copies, and the hooks', take as long as the work does.
 * Returns false if something had to be left unreleased. */
static bool shut_down(const struct thread *thread, int64_t patience) {
    int64_t deadline = clock_now() + patience;
    sweep_drain(deadline, false);
    int64_t left = deadline - clock_now();
    callbacks_run_hooks(FATRT_NO_MODULE);
    deadline = clock_now() + (left > GRACE_MS * MILLISECOND ? left : GRACE_MS * MILLISECOND);
    tracker.closed = true;
    /* exit() may have been called from inside a call of ours, by a host kernel or a callback. */
    if (thread_holds(thread, PIN_GATE) || !threads_wait_until(PIN_GATE, deadline)) {
        log_print(FATRT_LOG_WARN, "a call was still in progress at shutdown; nothing is released");
        return false;
    }
    bool drained = sweep_drain(deadline, true);
    sweep_release(false);
    return drained;
}

/* The process goes on, so nothing may be left behind for lack of time, and marking a whole context
 * would ruin a graph capture. The releases themselves wait for running kernels. */
static void close_down(void) {
    callbacks_run_hooks(FATRT_NO_MODULE);
    tracker.closed = true;
    if (threads_wait_until(PIN_GATE, clock_now() + timeout()))
        sweep_release(true);
}

void teardown_finally(void) {
    struct thread *thread = thread_self();
    if (thread)
        thread->exiting = true;
    if (!thread || finished || !become_stopper(thread, clock_now() + timeout())) {
        tracker.closed = finished = true;
        faults_print_unseen();
        return;
    }
    if (process_is_exiting())
        shut_down(thread, timeout());
    else
        close_down();
    faults_print_unseen();
    finished = true;
    stopper = NULL;
}

bool teardown_is_pending(void) {
    bool started = false;
    for (size_t i = 0; i < BACKEND_SLOTS; i++)
        started = started || tracker.drivers[i];
    return started && !finished;
}

void teardown_note_fork(void) {
    if (stopper != thread_if_known())
        stopper = NULL;
}

static fatrt_status refuse_busy(const char *subject) {
    return fail(FATRT_ERROR_BUSY, subject,
                "it was called from a callback or a host kernel, or a shutdown does not end.");
}

fatrt_status fatrt_shutdown(void) {
    CALL_BEGIN(call);
    if (finished)
        return FATRT_OK;
    int64_t patience = timeout();
    if (call.first_pin || !become_stopper(call.thread, clock_now() + 2 * patience))
        return refuse_busy(__func__);
    bool complete = finished || shut_down(call.thread, patience);
    stopper = NULL;
    log_print(FATRT_LOG_INFO, "shut down");
    return complete ? FATRT_OK
                    : fail(FATRT_ERROR_TIMEOUT, __func__,
                           "work was still running after %lld ms, so what it may use was not "
                           "released.",
                           (long long)(patience / MILLISECOND));
}

static fatrt_status restart(const struct call *call) {
    if (!become_stopper(call->thread, clock_now() + 2 * timeout()))
        return refuse_busy(call->subject);
    state_lock();
    if (tracker.closed && !finished) {
        tracker.run++;
        LIST_EACH (struct context, context, &tracker.contexts)
            context->stuck = false;
        tracker.closed = false;
    }
    state_unlock();
    stopper = NULL;
    return FATRT_OK;
}

fatrt_status fatrt_start(fatrt_backend backend) {
    CALL_BEGIN(call);
    struct driver *driver = NULL;
    if (tracker.closed && !finished && !process_is_exiting())
        TRY(restart(&call));
    return driver_use(&call, backend, &driver);
}

fatrt_status fatrt_set_exit_timeout(uint32_t milliseconds) {
    chosen_timeout_ms = milliseconds;
    return FATRT_OK;
}

fatrt_status fatrt_teardown_begin(void) {
    CALL_BEGIN(call);
    call.thread->scope_depth++;
    return FATRT_OK;
}

fatrt_status fatrt_teardown_end(void) {
    CALL_BEGIN(call);
    if (call.thread->scope_depth == 0)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__,
                    "this thread has no teardown scope open.");
    call.thread->scope_depth--;
    return FATRT_OK;
}
