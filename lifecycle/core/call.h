/* One public call: its pins, its leave to reach the driver, and the thread state it borrows. */
#ifndef LIFECYCLE_CORE_CALL_H
#define LIFECYCLE_CORE_CALL_H

#include "lifecycle/core/error.h"
#include "lifecycle/core/handle.h"
#include "lifecycle/core/thread.h"
#include "lifecycle/state/tracker.h"
#include "util/attributes.h"

struct call {
    struct thread *thread;
    const char *subject; /* starts its messages: the function, or the module once that is known */
    unsigned first_pin;
    bool out_of_pins;
    bool gate_open;

    /* Set by call_check_context. */
    enum action action;
    struct device *device;
    struct generation *generation;
    const struct backend *ops;
    bool skipped; /* it succeeds, and must not call the driver */

    bool entered, pushed, relaxed;
    int capture_mode;
    struct native_context *previous;
};

/* Declares a call that ends when the function returns. */
#define CALL_BEGIN_AS(name, about)                                                                 \
    struct call name __attribute__((cleanup(call_end))) = call_begin(about);                       \
    if (UNLIKELY(!name.thread))                                                                    \
    return FATRT_ERROR_OUT_OF_MEMORY
#define CALL_BEGIN(name) CALL_BEGIN_AS(name, __func__)

static inline struct call call_begin(const char *subject) {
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

/* The handle's object, which stays valid until the call ends. After null, the error is recorded
 * and call_refusal gives its status. */
void *call_pin(struct call *call, enum handle_kind kind, uint64_t id);

static inline fatrt_status call_refusal(const struct call *call) {
    return call->out_of_pins ? FATRT_ERROR_OUT_OF_MEMORY : FATRT_ERROR_INVALID_HANDLE;
}

/* Fails if a call further up this thread's stack is using the handle, so that a release would wait
 * for itself. */
fatrt_status call_check_unpinned(const struct call *call, enum handle_kind kind, uint64_t id);

/* False after a shutdown. After true, a shutdown waits for this call before it releases anything.
 */
bool call_pass_gate(struct call *call);

/* Gathers the evidence, asking the driver for the context's id if nothing on record settles it.
 * `generation` may be null, for a call that concerns only the device. */
fatrt_status call_observe(struct call *call, struct device *device, struct generation *generation,
                          struct context_state *known);

/* Applies the verdict to a context that is not alive. */
fatrt_status call_answer(struct call *call, struct context_state known);

/* Observes and answers. After FATRT_OK the driver may be called, unless `excused` is set, which it
 * never is for ACTION_WORK. */
fatrt_status call_check_context(struct call *call, struct generation *generation,
                                enum action action);

/* Makes the admitted context current until the call ends. */
fatrt_status call_enter(struct call *call);

/* The same, and keeps this call from ruining a graph capture that is in progress. */
fatrt_status call_enter_relaxed(struct call *call);
/* That alone, for a call that needs no context. */
fatrt_status call_relax(struct call *call);

/* Looks again after the driver refused. If the context has gone, gives the verdict through `status`
 * and returns true. */
bool call_recheck_context(struct call *call, vendor_code code, fatrt_status *status);

/* Turns a driver's failure into a status. `doing` completes "cannot ...". */
fatrt_status call_failed(struct call *call, vendor_code code, const char *doing, ...) PRINTF_LIKE(3)
    __attribute__((cold));

static inline fatrt_status call_result(struct call *call, vendor_code code, const char *doing) {
    return code == VENDOR_OK ? FATRT_OK : call_failed(call, code, "%s", doing);
}

#endif
