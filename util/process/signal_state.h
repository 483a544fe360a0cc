/* Finds out from the signals' state whether this thread may be inside a signal handler. */
#ifndef UTIL_PROCESS_SIGNAL_STATE_H
#define UTIL_PROCESS_SIGNAL_STATE_H

#include <stdbool.h>

/* Async-signal-safe. It can answer true outside a handler, so act on it only by doing less. */
bool may_be_in_signal_handler(void);

#endif
