/* The rule about a signal that ends the process. */
#include "tools/trace/rules/rules.h"

#include "tools/trace/output/finding.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/stack.h"

enum {
    MAX_FRAMES = 128,
    MAX_SHOWN = 24
};

/* A library's exit handlers are run by an unnamed function of its own that calls __cxa_finalize. */
static bool is_glue(const void *const *frames, size_t index, const struct location *location) {
    static struct location callee;
    if (index)
        symbolize(frames[index - 1], &callee);
    return location->owner == OWNER_SYSTEM || location->owner == OWNER_FATRT ||
           (index && strcmp(callee.function, "__cxa_finalize") == 0);
}

/* The outermost frame within exit() that is not libc's. */
static bool find_exit_handler(const void *const *frames, size_t count, struct location *location) {
    bool inside_exit = false;
    while (count--) {
        symbolize(frames[count], location);
        if (inside_exit && !is_glue(frames, count, location))
            return true;
        inside_exit |= location->owner == OWNER_SYSTEM && strcmp(location->function, "exit") == 0;
    }
    return false;
}

static void describe_phase(const void *const *frames, size_t count, struct text *out) {
    static struct location handler;
    if (find_exit_handler(frames, count, &handler))
        text_add(out, "in the exit handler %s (%s)", handler.function, handler.library);
    else
        text_add(out, "%s",
                 session_phase == PHASE_STARTING  ? "during start-up, before main"
                 : session_phase == PHASE_RUNNING ? "while running"
                                                  : "during exit");
}

static void find_program_frame(const void *const *frames, size_t count, struct location *location) {
    for (size_t i = 0; i < count && i < MAX_SHOWN; i++) {
        symbolize(frames[i], location);
        if (location->owner == OWNER_PROGRAM)
            return;
    }
    if (count)
        symbolize(frames[0], location);
}

static void report(const struct crash *crash, size_t nth) {
    static const void *frames[MAX_FRAMES];
    bool follows_finding = findings_count() > 0;
    struct finding_builder *builder =
        finding_open_at(crash->signal->is_crash ? RULE_CRASHED : RULE_TERMINATED, NULL, 0);
    if (!builder)
        return;
    size_t count = stack_from_signal(nth, frames, MAX_FRAMES);
    text_add(&builder->message, "%s ", crash->signal->name);
    if (crash->has_address && crash->signal->is_crash)
        text_add(&builder->message, "at address 0x%" PRIxPTR " ", (uintptr_t)crash->address);
    describe_phase(frames, count, &builder->message);
    find_program_frame(frames, count, &builder->blame.location);
    describe_frames(frames, count < MAX_SHOWN ? count : MAX_SHOWN, &builder->backtrace);
    history_describe_calls(&builder->last_calls);
    if (crash->signal->is_crash) {
        text_add(&builder->cause, "%s",
                 follows_finding ? "perhaps an earlier finding" : "none of the rules explains it");
        text_add(&builder->remedy, "%s",
                 follows_finding
                     ? "fix the earlier findings first; --guard keeps bad releases from the driver"
                     : "start from the backtrace and the last calls");
    }
    finding_close();
}

/* Worker pools are routinely ended by a signal, so that is reported only if the process used the
 * GPU. */
void rules_crashed(const struct crash *crash, size_t nth) {
    if (!session_is_ours())
        return;
    session_in_haste = true;
    output_lock();
    if (crash->signal->is_crash || session_used_gpu)
        report(crash, nth);
    summary_end(crash->signal->name);
    output_unlock();
}
