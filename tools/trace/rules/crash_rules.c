/* The rule about a signal that ends the process. */
#include "tools/trace/rules/rules.h"

#include "tools/trace/output/finding.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/rules/failures/failures.h"
#include "tools/trace/rules/images/rocr.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/closed_files.h"
#include "tools/trace/symbolize/python/stack.h"
#include "tools/trace/symbolize/stack.h"

#include <signal.h>
#include <unistd.h>

enum {
    MAX_FRAMES = 128,
    MAX_SEARCHED = 24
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
    if (find_exit_handler(frames, count, &handler)) {
        text_add(out, "in the exit handler ");
        describe_location(&handler, out);
    } else {
        text_add(out, "%s",
                 session_phase == PHASE_STARTING  ? "during start-up, before main"
                 : session_phase == PHASE_RUNNING ? "while running"
                                                  : "during exit");
    }
}

static void find_program_frame(const void *const *frames, size_t count, struct location *location) {
    for (size_t i = 0; i < count && i < MAX_SEARCHED; i++) {
        symbolize(frames[i], location);
        if (location->owner == OWNER_PROGRAM && location->library[0])
            return;
    }
    if (count)
        symbolize(frames[0], location);
}

/* Whose code was running, apart from libc's and ours. */
struct scene {
    const void *frames[MAX_FRAMES];
    size_t count;
    bool in_vendor, in_hip; /* by the innermost frame */
    bool on_rocr_thread;    /* the outermost frame is ROCr's */
};

static void survey(size_t nth, struct scene *scene) {
    static struct location location;
    bool innermost = true;
    *scene = (struct scene){0};
    scene->count = stack_from_signal(nth, scene->frames, MAX_FRAMES);
    for (size_t i = 0; i < scene->count; i++) {
        symbolize(scene->frames[i], &location);
        if (location.owner == OWNER_SYSTEM || location.owner == OWNER_FATRT)
            continue;
        bool is_rocr = is_rocr_file(location.library);
        scene->on_rocr_thread = is_rocr;
        if (innermost) {
            scene->in_vendor = location.owner == OWNER_VENDOR;
            scene->in_hip = is_rocr || after_prefix(location.library, "libamdhip64") ||
                            after_prefix(location.library, "libamd_comgr");
        }
        innermost = false;
    }
}

/* Before HIP 7, a trap or a bad address ends in abort() on ROCr's own thread. */
static bool is_abort_after_fault(const struct crash *crash, const struct scene *scene) {
    return crash->signal->number == SIGABRT && stack_is_inside_abort() && scene->on_rocr_thread;
}

/* The rule that the state of the driver points to. HIP has no error for a call after its shutdown.
 */
static enum rule likely_rule(const struct scene *scene, const struct driver *driver) {
    static struct location handler;
    if (driver && driver->forked && scene->in_vendor)
        return RULE_USE_AFTER_FORK;
    if (driver && scene->in_hip && !findings_count() &&
        find_exit_handler(scene->frames, scene->count, &handler) && handler.owner == OWNER_PROGRAM)
        return RULE_USE_AFTER_SHUTDOWN;
    return RULE_CRASHED;
}

/* The address is that of the code after a call into a closed library, and that of the data after a
 * read of its variables or virtual tables. */
static const struct closed_file *closed_file_behind(const struct crash *crash) {
    uintptr_t address = (uintptr_t)crash->address;
    return crash->has_address && !code_file_holding(address) ? closed_file_holding(address) : NULL;
}

static void explain_closed_file(const struct closed_file *closed, struct finding_builder *builder) {
    text_add(&builder->cause, "%s was at that address until it was unloaded by ",
             closed->file.name);
    describe_call_site(&closed->closed_by, &builder->cause);
    text_add(&builder->remedy, "drop every callback, object and thread of that library before it "
                               "is closed, or open it with RTLD_NODELETE");
}

static void report_signal(const struct crash *crash, const struct scene *scene) {
    fatrt_backend backend = scene->in_hip ? FATRT_BACKEND_HIP : FATRT_BACKEND_CUDA;
    bool is_crash = crash->signal->is_crash;
    bool follows_finding = findings_count() > 0;
    const struct closed_file *closed = is_crash ? closed_file_behind(crash) : NULL;
    enum rule rule = is_crash ? likely_rule(scene, tracker.drivers[backend]) : RULE_TERMINATED;
    struct finding_builder *builder =
        finding_open_at(is_crash && follows_finding ? RULE_CRASHED : rule, NULL, 0);
    if (!builder)
        return;
    text_add(&builder->message, "%s ", crash->signal->name);
    if (crash->has_address && is_crash)
        text_add(&builder->message, "at address 0x%" PRIxPTR " ", (uintptr_t)crash->address);
    describe_phase(scene->frames, scene->count, &builder->message);
    find_program_frame(scene->frames, scene->count, &builder->blame.location);
    describe_crash_backtrace(scene->frames, scene->count, python_stack_capture(),
                             &builder->backtrace);
    history_describe_calls(&builder->last_calls);
    if (rule == RULE_USE_AFTER_FORK) {
        text_add(&builder->message, ", in a call of a forked child, which cannot use the GPU");
        rules_explain_fork(backend, session_phase == PHASE_EXITING, builder);
    } else if (rule == RULE_USE_AFTER_SHUTDOWN) {
        text_add(&builder->message, ", in a call to HIP, which has probably shut down");
        rules_explain_shutdown(backend, builder);
    } else if (closed) {
        explain_closed_file(closed, builder);
    } else if (is_crash) {
        text_add(&builder->cause, "%s",
                 follows_finding ? "perhaps an earlier finding" : "none of the rules explains it");
        text_add(&builder->remedy, "%s",
                 follows_finding
                     ? "fix the earlier findings first; --guard keeps bad releases from the driver"
                     : "start from the backtrace and the last calls");
    }
    finding_close();
}

static void report(const struct crash *crash, size_t nth) {
    static struct scene scene;
    const struct driver *hip = tracker.drivers[FATRT_BACKEND_HIP];
    survey(nth, &scene);
    bool hip_crashed = crash->signal->is_crash && scene.in_hip && !(hip && hip->forked);
    if (hip_crashed && rules_blame_hip_image_for_crash(crash->signal))
        return;
    if (hip_crashed && is_abort_after_fault(crash, &scene))
        rules_hip_aborted_for_fault();
    else
        report_signal(crash, &scene);
}

/* Worker pools are routinely ended by a signal, so that is reported only if the process used the
 * GPU. */
void rules_crashed(const struct crash *crash, size_t nth) {
    static pid_t reported_in; /* a handler of the program's may raise the signal again */
    if (!session_is_ours())
        return;
    session_in_haste = true;
    output_lock();
    if ((crash->signal->is_crash || session_used_gpu) && reported_in != getpid())
        report(crash, nth);
    reported_in = getpid();
    summary_end(crash->signal->name);
    output_unlock();
}
