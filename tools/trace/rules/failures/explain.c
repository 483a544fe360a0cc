/* Passes a failed call to each rule in turn, and has the rules that need only its error. */
#include "tools/trace/rules/failures/failures.h"

#include "tools/trace/patch/static_cudart.h"
#include "tools/trace/rules/load_reason.h"
#include "tools/trace/rules/rules.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/session.h"

#include <stdio.h>

enum {
    NEEDS_NEWER_DRIVER = 36,
    FIRST_WITH_V2 = 3020, /* the CUDA version that gave those names new signatures */
    PEER_ALREADY_ENABLED = 704,
    PEER_NOT_ENABLED = 705,
    NOT_REGISTERED = 713
};

/* cuda.h renames a call to its _v2, and the old symbol does not work with today's contexts. */
static void blame_old_entry_point(struct traced_call *call) {
    char newer[128];
    snprintf(newer, sizeof newer, "%s_v2", call->callee->name);
    if (call->callee->api != API_DRIVER || call->request.role != ROLE_OTHER ||
        call->code != VENDOR_INVALID_CONTEXT || call->callee->since >= FIRST_WITH_V2 ||
        !object_function(&call->route.runtime->object, newer))
        return;
    struct finding_builder *builder = failure_open(RULE_OLD_ENTRY_POINT, call, 0);
    if (!builder)
        return;
    text_add(&builder->cause,
             "the symbol %s is the call of CUDA 3.1 and earlier; cuda.h turns that name into %s",
             call->callee->name, newer);
    text_add(&builder->remedy, "look up %s, or ask cuGetProcAddress with a current version", newer);
    failure_close(call, builder);
}

static void blame_missing_context(struct traced_call *call) {
    const struct runtime *runtime = call->route.runtime;
    cuda_context context = NULL;
    if (call->code != VENDOR_INVALID_CONTEXT || !runtime->cuCtxGetCurrent ||
        runtime->cuCtxGetCurrent(&context) != VENDOR_OK || context)
        return;
    struct finding_builder *builder = failure_open(RULE_NO_CONTEXT, call, 0);
    if (!builder)
        return;
    text_add(&builder->message, ": this thread has no current context");
    text_add(&builder->cause, "each thread has its own current context, and starts with none");
    text_add(&builder->remedy, "call cuCtxSetCurrent, or cudaSetDevice, in this thread first");
    failure_close(call, builder);
}

/* Allocators try again after they have freed their caches, and the others are ways of asking. */
static bool is_often_handled(vendor_code code) {
    return code == VENDOR_OUT_OF_MEMORY || code == VENDOR_NOT_SUPPORTED ||
           code == PEER_ALREADY_ENABLED || code == PEER_NOT_ENABLED ||
           code == VENDOR_ALREADY_REGISTERED || code == NOT_REGISTERED;
}

static bool is_work(const struct traced_call *call) {
    return call->request.role == ROLE_LAUNCH || strstr(call->callee->name, "Memcpy") ||
           strstr(call->callee->name, "Memset");
}

static void report_other(struct traced_call *call) {
    struct finding_builder *builder = failure_open(
        is_often_handled(call->code) && !is_work(call) ? RULE_HANDLED_FAILURE : RULE_FAILED_CALL,
        call, (uint64_t)call->code);
    if (!builder)
        return;
    const char *sentence = runtime_explain_code(call->route.runtime, call->code);
    if (sentence)
        text_add(&builder->message, ": %s", sentence);
    if (is_work(call) && !builder->quiet) {
        builder->is_note = false;
        text_add(&builder->cause, "the call was refused, so its work has not been done");
        text_add(&builder->remedy, "check its arguments against what that error means for it");
    } else if (call->code == VENDOR_NOT_INITIALIZED && call->callee->api == API_DRIVER) {
        text_add(&builder->remedy, "call cuInit first");
    } else if (call->code == NEEDS_NEWER_DRIVER) {
        describe_library(runtime_newest(API_DRIVER), &builder->cause);
        describe_library(call->route.runtime, &builder->cause);
        text_add(&builder->remedy, "update the driver");
    }
    failure_close(call, builder);
}

/* cudart tries a call first, and sets up the driver and a context only if that fails. */
static bool is_cudart_s_first_try(const struct traced_call *call) {
    return (call->code == VENDOR_NOT_INITIALIZED || call->code == VENDOR_INVALID_CONTEXT ||
            call->code == VENDOR_CONTEXT_DESTROYED) &&
           static_cudart_hides_caller_of(call);
}

/* Only here does the program see the error. A failure further in may be handled on the way out. */
static void explain_outermost(struct traced_call *call) {
    static void (*const rules[])(struct traced_call *) = {rules_blame_start, blame_old_entry_point,
                                                          blame_missing_context, report_other};
    if (failure_answers_a_query(call) || rules_may_be_housekeeping(call) ||
        is_cudart_s_first_try(call))
        return;
    for (size_t i = 0; i < COUNT_OF(rules) && !call->explained; i++)
        rules[i](call);
}

/* cudart treats a stub that it does not know as a kernel handle, and passes it to the driver. */
static bool may_have_launched_a_stub(const struct traced_call *call) {
    return call->request.uses[0].kind == KIND_STUB ||
           (call->request.role == ROLE_LAUNCH && call->code == VENDOR_INVALID_HANDLE &&
            traced_call_is_outermost(call) && static_cudart_may_have_made(call));
}

static void explain_by_subject(struct traced_call *call) {
    (call->callee->api == API_HIP ? rules_blame_hip_image : rules_blame_cuda_image)(call);
    if (!call->explained && call->callee->api != API_CUDART && !rules_may_be_housekeeping(call))
        rules_blame_handles(call);
    if (!call->explained)
        rules_blame_lookup(call);
    if (!call->explained)
        rules_blame_launch_shape(call);
}

void rules_explain_failure(struct traced_call *call) {
    struct driver *driver = driver_of_call(call);
    if (!call->explained && may_have_launched_a_stub(call))
        rules_blame_stub(call);
    if (call->code == VENDOR_DEINITIALIZED) {
        if (!call->explained && !rules_may_be_housekeeping(call))
            rules_call_after_shutdown(call);
        if (session_guards &&
            (call->request.role == ROLE_RELEASE || call->request.role == ROLE_LET_GO))
            call->code = VENDOR_OK;
        return;
    }
    if (!call->explained && driver &&
        (rules_check_unseen_fork(call, driver) || rules_check_fault(call, driver)))
        return;
    if (!call->explained)
        explain_by_subject(call);
    rules_blame_capture(call);
    if (!call->explained && traced_call_is_outermost(call))
        explain_outermost(call);
    failure_note_repeat(call);
}
