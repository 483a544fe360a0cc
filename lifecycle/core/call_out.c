/* Calls the program's own code, and ends the enclosing API call if that code does not return. */
#include "lifecycle/core/call_out.h"

#include "lifecycle/core/call.h"
#include "util/process/unwind_guard.h"

/* The thread's state when the program's code was entered, and so when that code calls fatrt. */
struct call_out {
    struct thread *thread;
    const struct call_out *outer;
    unsigned pin_count;
    struct nesting nesting;
    void (*body)(void *);
    void *argument;
};

static void run_body(void *argument) {
    const struct call_out *out = argument;
    out->body(out->argument);
}

static void end_enclosing_call(void *argument) {
    static const struct call_out outermost;
    const struct call_out *out = argument;
    const struct call_out *outer = out->outer ? out->outer : &outermost;
    struct thread *thread = out->thread;
    while (thread->nesting.restoring_call != outer->nesting.restoring_call)
        call_restore_thread(thread->nesting.restoring_call);
    thread_unpin_to(thread, outer->pin_count);
    thread->nesting = outer->nesting;
    thread->call_out = out->outer;
}

void call_out(struct thread *thread, void (*body)(void *), void *argument) {
    struct call_out out = {thread, thread->call_out, thread->pin_count, thread->nesting,
                           body,   argument};
    thread->call_out = &out;
    run_guarded(run_body, end_enclosing_call, &out);
    thread->call_out = out.outer;
}
