/* Findings and notes: folding repeats, naming who did it, and telling of each as it is made. */
#include "tools/trace/output/finding.h"

#include "tools/trace/objects.h"
#include "tools/trace/session.h"

enum {
    MOST_OF_A_RULE = 64, /* further ones count as repeats of the last */
    MOST_DISMISSED = 64,
    MOST_FRAMES_SHOWN = 5
};

static const struct {
    const char *name;
    bool is_note;
    bool spares_vendors; /* which expect it when they tidy up at exit */
} rules[] = {[RULE_NO_IMAGE] = {"no-image", false, false},
             [RULE_PTX_TOO_NEW] = {"ptx-too-new", false, false},
             [RULE_LAUNCH_UNREGISTERED] = {"launch-unregistered", false, false},
             [RULE_USE_AFTER_SHUTDOWN] = {"use-after-shutdown", false, true},
             [RULE_STALE_HANDLE] = {"stale-handle", false, true},
             [RULE_WRONG_HANDLE_KIND] = {"wrong-handle-kind", false, true},
             [RULE_DOUBLE_RELEASE] = {"double-release", false, true},
             [RULE_FIRST_FAULT] = {"first-fault", false, false},
             [RULE_USE_AFTER_FORK] = {"use-after-fork", false, true},
             [RULE_DUPLICATE_KERNEL] = {"duplicate-kernel", false, false},
             [RULE_TWO_RUNTIMES] = {"two-runtimes", false, false},
             [RULE_UNMAPPED_WHILE_REGISTERED] = {"unmapped-while-registered", false, false},
             [RULE_CRASHED] = {"crashed", false, false},
             [RULE_AFTER_FAULT] = {"after-fault", true, true},
             [RULE_TERMINATED] = {"terminated", true, false},
             [RULE_SLOW_JIT] = {"slow-jit", true, false},
             [RULE_MODULES_PILING_UP] = {"modules-piling-up", true, false},
             [RULE_LIBRARY_TIME] = {"library-time", true, false}};

struct tally {
    uint64_t key, number, count, logged_count;
};

static struct tally tallies[COUNT_OF(rules)][MOST_OF_A_RULE];
static uint64_t dismissed[MOST_DISMISSED];
static uint64_t last_number, dismissed_count, finding_count;

static struct draft draft;
static enum rule draft_rule;

static uint64_t key_of(enum rule rule, const struct deed *deed, uint64_t subject) {
    uint64_t key = subject;
    for (size_t i = 0; deed && i < DEED_FRAMES; i++)
        key = (key ^ (uintptr_t)deed->frames[i] ^ key >> 29) * 0x9e3779b97f4a7c15U;
    return key * 31 + rule + (deed ? (uintptr_t)deed->hook : 0);
}

static void log_count(struct tally *tally) {
    struct number_text number = number_text(tally->number);
    struct number_text count = number_text(tally->count);
    if (tally->logged_count != tally->count)
        event_log_write("repeat", (const char *[]){number.chars, count.chars}, 2);
    tally->logged_count = tally->count;
}

/* The place for a new one, or null. A count is logged each time it doubles, in case of a kill. */
static struct tally *admit(enum rule rule, uint64_t key) {
    struct tally *tally = tallies[rule];
    for (size_t i = 0; i < MOST_DISMISSED && i < dismissed_count; i++)
        if (dismissed[i] == key)
            return NULL;
    while (tally->count && tally->key != key && tally < &tallies[rule][MOST_OF_A_RULE - 1])
        tally++;
    if (tally->count == 0)
        return tally;
    if (++tally->count == 2 * tally->logged_count)
        log_count(tally);
    return NULL;
}

static void describe_backtrace(const struct deed *deed) {
    static struct place place;
    size_t first = draft.blame.frame;
    size_t end = first + 1;
    for (; end < first + MOST_FRAMES_SHOWN && end < DEED_FRAMES && deed->frames[end]; end++) {
        place_of(deed->frames[end], &place);
        if (place.owner == OWNER_SYSTEM)
            break;
    }
    describe_frames(deed->frames + first, end - first, &draft.backtrace);
    if (draft.backtrace.length == 0)
        text_add(&draft.backtrace, "%s (%s)", draft.blame.place.function,
                 draft.blame.place.library);
}

static struct draft *give_up(void) {
    output_unlock();
    return NULL;
}

static void clear_draft(const struct deed *deed) {
    struct text *const texts[] = {&draft.message, &draft.cause, &draft.remedy, &draft.backtrace,
                                  &draft.last_calls};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text_clear(texts[i]);
    memset(&draft.blame, 0, sizeof draft.blame);
    if (deed)
        blame_for(deed, &draft.blame);
}

/* For a draft that has been cleared. */
static struct draft *begin(enum rule rule, const struct deed *deed, struct tally *tally,
                           uint64_t key) {
    if (draft.blame.housekeeping && rules[rule].spares_vendors) {
        dismissed[dismissed_count++ % MOST_DISMISSED] = key;
        return give_up();
    }
    *tally = (struct tally){key, ++last_number, 1, 1};
    if (deed)
        describe_backtrace(deed);
    draft_rule = rule;
    draft.is_note = rules[rule].is_note;
    draft.quiet = false;
    return &draft;
}

struct draft *finding_open(enum rule rule, struct call *call, uint64_t subject) {
    struct deed deed = call_deed(call, false);
    /* Each kernel is registered by a call of its own. */
    uint64_t key = key_of(rule, call->request.role == ROLE_REGISTER ? NULL : &deed, subject);
    call->explained = true;
    output_lock();
    struct tally *tally = admit(rule, key);
    if (!tally)
        return give_up();
    deed = call_deed(call, true);
    clear_draft(&deed);
    /* What a reset releases is cudart's own. */
    draft.blame.housekeeping |=
        call->request.role == ROLE_RELEASE && strcmp(draft.blame.call, "cudaDeviceReset") == 0;
    /* At exit, a question is cudart's own unless symbols show a call of the program's. */
    draft.blame.housekeeping |= call->request.role == ROLE_ASK && session_phase == PHASE_EXITING &&
                                strcmp(draft.blame.call, call->hook->name) == 0;
    return begin(rule, &deed, tally, key);
}

struct draft *finding_open_at(enum rule rule, const struct deed *deed, uint64_t subject) {
    uint64_t key = key_of(rule, deed, subject);
    output_lock();
    struct tally *tally = admit(rule, key);
    if (!tally)
        return give_up();
    clear_draft(deed);
    return begin(rule, deed, tally, key);
}

static bool take_demangler(const struct object *object, void *found) {
    return (*(demangle_fn **)found = (demangle_fn *)object_function(object, "__cxa_demangle"));
}

void finding_close(void) {
    struct number_text number = number_text(last_number);
    const char *const fields[] = {number.chars,
                                  [1 + FINDING_RULE] = rules[draft_rule].name,
                                  [1 + FINDING_MESSAGE] = draft.message.chars,
                                  [1 + FINDING_LIBRARY] = draft.blame.place.library,
                                  [1 + FINDING_FUNCTION] = draft.blame.place.function,
                                  [1 + FINDING_CAUSE] = draft.cause.chars,
                                  [1 + FINDING_REMEDY] = draft.remedy.chars,
                                  [1 + FINDING_BACKTRACE] = draft.backtrace.chars,
                                  [1 + FINDING_LAST_CALLS] = draft.last_calls.chars};
    finding_count += !draft.is_note;
    event_log_write(draft.is_note ? "note" : "finding", fields, COUNT_OF(fields));
    if (!draft.quiet) {
        demangle_fn *demangle = NULL;
        if (!session_in_haste)
            objects_any(take_demangler, (void *)&demangle);
        struct page *message = message_begin();
        page_put_finding(message, fields + 1, draft.is_note, demangle);
        message_print(message);
    }
    output_unlock();
}

void findings_total(struct text *repeats) {
    for (size_t rule = 0; rule < COUNT_OF(rules); rule++) {
        uint64_t total = 0;
        size_t distinct = 0;
        for (; distinct < MOST_OF_A_RULE && tallies[rule][distinct].count; distinct++) {
            log_count(&tallies[rule][distinct]);
            total += tallies[rule][distinct].count;
        }
        if (total > distinct && !rules[rule].is_note)
            text_add(repeats, "  %s: %" PRIu64 " times\n", rules[rule].name, total);
    }
}

uint64_t findings_count(void) {
    return finding_count;
}

void findings_clear(void) {
    memset(tallies, 0, sizeof tallies);
    finding_count = 0;
}
