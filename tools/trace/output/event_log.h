/* Writes the logs. Each record is one write to a file that is opened for it alone, so
 * a kill loses nothing, and a program that closes or reuses descriptors is safe. */
#ifndef TOOLS_TRACE_OUTPUT_EVENT_LOG_H
#define TOOLS_TRACE_OUTPUT_EVENT_LOG_H

#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/output/message.h"

#include <inttypes.h>

/* These three are called without the output's lock. */
bool event_log_has_room(enum role role);
bool event_log_wants(const struct traced_call *call);
void event_log_call(const struct traced_call *call, int64_t spent);

/* Nor do these, which only read the settings, and so suit a child of vfork. The last names a
 * process that is not watched. */
bool event_log_is_wanted(void);
bool event_log_has_file(void);
const char *event_log_collector(void); /* "" if there is none */
void event_log_unwatched(const char *text);

/* The rest need it. The first gives a process its first record, so that one which is killed before
 * it has any other still shows. */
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
