/* The state of one API call: the handles that it keeps alive, whether it may call the driver, and
 * the thread's settings to restore when it returns. */
#ifndef LIFECYCLE_CORE_CALL_H
#define LIFECYCLE_CORE_CALL_H

#include "lifecycle/core/error.h"
#include "lifecycle/core/handle.h"
#include "lifecycle/core/thread.h"
#include "lifecycle/shutdown/process.h"
#include "lifecycle/state/tracker.h"
#include "util/attributes.h"

struct call {
    struct thread *thread;
    const char
        *subject; /* the prefix of its messages: the function's name, or later the module's */
    unsigned first_pin;
    bool out_of_pins;
    bool has_driver_access;
    bool on_polled_handle; /* its stream or event is one that DRAIN_HANDLES covers */

    /* Set by call_check_context. */
    enum action action;
    struct device *device;
    struct generation *generation;
    const struct backend *ops;
    bool skipped; /* the call succeeds, and must not call the driver */

    bool entered, pushed, relaxed;
    int capture_mode;
    struct native_context *previous;
    struct call *outer_restoring_call;
};

/* Declares a `struct call`. call_end runs when the enclosing function returns. */
#define CALL_BEGIN_AS(name, about)                                                                 \
    struct call name __attribute__((cleanup(call_end))) = call_begin(about);                       \
    if (UNLIKELY(!name.thread))                                                                    \
    return FATRT_ERROR_OUT_OF_MEMORY
#define CALL_BEGIN(name) CALL_BEGIN_AS(name, __func__)

static inline struct call call_begin(const char *subject) {
    if (UNLIKELY(process_forks_under_way))
        process_notice_fork();
    struct thread *thread = thread_self();
    return (struct call){
        .thread = thread, .subject = subject, .first_pin = thread ? thread->pin_count : 0};
}

void call_restore_thread(struct call *call);

static inline void call_end(struct call *call) {
    if (UNLIKELY(call->relaxed | call->pushed))
        call_restore_thread(call);
    if (call->thread)
        thread_unpin_to(call->thread, call->first_pin);
}

/* Pins the handle and returns its object, which stays valid until the call ends. On failure it
 * records the error and returns null, and call_pin_error gives the status. */
void *call_pin(struct call *call, enum handle_kind kind, uint64_t id);

static inline fatrt_status call_pin_error(const struct call *call) {
    return call->out_of_pins ? FATRT_ERROR_OUT_OF_MEMORY : FATRT_ERROR_INVALID_HANDLE;
}

/* Fails if a call further up this thread's stack has pinned the handle, since a release would then
 * wait for itself. */
fatrt_status call_check_unpinned(const struct call *call, enum handle_kind kind, uint64_t id);

/* Pins PIN_DRIVER_ACCESS, so that a shutdown waits for this call before it releases anything.
 * Returns false if fatrt has already shut down. */
bool call_acquire_driver_access(struct call *call);

/* Finds the context's state. It asks the driver for the context's id, unless the tracker already
 * knows that the context is not alive. `generation` is null for a call that needs only the
 * device. */
fatrt_status call_query_state(struct call *call, struct device *device,
                              struct generation *generation, struct context_state *state);

/* For a context that is not alive: fails the call or marks it skipped, as state/policy.h
 * decides. */
fatrt_status call_apply_policy(struct call *call, struct context_state state);

/* call_query_state, then call_apply_policy if the context is not alive. After FATRT_OK the driver
 * may be called unless `skipped` is set, which it never is for ACTION_WORK. */
fatrt_status call_check_context(struct call *call, struct generation *generation,
                                enum action action);

/* Makes the checked context current until the call ends. */
fatrt_status call_enter(struct call *call);

/* call_enter and call_relax together. */
fatrt_status call_enter_relaxed(struct call *call);
/* Sets the relaxed capture mode until the call ends, so that it does not invalidate a graph capture
 * that is in progress. */
fatrt_status call_relax(struct call *call);

/* Records in the tracker what a driver's error proves. It may ask the driver. */
void device_note_error(struct device *device, vendor_code code);

/* Checks the context again after a driver call failed. If it is no longer alive, sets `status` by
 * the policy and returns true. */
bool call_recheck_context(struct call *call, vendor_code code, fatrt_status *status);

/* Turns a driver's failure into a status. `doing` completes "cannot ...". */
fatrt_status call_failed(struct call *call, vendor_code code, const char *doing, ...) PRINTF_LIKE(3)
    __attribute__((cold));

static inline fatrt_status call_result(struct call *call, vendor_code code, const char *doing) {
    return code == VENDOR_OK ? FATRT_OK : call_failed(call, code, "%s", doing);
}

#endif
