/* Writes the logs. Each record is one write to a file that is opened for that record alone, so a
 * kill loses nothing, and the program may close or reuse descriptors. */
#ifndef TOOLS_TRACE_OUTPUT_EVENT_LOG_H
#define TOOLS_TRACE_OUTPUT_EVENT_LOG_H

#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/output/message.h"

#include <inttypes.h>

/* Call these three without the output lock. */
bool event_log_has_room(enum role role);
bool event_log_wants(const struct traced_call *call);
void event_log_call(const struct traced_call *call, int64_t spent);

/* These need no lock either. They only read the settings, so a child of vfork may call them. The
 * last records a process that is not watched. */
bool event_log_is_wanted(void);
bool event_log_has_file(void);
const char *event_log_collector(void); /* "" if there is none */
void event_log_unwatched(const char *text);

/* The rest need the output lock. The first writes the process's first record, so that a process
 * which is killed early still appears in the log. */
void event_log_begin(void);
void event_log_read_settings(void);
void event_log_note_fork(void);
void event_log_write(const char *kind, const char *const *fields, size_t count);
bool event_log_has_begun(void);
bool event_log_is_collected(void);

struct number_text {
    char chars[24];
};

struct number_text number_text(uint64_t number);

#endif
