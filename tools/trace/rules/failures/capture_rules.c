/* The rule about a call that has invalidated a graph capture. */
#include "tools/trace/rules/failures/failures.h"

#include "tools/trace/launches/capture_table.h"

static const char *remedy_for(const struct traced_call *call, bool is_own_thread) {
    if (call->code == CAPTURE_INVALIDATED)
        return "look for an allocation, a free or a wait between the start of the capture and this "
               "call";
    if (call->code == CAPTURE_UNJOINED)
        return "make the capturing stream wait for each stream that joined the capture before it "
               "ends";
    if (call->code == CAPTURE_IMPLICIT)
        return "give the call the capturing stream in place of the default one, or capture a "
               "non-blocking stream";
    if (!is_capture_error(call->code))
        return "correct that call first";
    return is_own_thread ? "move the call out of the capture, or use its stream-ordered form"
                         : "keep that thread out of the driver during the capture, or capture in "
                           "thread-local mode";
}

void rules_blame_capture(struct traced_call *call) {
    struct capture capture;
    if (!capture_table_find_invalidated(call, &capture)) {
        call->explained |= is_capture_error(call->code) && capture_table_has_invalidated();
        return;
    }
    bool is_own_thread = pthread_equal(capture.thread, pthread_self());
    struct finding_builder *builder = failure_open(RULE_CAPTURE_INVALIDATED, call, 0);
    if (!builder)
        return;
    text_add(&builder->message, "%s",
             call->code == CAPTURE_INVALIDATED
                 ? ": a call that was not seen has invalidated a graph capture"
                 : ", and has invalidated a graph capture");
    text_add(&builder->cause, "%s began the capture with ",
             is_own_thread ? "this thread" : "another thread");
    describe_call_site(&capture.begun_by, &builder->cause);
    text_add(&builder->remedy, "%s", remedy_for(call, is_own_thread));
    failure_close(call, builder);
}
