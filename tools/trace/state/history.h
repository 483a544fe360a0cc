/* Keeps the latest calls of all threads, to show them after a crash. */
#ifndef TOOLS_TRACE_STATE_HISTORY_H
#define TOOLS_TRACE_STATE_HISTORY_H

#include "tools/trace/intercept/traced_call.h"

void history_note_begin(struct traced_call *call);
void history_note_launch(struct traced_call *call); /* in place of that, for a routine launch */
void history_note_end(const struct traced_call *call);
void history_clear(void);

/* Call with the output lock. */
uint64_t history_call_count(void);

/* One line for each, oldest first, with repeats merged. Call it with the output lock. */
void history_describe_calls(struct text *out);

/* "stream 0x5581", or a kernel's name; nothing for no handle. */
void describe_handle(const struct runtime *runtime, struct handle handle, struct text *out);
const char *kind_name(enum kind kind);

#endif
