/* The rules about a kernel that has faulted, and the launches that can be guilty. */
#include "tools/trace/rules/failures/failures.h"

#include "fatbin/match/hip_support.h"
#include "tools/trace/launches/blame.h"
#include "tools/trace/launches/suspects.h"
#include "tools/trace/rules/rules.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"
#include "util/process/deadline.h"

/* Under the output lock. */
static struct suspects suspects;

static void describe_details(const struct launch_details *details, struct text *out) {
    const struct launch_shape *shape = &details->shape;
    if (shape->is_known)
        text_add(out, "\ngrid (%u, %u, %u), block (%u, %u, %u), %zu bytes of dynamic shared memory",
                 shape->grid.x, shape->grid.y, shape->grid.z, shape->block.x, shape->block.y,
                 shape->block.z, shape->shared_bytes);
    if (details->arguments.sizes[0]) {
        text_add(out, "\narguments: ");
        arguments_describe(&details->arguments, out);
    }
}

static bool is_certain(void) {
    return suspects.total == 1 && !suspects.may_be_others;
}

static void describe_cause(struct text *out) {
    text_add(out, "%s",
             is_certain() ? "only one launch had not finished:"
             : suspects.total
                 ? "it is one of these launches, which were not known to have finished:"
                 : "no launch that was seen was still running, so it came from a copy, or from a "
                   "launch that is not watched");
    describe_suspects(&suspects, false, out);
}

static void note_each_suspect(void) {
    for (size_t i = 0; i < suspects.listed; i++) {
        const struct launch *launch = suspects.list[i].launch;
        const struct launch_details *details =
            suspects.list[i].count == 1 ? blame_details(launch) : NULL;
        struct call_site site = details ? blame_call_site(details) : (struct call_site){0};
        struct finding_builder *builder =
            details ? finding_open_at(RULE_SUSPECT, &site, (uintptr_t)launch) : NULL;
        if (!builder)
            continue;
        describe_launch(launch, 1, &builder->message);
        describe_details(details, &builder->message);
        finding_close();
    }
}

static void describe_remedy(fatrt_backend backend, struct text *out) {
    bool is_hip = backend == FATRT_BACKEND_HIP;
    const char *serialize = is_hip ? "AMD_SERIALIZE_KERNEL=3" : "CUDA_LAUNCH_BLOCKING=1";
    bool is_graph = is_certain() && suspects.list[0].launch->kind == KIND_NONE;
    if (is_graph)
        text_add(out,
                 "run the graph's work without capturing it, under --blame, to find the kernel");
    else if (is_certain())
        text_add(out, "check that kernel's arguments and indexes%s%s",
                 session_blames ? "" : "; --blame shows where it was launched",
                 is_hip ? "" : "; compute-sanitizer finds the access itself");
    else if (!session_blames)
        text_add(out, "run it with `fatrt trace --blame`, which names the launch, its arguments "
                      "and its line");
    else if (!launches_block(backend))
        text_add(out, "add %s, which runs one launch at a time", serialize);
    else
        text_add(out, "check the arguments and indexes of each");
}

/* The call that gave the error is innocent, so where the guilty launch is known, the finding is
 * about that. `call` is null if HIP has aborted instead. */
static void report_first_fault(struct traced_call *call, fatrt_backend backend,
                               const struct device *device) {
    output_lock();
    suspects_find(backend, device ? device->fault : NULL, true, &suspects);
    const struct launch_details *guilty =
        is_certain() ? blame_details(suspects.list[0].launch) : NULL;
    struct call_site site = guilty ? blame_call_site(guilty) : (struct call_site){0};
    struct finding_builder *builder =
        guilty || !call
            ? finding_open_at(RULE_FIRST_FAULT, guilty ? &site : NULL, (uintptr_t)device)
            : finding_open(RULE_FIRST_FAULT, call, (uintptr_t)device);
    if (builder && call) {
        text_add(&builder->message,
                 "%s on device %d, which this process cannot use again: %s gave ",
                 guilty ? "this launch has faulted" : "a kernel has faulted", device->ordinal,
                 guilty ? call->outermost.callee->name : builder->blame.call);
        runtime_describe_code(runtime_to_ask(call), call->code, &builder->message);
    } else if (builder) {
        text_add(&builder->message, "HIP has aborted the process from a thread of its own, as it "
                                    "does when a kernel has faulted");
        history_describe_calls(&builder->last_calls);
    }
    if (builder) {
        describe_cause(&builder->cause);
        if (guilty)
            describe_details(guilty, &builder->cause);
        describe_remedy(backend, &builder->remedy);
        finding_close();
    }
    if (builder && !guilty)
        note_each_suspect();
    output_unlock();
}

static bool any_launch_is_in_call(void) {
    struct suspects with_calls;
    struct suspects without;
    suspects_find(FATRT_BACKEND_HIP, NULL, true, &with_calls);
    suspects_find(FATRT_BACKEND_HIP, NULL, false, &without);
    return with_calls.total && !without.total;
}

/* A short kernel can fault before its launch has returned, and only then is its place recorded. */
void rules_hip_aborted_for_fault(void) {
    int64_t deadline = clock_now() + 500 * MILLISECOND;
    for (unsigned pauses = 0; session_records_launches && !launches_block(FATRT_BACKEND_HIP) &&
                              any_launch_is_in_call() && pause_before(deadline, &pauses);) {
    }
    report_first_fault(NULL, FATRT_BACKEND_HIP, NULL);
}

/* Nearly every later call fails too, so only the first is printed. */
static void report_consequence(struct traced_call *call, vendor_code first) {
    static bool has_printed;
    struct finding_builder *builder = finding_open(RULE_AFTER_FAULT, call, 0);
    if (!builder)
        return;
    text_add(&builder->message, "%s gave %d, a consequence of the first fault (%d)",
             builder->blame.call, call->code, first);
    builder->quiet = has_printed;
    has_printed = true;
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

bool rules_check_fault(struct traced_call *call, struct driver *driver) {
    const struct runtime *runtime = runtime_to_ask(call);
    struct device *device = &driver->devices[runtime_device(runtime)];
    bool is_fault = comes_from_fault(runtime, call->code, call->request.role == ROLE_LAUNCH);
    if (is_fault)
        tracker_note_fault(device, call->code);
    if (!tracker_context_state(device, NULL, true).poisoned)
        return false;
    if (is_fault && !atomic_exchange(&device->fault->seen, true))
        report_first_fault(call, backend_of(call), device);
    else if (!rules_may_be_housekeeping(call))
        report_consequence(call, device->fault->code);
    call->explained = true;
    return true;
}
