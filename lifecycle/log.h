/* The log, which is silent until FATRT_LOG or a callback asks for it. */
#ifndef LIFECYCLE_LOG_H
#define LIFECYCLE_LOG_H

#include "fatbin/text.h"

#include <fatrt/base.h>

/* Call without the lock. */
void log_say(fatrt_log_level level, const char *format, ...) PRINTF_LIKE(2);

void log_set_up(void);

#endif
