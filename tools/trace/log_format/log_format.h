/* What the trace preload and the fatrt program share: the environment variables, the log's format,
 * and the text of a finding. docs/trace.md describes the format. Nothing here allocates. */
#ifndef TOOLS_TRACE_LOG_FORMAT_LOG_FORMAT_H
#define TOOLS_TRACE_LOG_FORMAT_LOG_FORMAT_H

#include "tools/demangle/demangle.h"
#include "util/span.h"
#include "util/text.h"

#define GUARD_VARIABLE "FATRT_TRACE_GUARD"
#define BLAME_VARIABLE "FATRT_TRACE_BLAME"
#define HANG_VARIABLE "FATRT_TRACE_HANG"
#define LOG_VARIABLE "FATRT_TRACE_LOG"
/* The collector is a second log, without calls, from which `fatrt trace` makes one summary for all
 * processes. */
#define COLLECTOR_VARIABLE "FATRT_TRACE_COLLECTOR"
/* A process that cannot append to it gives it the second mode, which takes no descriptor and no
 * room. */
#define COLLECTOR_MODE 0622
#define INCOMPLETE_COLLECTOR_MODE 0623

#define LOG_MARK "@fatrt-trace/"
#define LOG_VERSION "1"

/* The last field of a process's record. Without it, the command has all its arguments. */
#define ARGUMENTS_LEFT_OUT "no-arguments"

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
    FINDING_PLACES, /* lines of "FIELD POSITION OFFSET IDENTITY PATH"; see docs/trace-places.md */
    FINDING_FIELDS
};

extern const char *const finding_field_names[FINDING_FIELDS];

enum {
    PAGE_CAPACITY = 64 << 10,
    PLACES_CAPACITY = 24 << 10
};

/* A buffer of text that is output in one write, so that processes do not mix their lines. */
struct page {
    size_t length;
    char chars[PAGE_CAPACITY];
};

void page_put_string(struct page *page, const char *string);
/* Appends a tab, and the string escaped as a field of the log. */
void page_put_field(struct page *page, const char *string);

/* Starts a record of the log, which happened `age` nanoseconds ago. */
void page_begin_record(struct page *page, const char *process, int64_t age, const char *kind);

/* False, with errno set, if not all of it was written. It raises no signal. */
bool page_write(int file, const struct page *page);

/* Nanoseconds since 1970. */
int64_t wall_clock(void);

/* Ends with a newline. In a signal handler, `demangler` must be null. Only one thread at a time
 * may call it. */
void page_put_finding(struct page *page, const char *const fields[FINDING_FIELDS], bool is_note,
                      demangle_fn *demangler);

/* "pid 12" or "rank 3, pid 12" */
void describe_process(uint64_t pid, const char *rank, struct text *out);

struct totals {
    uint64_t findings, calls, launches;
    bool blind; /* something was not seen */
    uint64_t late_loads, late_nanoseconds;
    bool unwatched; /* so much was not seen that a finding may be missing */
};

/* Whether a summary counts the notes of this rule too, since they say that a call has failed. */
bool note_is_in_summary(const char *rule);

/* "2 findings in 120 calls and 3 launches" */
void describe_totals(const struct totals *totals, struct text *out);

/* "; 3 late loads took 41.0 ms", or nothing. */
void describe_late_loads(const struct totals *totals, struct text *out);

/* Replaces %p, %q{VARIABLE} and %% in the name of a log. After a failure, `out` says why. */
bool expand_log_name(const char *pattern, struct text *out);

/* Makes a relative pattern absolute, with the current directory. */
void anchor_log_name(const char *pattern, struct text *out);

enum log_content {
    HOLDS_NOTHING, /* or it is not a regular file */
    HOLDS_LOG,
    HOLDS_OTHER
};

enum log_content log_content(int file);
bool log_holds_other(const char *path);

/* A log names files, hosts and kernels, so only its owner may read it. */
#define LOG_MODE 0600

/* Appends in one write. `flags` may be O_CREAT. False, with errno set, after a failure. */
bool log_append(const char *path, int flags, const struct page *page);
/* The same for the collector, which a failure marks as incomplete. */
void collector_append(const char *collector, const struct page *page);

/* A call that has been blocked for a while, with the fields of a finding. It counts only if the
 * process does not end well and the second record does not follow. */
#define RECORD_BLOCKED "blocked"
#define RECORD_RESUMED "resumed"
#define RECORD_LATE_LOAD "late-load"
/* The rules of such records that the reader must know. */
#define HANG_RULE "hang"
#define COLLECTIVE_RULE "collective-wait"

/* These records are about the whole run, and belong to no process. */
#define RECORD_WATCHED "watched"     /* the preload was in the process with this pid */
#define RECORD_UNWATCHED "unwatched" /* a process whose calls could not be seen */

/* Appends such a record to the collector and to the log whose name is `pattern`. Either may be
 * empty or null. It takes no lock and changes no variable, so a child of vfork may call it. */
void log_append_for_run(const char *collector, const char *pattern, const char *kind,
                        const char *field);

/* The nanoseconds that a number of seconds stands for: 0 for null or none, and -1 if it is invalid.
 */
int64_t hang_setting(const char *seconds);
#define HANG_VALUES "a number of seconds from 0.1 to 1000000"

/* Gives the program's name, and the script's if the program is an interpreter. Other arguments may
 * be secrets. `args` are separated by `separator`. With `is_here`, they are this process's own. */
void describe_command(struct span args, char separator, bool is_here, struct text *out);

#endif
