/* Builds findings and notes, counts their repeats, names the caller, and prints and logs each at
 * once. */
#ifndef TOOLS_TRACE_OUTPUT_FINDING_H
#define TOOLS_TRACE_OUTPUT_FINDING_H

#include "tools/trace/output/event_log.h"
#include "tools/trace/output/rule_table.h"
#include "tools/trace/symbolize/symbolize.h"

/* There is only one, and the thread that has opened it holds the output lock. */
struct finding_builder {
    struct blame blame;
    struct text message, cause, remedy, backtrace, last_calls;
    bool is_note;
    bool quiet; /* it is logged but not printed */
};

/* Starts a finding, and marks the call as explained. Returns null for a repeat, which is only
 * counted: the same rule, call site and `subject`. Also returns null if the call was a vendor
 * library's own cleanup. */
struct finding_builder *finding_open(enum rule rule, struct traced_call *call, uint64_t subject);

/* The same for a finding that is not about a traced call. `site` may be null. */
struct finding_builder *finding_open_at(enum rule rule, const struct call_site *site,
                                        uint64_t subject);

/* The same for a blocked call. It is only logged, and counts only if the call never returns.
 * `number` is for its RECORD_RESUMED. */
struct finding_builder *finding_open_pending(enum rule rule, const struct call_site *site,
                                             uint64_t *number);

void finding_close(void);

/* These need the output lock. The first logs the counts, and adds a line for each rule that was
 * repeated. */
void findings_total(struct text *repeats);
uint64_t findings_count(void);
void findings_clear(void);

#endif
