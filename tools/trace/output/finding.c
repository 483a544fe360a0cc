/* Builds findings and notes, counts their repeats, names the caller, and prints and logs each at
 * once. */
#include "tools/trace/output/finding.h"

#include "tools/preload/loaded_objects.h"
#include "tools/trace/output/printer_client.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/place_list.h"

enum {
    MAX_PER_RULE = 64, /* further ones count as repeats of the last */
    MAX_DISMISSED = 64
};

struct tally {
    uint64_t key, number, count, logged_count;
};

static struct tally tallies[RULE_COUNT][MAX_PER_RULE];
static uint64_t dismissed[MAX_DISMISSED];
static uint64_t last_number, dismissed_count, finding_count;

static struct finding_builder builder;
static enum rule builder_rule;
static bool builder_is_pending;

/* The subject is mixed first. Two stubs may differ in the same bits as their two call sites do. */
static uint64_t key_of(enum rule rule, const struct call_site *site, uint64_t subject) {
    uint64_t key = subject * 0x9e3779b97f4a7c15U;
    for (size_t i = 0; site && i < CALL_SITE_FRAMES; i++)
        key = (key ^ (uintptr_t)site->frames[i] ^ key >> 29) * 0x9e3779b97f4a7c15U;
    return key * 31 + rule + (site ? (uintptr_t)site->callee : 0);
}

static void log_count(struct tally *tally) {
    struct number_text number = number_text(tally->number);
    struct number_text count = number_text(tally->count);
    if (tally->logged_count != tally->count)
        event_log_write("repeat", (const char *[]){number.chars, count.chars}, 2);
    tally->logged_count = tally->count;
}

/* Returns the tally for a new finding, or null for a repeat or a dismissed one. A count is logged
 * each time it doubles, in case the process is killed. */
static struct tally *count_finding(enum rule rule, uint64_t key) {
    struct tally *tally = tallies[rule];
    for (size_t i = 0; i < MAX_DISMISSED && i < dismissed_count; i++)
        if (dismissed[i] == key)
            return NULL;
    while (tally->count && tally->key != key && tally < &tallies[rule][MAX_PER_RULE - 1])
        tally++;
    if (tally->count == 0)
        return tally;
    if (++tally->count == 2 * tally->logged_count)
        log_count(tally);
    return NULL;
}

static struct finding_builder *cancel_finding(void) {
    output_unlock();
    return NULL;
}

static void clear_builder(const struct call_site *site) {
    static struct text *const texts[FINDING_FIELDS] = {[FINDING_MESSAGE] = &builder.message,
                                                       [FINDING_CAUSE] = &builder.cause,
                                                       [FINDING_REMEDY] = &builder.remedy,
                                                       [FINDING_BACKTRACE] = &builder.backtrace,
                                                       [FINDING_LAST_CALLS] = &builder.last_calls};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (texts[i])
            text_clear(texts[i]);
    place_list_begin((const struct text *const *)texts);
    memset(&builder.blame, 0, sizeof builder.blame);
    if (site)
        blame_for(site, &builder.blame);
}

/* Call clear_builder first. */
static struct finding_builder *begin(enum rule rule, const struct call_site *site,
                                     struct tally *tally, uint64_t key) {
    if (builder.blame.housekeeping && rule_table[rule].ignored_in_vendor_cleanup) {
        dismissed[dismissed_count++ % MAX_DISMISSED] = key;
        return cancel_finding();
    }
    *tally = (struct tally){key, ++last_number, 1, 1};
    if (site)
        describe_current_backtrace(site, &builder.backtrace);
    builder_rule = rule;
    builder.is_note = rule_table[rule].is_note;
    builder.quiet = builder_is_pending = false;
    return &builder;
}

struct finding_builder *finding_open(enum rule rule, struct traced_call *call, uint64_t subject) {
    struct call_site site = traced_call_site(call, false);
    /* Each kernel is registered by a call of its own. */
    uint64_t key = key_of(rule, call->request.role == ROLE_REGISTER ? NULL : &site, subject);
    call->explained = true;
    output_lock();
    struct tally *tally = count_finding(rule, key);
    if (!tally)
        return cancel_finding();
    site = traced_call_site(call, true);
    clear_builder(&site);
    /* The releases inside cudaDeviceReset are cudart's own. */
    builder.blame.housekeeping |=
        call->request.role == ROLE_RELEASE && strcmp(builder.blame.call, "cudaDeviceReset") == 0;
    /* At exit, a query is cudart's own unless the symbols show that the program made it. */
    builder.blame.housekeeping |= call->request.role == ROLE_ASK &&
                                  session_phase == PHASE_EXITING &&
                                  strcmp(builder.blame.call, call->callee->name) == 0;
    return begin(rule, &site, tally, key);
}

struct finding_builder *finding_open_at(enum rule rule, const struct call_site *site,
                                        uint64_t subject) {
    uint64_t key = key_of(rule, site, subject);
    output_lock();
    struct tally *tally = count_finding(rule, key);
    if (!tally)
        return cancel_finding();
    clear_builder(site);
    return begin(rule, site, tally, key);
}

struct finding_builder *finding_open_pending(enum rule rule, const struct call_site *site,
                                             uint64_t *number) {
    struct tally unlisted;
    output_lock();
    clear_builder(site);
    begin(rule, site, &unlisted, 0);
    builder.quiet = builder_is_pending = true;
    *number = last_number;
    return &builder;
}

void finding_close(void) {
    struct number_text number = number_text(last_number);
    const char *const fields[] = {number.chars,
                                  [1 + FINDING_RULE] = rule_table[builder_rule].name,
                                  [1 + FINDING_MESSAGE] = builder.message.chars,
                                  [1 + FINDING_LIBRARY] = builder.blame.location.library,
                                  [1 + FINDING_FUNCTION] = builder.blame.location.function,
                                  [1 + FINDING_CAUSE] = builder.cause.chars,
                                  [1 + FINDING_REMEDY] = builder.remedy.chars,
                                  [1 + FINDING_BACKTRACE] = builder.backtrace.chars,
                                  [1 + FINDING_LAST_CALLS] = builder.last_calls.chars,
                                  [1 + FINDING_PLACES] = place_list_field()};
    finding_count += !builder.is_note && !builder_is_pending;
    event_log_write(builder_is_pending ? RECORD_BLOCKED
                    : builder.is_note  ? "note"
                                       : "finding",
                    fields, COUNT_OF(fields));
    if (!builder.quiet) {
        struct page *message = message_begin();
        if (!printer_put_finding(message, fields + 1, builder.is_note))
            page_put_finding(message, fields + 1, builder.is_note,
                             session_in_haste ? NULL : demangle);
        message_print(message);
    }
    output_unlock();
}

void findings_total(struct text *repeats) {
    for (size_t rule = 0; rule < RULE_COUNT; rule++) {
        uint64_t total = 0;
        size_t distinct = 0;
        for (; distinct < MAX_PER_RULE && tallies[rule][distinct].count; distinct++) {
            log_count(&tallies[rule][distinct]);
            total += tallies[rule][distinct].count;
        }
        if (rule_table[rule].is_note ? total && note_is_in_summary(rule_table[rule].name)
                                     : total > distinct)
            text_add(repeats, "  %s: %" PRIu64 " time%s\n", rule_table[rule].name, total,
                     plural(total));
    }
}

uint64_t findings_count(void) {
    return finding_count;
}

void findings_clear(void) {
    memset(tallies, 0, sizeof tallies);
    finding_count = 0;
}
