/* Messages on standard error, and the lock under which all output is made. */
#ifndef TOOLS_TRACE_OUTPUT_MESSAGE_H
#define TOOLS_TRACE_OUTPUT_MESSAGE_H

#include "tools/trace/log_format/log_format.h"

/* It guards all that is in output/, and the buffers of places.c. A thread may take it again, and
 * before the books' lock. In haste, it waits a second at most. */
void output_lock(void);
void output_unlock(void);

/* With the lock: a page that starts "fatrt trace (pid 12): ", and its way to standard error. */
struct page *message_begin(void);
void message_print(const struct page *text);

/* Prints one line with that prefix. It takes the lock itself. */
void message_warn(const char *format, ...) PRINTF_LIKE(1);

/* As a launcher such as mpirun gives it, or "". */
const char *process_rank(void);

#endif
