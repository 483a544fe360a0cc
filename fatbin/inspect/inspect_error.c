/* Records the inspect library's error message for each thread. */
#include "fatbin/inspect/inspect_error.h"

static _Thread_local struct text message;

void fatrt_inspect_set_error(const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_clear(&message);
    text_add_va(&message, format, args);
    va_end(args);
}

const char *fatrt_inspect_error(void) {
    return message.chars;
}
