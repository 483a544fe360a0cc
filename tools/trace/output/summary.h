/* Writes a process's summary when it ends: its totals, and what could not be seen. */
#ifndef TOOLS_TRACE_OUTPUT_SUMMARY_H
#define TOOLS_TRACE_OUTPUT_SUMMARY_H

#include "util/text.h"

/* The text follows "not seen: ". Call without the state lock. */
void summary_add_blind_spot(const char *format, ...) PRINTF_LIKE(1);

/* The same, where so much was not seen that the run must not pass. */
void summary_add_unwatched(const char *text);

/* `ending` is "exit 0" or "SIGSEGV". Only the first call counts. */
void summary_end(const char *ending);

/* For a forked child. Call with the output lock. */
void summary_clear(void);

#endif
