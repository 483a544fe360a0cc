/* Reads the trace preload's logs into one model of all their processes. */
#ifndef TOOLS_CLI_TRACE_LOG_READER_H
#define TOOLS_CLI_TRACE_LOG_READER_H

#include "tools/cli/common/string_list.h"
#include "tools/trace/log_format/log_format.h"
#include "util/blob.h"

struct process {
    const char *name;
    size_t index;
    uint64_t pid, parent, calls, launches;
    const char *host, *rank;
    char *command;      /* never with its arguments */
    const char *ending; /* null if its log has no end record */
    bool log_is_full;
    const char *blocked_in; /* the rule of a call that it never left, or null */
};

/* When and where. The time is in nanoseconds since 1970. */
struct moment {
    struct process *process;
    uint64_t time, thread;
};

/* A finding or a note. */
struct remark {
    struct moment at;
    bool is_note;
    uint64_t number, count;
    bool is_pending; /* a blocked call, which the process has not printed */
    bool has_resumed;
    const char *fields[FINDING_FIELDS];
};

struct logged_call {
    struct moment at;
    const char *name, *subject;
    uint64_t duration, code;
};

/* `at` is when it ended. */
struct late_load {
    struct moment at;
    const char *kernel, *library;
    uint64_t duration;
    bool is_from_ptx;
};

/* Starts zeroed. The blobs are arrays, and the strings lie in `files`. */
struct logs {
    struct blob files, processes, remarks, calls, late_loads;
    struct string_list blind_spots; /* what was not seen */
    bool has_unwatched;             /* so much was not seen that a finding may be missing */
    uint64_t first_watched;         /* the pid of a process that had the preload, or 0 */
    bool has_several_hosts;         /* set by logs_conclude */
    void *by_name, *by_number; /* tsearch trees of the processes, and of where each remark is */
};

#define LOGS_EACH(type, item, array)                                                               \
    for (type *item = (type *)(array).data;                                                        \
         item && (const uint8_t *)item < (array).data + (array).size; item++)

/* On failure it prints an error, and keeps what could be read. A damaged record gives a warning. */
bool logs_read(struct logs *logs, const char *path);

void logs_add_unwatched(struct logs *logs, const char *text);

/* Sorts the findings and notes by time and totals them. Call it once all files are read. */
struct totals logs_conclude(struct logs *logs);

void logs_free(struct logs *logs);

static inline size_t logs_process_count(const struct logs *logs) {
    return logs->processes.size / sizeof(struct process *);
}

#endif
