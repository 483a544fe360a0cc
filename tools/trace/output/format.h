/* What the preload and the fatrt program must agree on: the variables, the log's format, and how a
 * finding reads. docs/trace.md describes the format. Nothing here allocates, unless it demangles.
 */
#ifndef TOOLS_TRACE_OUTPUT_FORMAT_H
#define TOOLS_TRACE_OUTPUT_FORMAT_H

#include "fatbin/span.h"
#include "fatbin/text.h"

#define GUARD_VARIABLE "FATRT_TRACE_GUARD"
#define LOG_VARIABLE "FATRT_TRACE_LOG"
/* A second log, without calls, from which `fatrt trace` makes one summary for all processes. */
#define COLLECTOR_VARIABLE "FATRT_TRACE_COLLECTOR"

#define LOG_MARK "@fatrt-trace/"
#define LOG_VERSION "1"

/* After the number of a finding or a note, its record has these. Each may be empty. */
enum finding_field {
    FINDING_RULE,
    FINDING_MESSAGE,
    FINDING_LIBRARY,
    FINDING_FUNCTION,
    FINDING_CAUSE,
    FINDING_REMEDY,
    FINDING_BACKTRACE, /* these two have a line for each item */
    FINDING_LAST_CALLS,
    FINDING_FIELDS
};

enum {
    PAGE_CAPACITY = 64 << 10
};

/* Text that leaves in one write, so that processes do not mix their lines. */
struct page {
    size_t length;
    char chars[PAGE_CAPACITY];
};

void page_put_string(struct page *page, const char *string);
/* A tab, and the string as a field of the log. */
void page_put_field(struct page *page, const char *string);

/* Ends with a newline. `demangle` may be null. */
void page_put_finding(struct page *page, const char *const fields[FINDING_FIELDS], bool is_note,
                      demangle_fn *demangle);

/* "pid 12" or "rank 3, pid 12" */
void describe_process(uint64_t pid, const char *rank, struct text *out);

struct totals {
    uint64_t findings, calls, launches;
    bool blind;
};

/* "2 findings in 120 calls and 3 launches" */
void describe_totals(const struct totals *totals, struct text *out);

/* Replaces %p, %q{VARIABLE} and %% in the name of a log. After a failure, `out` says why. */
bool expand_log_name(const char *pattern, struct text *out);

/* Puts the current folder before a relative pattern. */
void anchor_log_name(const char *pattern, struct text *out);

enum log_content {
    HOLDS_NOTHING, /* or it is no regular file */
    HOLDS_LOG,
    HOLDS_OTHER
};

enum log_content log_content(int file);

#endif
