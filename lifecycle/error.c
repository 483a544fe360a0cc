/* Failing a call, and checking what callers pass. */
#include "lifecycle/error.h"

#include "fatbin/span.h"
#include "lifecycle/log.h"
#include "lifecycle/thread.h"

enum {
    LARGEST_STRUCT = 4096
};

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
    log_say(FATRT_LOG_ERROR, "%s", message.chars);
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

static fatrt_status check_size(const char *subject, size_t size) {
    if (size >= sizeof size && size <= LARGEST_STRUCT)
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                "`struct_size` is %zu.\nSet it to the struct's sizeof, or use FATRT_STRUCT.", size);
}

fatrt_status sized_read(const char *subject, const void *theirs, void *ours, size_t our_size) {
    memset(ours, 0, our_size);
    if (!theirs)
        return FATRT_OK;
    struct span given = {theirs, *(const size_t *)theirs};
    TRY(check_size(subject, given.size));
    if (!span_is_zero(span_from(given, our_size)))
        return fail(FATRT_ERROR_UNSUPPORTED, subject,
                    "the struct sets a field that this fatrt does not have.\nUse a later release.");
    memcpy(ours, theirs, given.size < our_size ? given.size : our_size);
    return FATRT_OK;
}

fatrt_status sized_clear(const char *subject, void *theirs) {
    if (!theirs)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, subject, "the output struct is null.");
    size_t *size = theirs;
    TRY(check_size(subject, *size));
    memset(size + 1, 0, *size - sizeof *size);
    return FATRT_OK;
}

void sized_write(void *theirs, const void *ours, size_t our_size) {
    size_t *size = theirs;
    memcpy(size + 1, (const size_t *)ours + 1,
           (*size < our_size ? *size : our_size) - sizeof *size);
}
