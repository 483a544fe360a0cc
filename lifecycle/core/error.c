/* Records each thread's latest error, and has the public calls that read it. */
#include "lifecycle/core/error.h"

#include "lifecycle/core/thread.h"
#include "util/process/log.h"
#include "util/span.h"

static struct text *new_message(int code) {
    struct thread *thread = thread_self();
    if (!thread)
        return NULL;
    thread->vendor_code = code;
    text_clear(&thread->message);
    return &thread->message;
}

fatrt_status error_not_ready(const char *subject, int code) {
    struct text *stored = new_message(code);
    if (stored)
        text_add(stored, "%s: the work is still running.", subject);
    return FATRT_ERROR_NOT_READY;
}

void error_record(int code, const char *subject, const char *format, ...) {
    struct text message;
    text_clear(&message);
    text_add(&message, "%s: ", subject);
    va_list args;
    va_start(args, format);
    text_add_va(&message, format, args);
    va_end(args);
    /* First, since a log callback may make a failing call of its own. */
    log_print(FATRT_LOG_ERROR, "%s", message.chars);
    struct text *stored = new_message(code);
    if (stored)
        text_add(stored, "%s", message.chars);
}

const char *fatrt_error_message(void) {
    const struct thread *thread = thread_self();
    return thread ? thread->message.chars
                  : "fatrt cannot keep state for this thread: memory or thread keys ran out.";
}

int fatrt_error_vendor_code(void) {
    const struct thread *thread = thread_if_known();
    return thread ? thread->vendor_code : 0;
}

int fatrt_version(void) {
    return FATRT_VERSION;
}

const char *fatrt_status_name(fatrt_status status) {
#define NAME(status) [status] = #status
    static const char *const names[] = {
        NAME(FATRT_OK),
        NAME(FATRT_ERROR_INVALID_ARGUMENT),
        NAME(FATRT_ERROR_INVALID_HANDLE),
        NAME(FATRT_ERROR_OUT_OF_MEMORY),
        NAME(FATRT_ERROR_IO),
        NAME(FATRT_ERROR_UNSUPPORTED),
        NAME(FATRT_ERROR_NO_DEVICE),
        NAME(FATRT_ERROR_DRIVER),
        NAME(FATRT_ERROR_INVALID_IMAGE),
        NAME(FATRT_ERROR_NO_IMAGE),
        NAME(FATRT_ERROR_JIT),
        NAME(FATRT_ERROR_NOT_FOUND),
        NAME(FATRT_ERROR_NOT_READY),
        NAME(FATRT_ERROR_FORKED),
        NAME(FATRT_ERROR_FAULT),
        NAME(FATRT_ERROR_SHUT_DOWN),
        NAME(FATRT_ERROR_CONTEXT_LOST),
        NAME(FATRT_ERROR_TIMEOUT),
        NAME(FATRT_ERROR_BUSY),
        NAME(FATRT_ERROR_CONSTRUCTOR),
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown";
}
