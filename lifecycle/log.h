/* The log, which is silent until FATRT_LOG or a callback asks for it. */
#ifndef LIFECYCLE_LOG_H
#define LIFECYCLE_LOG_H

#include "fatbin/text.h"

#include <fatrt/base.h>

/* Call without the lock. */
void log_say(fatrt_log_level level, const char *format, ...) PRINTF_LIKE(2);

/* The same at the level of errors, but it is printed unless FATRT_LOG is "off". */
void log_unasked(const char *format, ...) PRINTF_LIKE(1);

void log_set_up(void);

#endif
