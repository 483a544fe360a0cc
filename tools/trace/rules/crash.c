/* The rule about a signal that ends the process. */
#include "tools/trace/rules/rules.h"

#include "tools/trace/history.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/session.h"
#include "tools/trace/stack.h"

enum {
    MOST_FRAMES = 128,
    MOST_SHOWN = 24
};

/* A library's handlers are run by a nameless function of its own that calls __cxa_finalize. */
static bool is_glue(const void *const *frames, size_t index, const struct place *place) {
    static struct place callee;
    if (index)
        place_of(frames[index - 1], &callee);
    return place->owner == OWNER_SYSTEM || place->owner == OWNER_FATRT ||
           (index && strcmp(callee.function, "__cxa_finalize") == 0);
}

/* The outermost frame within exit() that is not libc's. */
static bool find_exit_handler(const void *const *frames, size_t count, struct place *place) {
    bool inside_exit = false;
    while (count--) {
        place_of(frames[count], place);
        if (inside_exit && !is_glue(frames, count, place))
            return true;
        inside_exit |= place->owner == OWNER_SYSTEM && strcmp(place->function, "exit") == 0;
    }
    return false;
}

static void describe_phase(const void *const *frames, size_t count, struct text *out) {
    static struct place handler;
    if (find_exit_handler(frames, count, &handler))
        text_add(out, "in the exit handler %s (%s)", handler.function, handler.library);
    else
        text_add(out, "%s",
                 session_phase == PHASE_STARTING  ? "during start-up, before main"
                 : session_phase == PHASE_RUNNING ? "while running"
                                                  : "during exit");
}

static void name_culprit(const void *const *frames, size_t count, struct place *place) {
    for (size_t i = 0; i < count && i < MOST_SHOWN; i++) {
        place_of(frames[i], place);
        if (place->owner == OWNER_PROGRAM)
            return;
    }
    if (count)
        place_of(frames[0], place);
}

static void report(const struct crash *crash, size_t nth) {
    static const void *frames[MOST_FRAMES];
    bool follows_finding = findings_count() > 0;
    struct draft *draft =
        finding_open_at(crash->signal->is_crash ? RULE_CRASHED : RULE_TERMINATED, NULL, 0);
    if (!draft)
        return;
    size_t count = stack_from_signal(nth, frames, MOST_FRAMES);
    text_add(&draft->message, "%s ", crash->signal->name);
    if (crash->has_address && crash->signal->is_crash)
        text_add(&draft->message, "at address 0x%" PRIxPTR " ", (uintptr_t)crash->address);
    describe_phase(frames, count, &draft->message);
    name_culprit(frames, count, &draft->blame.place);
    describe_frames(frames, count < MOST_SHOWN ? count : MOST_SHOWN, &draft->backtrace);
    history_describe_calls(&draft->last_calls);
    if (crash->signal->is_crash) {
        text_add(&draft->cause, "%s",
                 follows_finding ? "perhaps an earlier finding" : "none of the rules explains it");
        text_add(&draft->remedy, "%s",
                 follows_finding
                     ? "mend the earlier findings first; --guard keeps bad releases from the driver"
                     : "start from the backtrace and the last calls");
    }
    finding_close();
}

/* Pools of workers are ended by a signal as a matter of course, and few of them use the GPU. */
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
