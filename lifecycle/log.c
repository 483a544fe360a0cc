/* The log, which is silent until FATRT_LOG or a callback asks for it. */
#include "lifecycle/log.h"

#include "lifecycle/callback.h"
#include "lifecycle/environment.h"

#include <stdio.h>
#include <unistd.h>

static const char *const level_names[] = {"off", "error", "warn", "info", "debug"};
static fatrt_log_level printed_level;

/* Not through stderr's FILE: the program may have closed it by the time of our exit handler. */
static void print(fatrt_log_level level, const char *message) {
    char line[TEXT_CAPACITY + 32];
    int length = snprintf(line, sizeof line, "fatrt %s: %s\n", level_names[level], message);
    ssize_t written = write(STDERR_FILENO, line, (size_t)length);
    (void)written; /* there is nowhere to report a failure */
}

void log_set_up(void) {
    struct span value = environment_value("FATRT_LOG");
    int index = environment_match(value, level_names, COUNT_OF(level_names));
    if (index != ENVIRONMENT_INVALID) {
        printed_level = index == ENVIRONMENT_UNSET ? 0 : (fatrt_log_level)index;
        return;
    }
    printed_level = FATRT_LOG_WARN;
    print(FATRT_LOG_WARN, "FATRT_LOG takes off, error, warn, info or debug; using warn");
}

void log_say(fatrt_log_level level, const char *format, ...) {
    bool for_callbacks = callbacks_want_log(level);
    if (level > printed_level && !for_callbacks)
        return;
    struct text message;
    text_clear(&message);
    va_list args;
    va_start(args, format);
    text_add_va(&message, format, args);
    va_end(args);
    if (level <= printed_level)
        print(level, message.chars);
    if (for_callbacks)
        callbacks_log(level, message.chars);
}
