/* Asks `fatrt trace` for the text of a finding, since only it can read DWARF, and demangle for a
 * signal handler. */
#ifndef TOOLS_TRACE_OUTPUT_PRINTER_CLIENT_H
#define TOOLS_TRACE_OUTPUT_PRINTER_CLIENT_H

#include "tools/trace/log_format/log_format.h"

/* Appends what page_put_finding would, with files and lines. It returns false, and adds nothing, if
 * no answer comes in time. It needs the output lock, and is safe in a signal handler. */
bool printer_put_finding(struct page *page, const char *const fields[FINDING_FIELDS], bool is_note);

/* Until when the thread with the output lock may be waiting for an answer, by clock_now. */
int64_t printer_deadline(void);

#endif
