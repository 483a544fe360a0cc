/* Keeps a library's own writes from raising SIGPIPE or SIGXFSZ in the program that hosts it. */
#ifndef UTIL_WRITE_SIGNALS_H
#define UTIL_WRITE_SIGNALS_H

#include "util/span.h"

#include <signal.h>

struct write_signals {
    sigset_t mask, pending; /* the thread's, before the writes */
};

/* Between these two calls, a write by this thread to a pipe with no reader, or beyond the file size
 * limit, only fails with EPIPE or EFBIG. They keep errno, and may be called in a signal handler. */
void write_signals_block(struct write_signals *saved);
void write_signals_discard(const struct write_signals *saved);

/* Writes all the bytes in that way. False, with errno set, after a failure. */
bool write_without_signals(int file, struct span bytes);

#endif
