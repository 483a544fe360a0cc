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

enum {
    /* The least time that the waits after the hooks get, even if the first wait used the whole
     * timeout. */
    GRACE_MS = 100
};

static _Atomic int64_t chosen_timeout_ms = -1;
static const struct thread *_Atomic shutdown_thread; /* also set during a restart */
static atomic_bool finished;

static int64_t timeout(void) {
    int64_t chosen = chosen_timeout_ms;
    return MILLISECOND * (chosen >= 0 ? chosen : settings_exit_timeout_ms());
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
 * them. Their waits and copies, and those of the hooks, have no time limit. Returns false if
 * something had to be left unreleased. */
static bool shut_down(const struct thread *thread, int64_t time_limit) {
    int64_t deadline = clock_now() + time_limit;
    sweep_drain(deadline, false);
    int64_t left = deadline - clock_now();
    callbacks_run_hooks(FATRT_NO_MODULE);
    deadline = clock_now() + (left > GRACE_MS * MILLISECOND ? left : GRACE_MS * MILLISECOND);
    tracker.shut_down = true;
    /* exit() may have been called from inside a call of ours, by a host kernel or a callback. */
    if (thread_has_pinned(thread, PIN_DRIVER_ACCESS) ||
        !threads_wait_until(PIN_DRIVER_ACCESS, deadline)) {
        log_print(FATRT_LOG_WARN, "a call was still in progress at shutdown; nothing is released");
        return false;
    }
    bool drained = sweep_drain(deadline, true);
    sweep_release(false);
    return drained;
}

/* The process goes on after dlclose, so a timeout must not leak anything, and draining a whole
 * context would invalidate a graph capture. The releases themselves wait for running kernels. */
static void shut_down_at_dlclose(void) {
    callbacks_run_hooks(FATRT_NO_MODULE);
    tracker.shut_down = true;
    if (threads_wait_until(PIN_DRIVER_ACCESS, clock_now() + timeout()))
        sweep_release(true);
}

void teardown_at_exit(void) {
    struct thread *thread = thread_self();
    if (thread)
        thread->exiting = true;
    if (!thread || finished || !become_shutdown_thread(thread, clock_now() + timeout())) {
        tracker.shut_down = finished = true;
        faults_print_unhandled();
        return;
    }
    if (process_is_exiting())
        shut_down(thread, timeout());
    else
        shut_down_at_dlclose();
    faults_print_unhandled();
    finished = true;
    shutdown_thread = NULL;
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
    bool complete = finished || shut_down(call.thread, time_limit);
    shutdown_thread = NULL;
    log_print(FATRT_LOG_INFO, "shut down");
    return complete ? FATRT_OK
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
        LIST_EACH (struct context, context, &tracker.contexts)
            context->drain_timed_out = false;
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
