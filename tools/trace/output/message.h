/* Prints messages on standard error, and has the output lock. */
#ifndef TOOLS_TRACE_OUTPUT_MESSAGE_H
#define TOOLS_TRACE_OUTPUT_MESSAGE_H

#include "tools/trace/log_format/log_format.h"

/* The output lock guards everything in output/, and the buffers of symbolize/. It is recursive, and
 * is taken before the state lock. Where the thread must not block, as in a signal handler, it waits
 * a second at most, beyond the holder's bounded wait for `fatrt trace`. */
void output_lock(void);
void output_unlock(void);

/* Call these with the output lock. The first starts a message with "fatrt trace (pid 12): ", and
 * the second writes it to standard error. */
struct page *message_begin(void);
void message_print(const struct page *text);

/* Prints one line with that prefix. It takes the lock itself. */
void message_warn(const char *format, ...) PRINTF_LIKE(1);

/* The rank that a launcher such as mpirun has set, or "". */
const char *process_rank(void);

#endif
