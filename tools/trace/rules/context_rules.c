/* The rules about a whole driver: use after a fork, and use after its shutdown. */
#include "tools/trace/rules/rules.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/patch/static_cudart.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/session.h"

#include <unistd.h>

static bool is_release(const struct traced_call *call) {
    return call->request.role == ROLE_RELEASE || call->request.role == ROLE_LET_GO;
}

bool rules_may_be_housekeeping(const struct traced_call *call) {
    enum kind kind = call->request.uses[0].kind;
    bool may_be_from_cudart = call->request.role == ROLE_LET_GO ||
                              (is_release(call) && (kind == KIND_MODULE || kind == KIND_LIBRARY));
    return (call->outermost.unregisters && !traced_call_is_outermost(call)) ||
           (may_be_from_cudart && call->fetched && call->callee->api == API_DRIVER &&
            static_cudart_is_possible());
}

void rules_explain_fork(fatrt_backend backend, bool is_release, struct finding_builder *builder) {
    const struct start *start = context_table_start(backend);
    text_add(&builder->cause, "process %d had started the driver before it forked, in ",
             start->process);
    describe_call_site(&start->site, &builder->cause);
    text_add(&builder->remedy, "%s",
             is_release
                 ? "leave the parent's handles alone in the child, and end it with _exit"
                 : "fork before the first GPU call, or exec in the child (in Python, the start "
                   "method \"spawn\")");
}

void rules_call_after_fork(struct traced_call *call) {
    bool harmless = call->callee->api == API_HIP && call->request.role == ROLE_START;
    bool reported = call->explained || call->around.explained;
    call->withheld = session_guards && is_release(call);
    call->explained = true;
    struct finding_builder *builder = harmless || reported || rules_may_be_housekeeping(call)
                                          ? NULL
                                          : finding_open(RULE_USE_AFTER_FORK, call, 0);
    if (!builder)
        return;
    text_add(&builder->message, "%s was called in a forked child, which cannot use the GPU",
             builder->blame.call);
    rules_explain_fork(backend_of(call), is_release(call), builder);
    finding_close();
}

void rules_explain_shutdown(fatrt_backend backend, struct finding_builder *builder) {
    const struct start *start = context_table_start(backend);
    if (session_phase == PHASE_EXITING && !session_exits_here) {
        text_add(&builder->cause, "another thread has called exit, or returned from main, while "
                                  "this one was still working");
        text_add(&builder->remedy,
                 "stop and join the worker threads before main returns or exit is called");
        return;
    }
    text_add(&builder->cause,
             "exit runs its handlers last in, first out, and the one that ends the "
             "GPU was installed after this one");
    if (start->process) {
        text_add(&builder->cause, ", in ");
        describe_call_site(&start->site, &builder->cause);
    }
    text_add(&builder->remedy,
             "release it before main returns, or start the GPU before its owner is "
             "constructed, as `fatrt cc --early-init` does");
}

void rules_call_after_shutdown(struct traced_call *call) {
    bool only_cudart = call->callee->api == API_CUDART;
    struct finding_builder *builder = finding_open(RULE_USE_AFTER_SHUTDOWN, call, 0);
    if (!builder)
        return;
    text_add(&builder->message, "%s was called after %s had shut down", builder->blame.call,
             only_cudart ? "cudart" : "the driver");
    rules_explain_shutdown(backend_of(call), builder);
    finding_close();
}

/* _Fork and clone run no atfork handlers. */
bool rules_check_unseen_fork(struct traced_call *call, struct driver *driver) {
    if (call->code != VENDOR_NOT_INITIALIZED ||
        context_table_start(backend_of(call))->process == getpid())
        return false;
    tracker_note_code(driver->devices, call->code);
    rules_call_after_fork(call);
    return true;
}
