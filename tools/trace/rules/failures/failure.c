/* What the rules about failed calls share. A program may handle a failure, so most are only notes,
 * unless the process then ends badly. */
#include "tools/trace/rules/failures/failures.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/launches/capture_table.h"
#include "tools/trace/launches/launch_queue.h"

/* The last failure that was a note. Under the output lock. */
static struct {
    struct call_site site; /* with no callee if there is none */
    vendor_code code;
    uint64_t launches;
    struct text message, cause, remedy;
} last;

/* cudart gives "not initialized" only in a forked child, or if it cannot start. */
bool failure_answers_a_query(const struct traced_call *call) {
    static const char *const verbs[] = {"Get", "Query", "IsCapturing", "CanAccess"};
    static const vendor_code answers[] = {VENDOR_INVALID_VALUE,   VENDOR_DEINITIALIZED,
                                          VENDOR_INVALID_CONTEXT, VENDOR_INVALID_HANDLE,
                                          VENDOR_NOT_FOUND,       VENDOR_CONTEXT_DESTROYED,
                                          VENDOR_NOT_SUPPORTED,   CAPTURE_IMPLICIT};
    bool is_answer = call->code == VENDOR_NOT_INITIALIZED && call->callee->api == API_DRIVER;
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        is_answer |= call->code == answers[i];
    for (size_t i = 0; is_answer && i < COUNT_OF(verbs); i++)
        if (strstr(call->callee->name, verbs[i]))
            return !strstr(call->callee->name, "MemGetInfo");
    return false;
}

bool failure_is_a_vendor_s(const struct traced_call *call) {
    struct loaded_object caller;
    return object_holding((uintptr_t)call->outermost.caller, &caller) &&
           is_vendor_file(caller.path);
}

struct finding_builder *failure_open(enum rule rule, struct traced_call *call, uint64_t subject) {
    if (rule != RULE_CAPTURE_INVALIDATED && rule != RULE_START_FAILED &&
        failure_is_a_vendor_s(call))
        rule = RULE_HANDLED_FAILURE;
    struct finding_builder *builder = finding_open(rule, call, subject);
    if (!builder)
        return NULL;
    text_add(&builder->message, "%s gave ", builder->blame.call);
    runtime_describe_code(call->route.runtime, call->code, &builder->message);
    builder->quiet = rule == RULE_HANDLED_FAILURE;
    return builder;
}

void failure_close(const struct traced_call *call, const struct finding_builder *builder) {
    if (builder->is_note) {
        last.site = traced_call_site(call, true);
        last.code = call->code;
        last.launches = launch_queue_total();
        last.message = builder->message;
        last.cause = builder->cause;
        last.remedy = builder->remedy;
    }
    finding_close();
}

void failure_note_repeat(const struct traced_call *call) {
    output_lock();
    if (last.site.callee == call->outermost.callee &&
        last.site.frames[0] == call->outermost.caller && last.code == call->code)
        last.launches = launch_queue_total();
    output_unlock();
}

void failures_note_bad_exit(int status) {
    output_lock();
    struct finding_builder *builder =
        last.site.callee && !findings_count() && last.launches == launch_queue_total()
            ? finding_open_at(RULE_EXIT_AFTER_FAILURE, &last.site, 0)
            : NULL;
    if (builder) {
        text_add(
            &builder->message,
            "the process ended with status %d, and had launched nothing since this failure: %s",
            status, last.message.chars);
        text_add(&builder->cause, "%s", last.cause.chars);
        text_add(&builder->remedy, "%s", last.remedy.chars);
        finding_close();
    }
    output_unlock();
}

void failures_clear(void) {
    last.site.callee = NULL;
}
