/* The log, which is silent unless FATRT_LOG is set or a callback is added. */
#ifndef UTIL_PROCESS_LOG_H
#define UTIL_PROCESS_LOG_H

#include "util/text.h"

#include <fatrt/base.h>

#include <stdbool.h>

/* A second receiver of messages, beside standard error. */
struct log_sink {
    bool (*wants)(fatrt_log_level level);
    void (*write)(fatrt_log_level level, const char *message);
};

/* Reads FATRT_LOG. `extra` may be null. Call it once, before any other thread logs. */
void log_set_up(const struct log_sink *extra);

/* Call without the state lock. */
void log_print(fatrt_log_level level, const char *format, ...) PRINTF_LIKE(2);

/* Logs an error, which is printed unless FATRT_LOG is "off". */
void log_print_always(const char *format, ...) PRINTF_LIKE(1);

#endif
