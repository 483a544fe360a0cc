/* Reads the preload's logs into one model of all their processes. */
#ifndef TOOLS_CLI_TRACE_LOG_READER_H
#define TOOLS_CLI_TRACE_LOG_READER_H

#include "tools/trace/log_format/log_format.h"
#include "util/blob.h"

struct process {
    const char *name;
    size_t index;
    uint64_t pid, parent, calls, launches;
    const char *host, *rank;
    char *command;      /* never with its arguments */
    const char *ending; /* null if it did not say */
    bool log_is_full;
    uint64_t last_number; /* of its remarks */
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
    const char *fields[FINDING_FIELDS];
};

struct logged_call {
    struct moment at;
    const char *name, *subject;
    uint64_t duration, code;
};

/* Starts zeroed. The blobs are arrays, and the strings lie in `files`. */
struct logs {
    struct blob files, processes, remarks, calls;
    struct blob blind_spots; /* of strings, each once */
    bool has_unwatched;      /* one of those is so wide that a finding may be missing */
    uint64_t first_watched;  /* the pid of a process that had the preload, or 0 */
    void *by_name;
};

#define LOGS_EACH(type, item, array)                                                               \
    for (type *item = (type *)(array).data;                                                        \
         item && (const uint8_t *)item < (array).data + (array).size; item++)

/* False after a complaint; what could be read is kept. A record that is damaged gives a warning. */
bool logs_read(struct logs *logs, const char *path);

void logs_add_blind_spot(struct logs *logs, const char *text);
void logs_add_unwatched(struct logs *logs, const char *text);

/* Puts the remarks in the order of time, once all files are read. */
struct totals logs_conclude(struct logs *logs);

void logs_free(struct logs *logs);

static inline size_t logs_process_count(const struct logs *logs) {
    return logs->processes.size / sizeof(struct process *);
}

#endif
