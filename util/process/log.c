/* The log, which is silent unless FATRT_LOG is set or a callback is added. */
#include "util/process/log.h"

#include "util/process/environment.h"
#include "util/write_signals.h"

#include <stdio.h>
#include <unistd.h>

static const char *const level_names[] = {"off", "error", "warn", "info", "debug"};
static fatrt_log_level printed_level;
static bool is_turned_off;
static const struct log_sink *sink;

/* Avoids stdio, since the program may have closed stderr's FILE before our exit handler runs. */
static void print(fatrt_log_level level, const char *message) {
    char line[TEXT_CAPACITY + 32];
    int length = snprintf(line, sizeof line, "fatrt %s: %s\n", level_names[level], message);
    write_without_signals(STDERR_FILENO, (struct span){(const uint8_t *)line, (size_t)length});
}

void log_set_up(const struct log_sink *extra) {
    sink = extra;
    struct span value = environment_value("FATRT_LOG");
    int index = environment_match(value, level_names, COUNT_OF(level_names));
    is_turned_off = index == 0;
    if (index != ENVIRONMENT_INVALID) {
        printed_level = index == ENVIRONMENT_UNSET ? 0 : (fatrt_log_level)index;
        return;
    }
    printed_level = FATRT_LOG_WARN;
    print(FATRT_LOG_WARN, "FATRT_LOG takes off, error, warn, info or debug; using warn");
}

static void log_message(fatrt_log_level level, bool is_printed, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

static void log_message(fatrt_log_level level, bool is_printed, const char *format, va_list args) {
    bool for_sink = sink && sink->wants(level);
    if (!is_printed && !for_sink)
        return;
    struct text message;
    text_clear(&message);
    text_add_va(&message, format, args);
    if (is_printed)
        print(level, message.chars);
    if (for_sink)
        sink->write(level, message.chars);
}

void log_print(fatrt_log_level level, const char *format, ...) {
    va_list args;
    va_start(args, format);
    log_message(level, level <= printed_level, format, args);
    va_end(args);
}

void log_print_always(const char *format, ...) {
    va_list args;
    va_start(args, format);
    log_message(FATRT_LOG_ERROR, !is_turned_off, format, args);
    va_end(args);
}
