/* Shuts fatrt down at exit, at dlclose or on request, and restarts it. */
#include "lifecycle/shutdown/teardown.h"

#include "lifecycle/api/callback.h"
#include "lifecycle/core/driver.h"
#include "lifecycle/core/settings.h"
#include "lifecycle/fault/fault.h"
#include "lifecycle/shutdown/process.h"
#include "lifecycle/shutdown/sweep.h"
#include "util/process/deadline.h"
#include "util/process/log.h"
#include "util/process/signal_state.h"
#include "util/process/unwind_guard.h"

enum {
    SHUTDOWN_TIMEOUT_MS = 5000,
    /* The least time that the waits after the hooks get, even if the first wait used the whole
     * timeout. At exit they get no more than this, unless a timeout was set. */
    SHUTDOWN_GRACE_MS = 100,
    EXIT_GRACE_MS = 50
};

static _Atomic int64_t chosen_timeout_ms = NO_TIMEOUT_SET;
static const struct thread *_Atomic shutdown_thread; /* also set during a restart */
static atomic_bool finished;

static int64_t timeout_or(int64_t default_ms) {
    int64_t chosen = chosen_timeout_ms;
    chosen = chosen != NO_TIMEOUT_SET ? chosen : settings_exit_timeout_ms();
    return MILLISECOND * (chosen != NO_TIMEOUT_SET ? chosen : default_ms);
}

static int64_t timeout(void) {
    return timeout_or(SHUTDOWN_TIMEOUT_MS);
}

static bool become_shutdown_thread(const struct thread *thread, int64_t deadline) {
    const struct thread *none = NULL;
    for (unsigned pauses = 0; !atomic_compare_exchange_strong(&shutdown_thread, &none, thread);
         none = NULL)
        if (none == thread || !pause_before(deadline, &pauses))
            return false;
    return true;
}

/* Other threads may go on calling fatrt until the hooks have run, so that a hook can stop and join
 * them. Their waits and copies, and those of the hooks, have no time limit. Returns what is left of
 * `time_limit`. */
static int64_t drain_and_run_hooks(int64_t time_limit, bool may_drain) {
    int64_t deadline = clock_now() + time_limit;
    if (may_drain && (time_limit || callbacks_have_hooks()))
        sweep_drain(deadline, false);
    int64_t left = deadline - clock_now();
    callbacks_run_hooks(FATRT_NO_MODULE);
    return left;
}

/* Returns the deadline of the waits that follow. */
static int64_t run_hooks_and_close(int64_t time_limit, int64_t grace, bool may_drain) {
    int64_t left = drain_and_run_hooks(time_limit, may_drain);
    tracker.shut_down = true;
    return clock_now() + (left > grace ? left : grace);
}

struct shutdown {
    int64_t time_limit;
    int cancel_state;
    bool complete; /* nothing had to be left unreleased */
};

static void shut_down(void *argument) {
    struct shutdown *shutdown = argument;
    int64_t deadline =
        run_hooks_and_close(shutdown->time_limit, SHUTDOWN_GRACE_MS * MILLISECOND, true);
    if (!threads_wait_until(PIN_DRIVER_ACCESS, deadline)) {
        log_print(FATRT_LOG_WARN, "a call was still in progress at shutdown; nothing is released");
        return;
    }
    shutdown->complete = sweep_drain(deadline, true);
    sweep_release(false);
}

/* Also runs if a hook throws. The hooks that remain then run at the next shutdown. */
static void end_shutdown(void *shutdown) {
    shutdown_thread = NULL;
    pthread_setcancelstate(((const struct shutdown *)shutdown)->cancel_state, NULL);
}

/* Draining starts a thread and calls the driver. That could deadlock if exit() has interrupted
 * malloc or the driver, from a signal handler or from a callback inside a call of ours. */
static bool may_drain_at_exit(const struct thread *thread) {
    bool uses_gpu = false;
    for (size_t i = 0; i < BACKEND_SLOTS; i++) {
        const struct driver *driver = tracker.drivers[i];
        uses_gpu = uses_gpu || (driver && !driver->forked && !driver->ops->is_synchronous);
    }
    return !thread_has_pinned(thread, PIN_DRIVER_ACCESS) &&
           !(uses_gpu && may_be_in_signal_handler());
}

/* Returns null if the teardown has been done, or another thread is doing it. */
static const struct thread *begin_last_teardown(int64_t time_limit) {
    struct thread *thread = thread_self();
    if (thread)
        thread->exiting = true;
    return thread && !finished && become_shutdown_thread(thread, clock_now() + time_limit) ? thread
                                                                                           : NULL;
}

static void end_last_teardown(const struct thread *thread) {
    tracker.shut_down = finished = true;
    faults_print_unhandled();
    if (thread)
        shutdown_thread = NULL;
}

/* It releases nothing. The operating system takes everything back, a release can block, and other
 * threads and later destructors may still read pinned and managed memory. The short drain finds
 * faults that nobody waited for, and lets a later destructor's wait succeed. */
void teardown_at_exit(void) {
    const int64_t grace = EXIT_GRACE_MS * MILLISECOND;
    int64_t time_limit = timeout_or(0);
    const struct thread *thread = begin_last_teardown(time_limit + grace);
    if (thread) {
        bool may_drain = may_drain_at_exit(thread);
        int64_t deadline = run_hooks_and_close(time_limit, grace, may_drain);
        /* A new thread's first call of HIP 6.3 would wait for that dlclose, and return to code that
         * is gone. */
        may_drain = may_drain && !process_is_closing_elsewhere();
        if (threads_wait_until(PIN_DRIVER_ACCESS, deadline) && may_drain)
            sweep_drain(deadline, true);
        else
            faults_wait_for_assertion(clock_now() + grace < deadline ? clock_now() + grace
                                                                     : deadline);
        if (may_drain)
            sweep_join_threads_at_exit();
    }
    end_last_teardown(thread);
    tracker.exited = true;
}

void teardown_run_hooks_early(void) {
    const struct thread *thread = callbacks_have_hooks() ? begin_last_teardown(0) : NULL;
    if (!thread)
        return;
    drain_and_run_hooks(timeout_or(0), may_drain_at_exit(thread));
    shutdown_thread = NULL;
}

/* The process goes on after dlclose, so a timeout must not leak anything, and draining a whole
 * context would invalidate a graph capture. The releases themselves wait for running kernels. */
void teardown_at_dlclose(void) {
    const struct thread *thread = begin_last_teardown(timeout());
    if (thread && threads_wait_until(PIN_DRIVER_ACCESS, run_hooks_and_close(0, timeout(), false)))
        sweep_release(true);
    end_last_teardown(thread);
}

bool teardown_is_pending(void) {
    bool started = false;
    for (size_t i = 0; i < BACKEND_SLOTS; i++)
        started = started || tracker.drivers[i];
    return started && !finished;
}

void teardown_note_fork(void) {
    if (shutdown_thread != thread_if_known())
        shutdown_thread = NULL;
}

static fatrt_status fail_busy(const char *subject) {
    return fail(FATRT_ERROR_BUSY, subject,
                "it was called from a callback or a host kernel, or a shutdown does not end.");
}

fatrt_status fatrt_shutdown(void) {
    CALL_BEGIN(call);
    if (finished)
        return FATRT_OK;
    int64_t time_limit = timeout();
    if (call.first_pin || !become_shutdown_thread(call.thread, clock_now() + 2 * time_limit))
        return fail_busy(__func__);
    struct shutdown shutdown = {.time_limit = time_limit, .complete = finished};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shutdown.cancel_state);
    if (!shutdown.complete)
        run_guarded(shut_down, end_shutdown, &shutdown);
    end_shutdown(&shutdown);
    log_print(FATRT_LOG_INFO, "shut down");
    return shutdown.complete
               ? FATRT_OK
               : fail(FATRT_ERROR_TIMEOUT, __func__,
                      "work was still running after %lld ms, so what it may use was not "
                      "released.",
                      (long long)(time_limit / MILLISECOND));
}

static fatrt_status restart(const struct call *call) {
    if (!become_shutdown_thread(call->thread, clock_now() + 2 * timeout()))
        return fail_busy(call->subject);
    state_lock();
    if (tracker.shut_down && !finished) {
        tracker.restarts++;
        EACH_LIVE_CONTEXT (context)
            tracker_set_drain_timed_out(context, false);
        tracker.shut_down = false;
    }
    state_unlock();
    shutdown_thread = NULL;
    return FATRT_OK;
}

fatrt_status fatrt_start(fatrt_backend backend) {
    CALL_BEGIN(call);
    struct driver *driver = NULL;
    if (tracker.shut_down && !finished && !process_is_exiting())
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
