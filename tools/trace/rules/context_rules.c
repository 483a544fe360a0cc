/* The rules about a whole driver: use after a fork, use after its shutdown, and kernel faults. */
#include "tools/trace/rules/rules.h"

#include "fatbin/match/hip_support.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/trace/intercept/static_cudart.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/history.h"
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
    bool reported = !traced_call_is_outermost(call) && call->around.explained;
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

static void report_shutdown(struct traced_call *call) {
    bool only_cudart = call->callee->api == API_CUDART;
    struct finding_builder *builder = finding_open(RULE_USE_AFTER_SHUTDOWN, call, 0);
    if (!builder)
        return;
    text_add(&builder->message, "%s was called after %s had shut down", builder->blame.call,
             only_cudart ? "cudart" : "the driver");
    rules_explain_shutdown(backend_of(call), builder);
    finding_close();
}

void rules_explain_fault(fatrt_backend backend, struct finding_builder *builder) {
    text_add(
        &builder->cause, "%s",
        history_launch_count()
            ? "launches run later than their calls, so it is one of the last, shown oldest first:"
            : "it was launched by a call that is not watched");
    history_describe_launches(&builder->cause);
    text_add(&builder->remedy, "run it with %s",
             backend == FATRT_BACKEND_HIP
                 ? "AMD_SERIALIZE_KERNEL=3, which makes the last launch the one that faulted"
                 : "CUDA_LAUNCH_BLOCKING=1, which makes the launch itself fail");
}

static void report_first_fault(struct traced_call *call, const struct device *device) {
    struct finding_builder *builder = finding_open(RULE_FIRST_FAULT, call, (uintptr_t)device);
    if (!builder)
        return;
    text_add(&builder->message, "%s gave ", builder->blame.call);
    runtime_describe_code(runtime_to_ask(call), call->code, &builder->message);
    text_add(&builder->message,
             ": a kernel has faulted on device %d, which this process cannot use again",
             device->ordinal);
    rules_explain_fault(backend_of(call), builder);
    finding_close();
}

static void report_consequence(struct traced_call *call, vendor_code first) {
    struct finding_builder *builder = finding_open(RULE_AFTER_FAULT, call, 0);
    if (!builder)
        return;
    text_add(&builder->message, "%s gave %d, a consequence of the first fault (%d)",
             builder->blame.call, call->code, first);
    finding_close();
}

/* HIP also gives 719 for a block above the launch bounds. HIP 7 shares more codes between faults
 * and ordinary errors, and only the next call tells them apart. */
static bool comes_from_fault(const struct runtime *runtime, vendor_code code, bool from_launch) {
    int device = 0;
    if (runtime->api != API_HIP)
        return is_sticky(code);
    if (is_sticky(code) && !from_launch)
        return true;
    return runtime->hip && runtime->hip->version >= HIP_RELEASE(7, 0) &&
           (is_sticky(code) || hip_error_may_be_sticky(code)) && runtime->hipGetDevice &&
           runtime->hipGetDevice(&device) == code;
}

static bool check_fault(struct traced_call *call, struct driver *driver) {
    const struct runtime *runtime = runtime_to_ask(call);
    struct device *device = &driver->devices[runtime_device(runtime)];
    bool is_fault = comes_from_fault(runtime, call->code, call->request.role == ROLE_LAUNCH);
    if (is_fault)
        tracker_note_fault(device, call->code);
    if (!tracker_context_state(device, NULL, true).poisoned)
        return false;
    if (is_fault && !atomic_exchange(&device->fault->seen, true))
        report_first_fault(call, device);
    else if (!rules_may_be_housekeeping(call))
        report_consequence(call, device->fault->code);
    return true;
}

/* _Fork and clone run no atfork handlers. */
static bool check_unseen_fork(struct traced_call *call, struct driver *driver) {
    if (call->code != VENDOR_NOT_INITIALIZED ||
        context_table_start(backend_of(call))->process == getpid())
        return false;
    tracker_note_code(driver->devices, call->code);
    rules_call_after_fork(call);
    return true;
}

/* cudart treats a stub that it does not know as a kernel handle, and passes it to the driver. */
static bool may_have_launched_a_stub(const struct traced_call *call) {
    return call->request.uses[0].kind == KIND_STUB ||
           (call->request.role == ROLE_LAUNCH && call->code == VENDOR_INVALID_HANDLE &&
            traced_call_is_outermost(call) && static_cudart_may_have_made(call));
}

void rules_explain_failure(struct traced_call *call) {
    struct driver *driver = driver_of_call(call);
    if (!call->explained && may_have_launched_a_stub(call))
        rules_blame_stub(call);
    if (call->code == VENDOR_DEINITIALIZED) {
        if (!call->explained && !rules_may_be_housekeeping(call))
            report_shutdown(call);
        if (session_guards && is_release(call))
            call->code = VENDOR_OK;
        return;
    }
    if (call->explained ||
        (driver && (check_unseen_fork(call, driver) || check_fault(call, driver))))
        return;
    (call->callee->api == API_HIP ? rules_blame_hip_image : rules_blame_cuda_image)(call);
    if (!call->explained && call->callee->api != API_CUDART && !rules_may_be_housekeeping(call))
        rules_blame_handles(call);
}
