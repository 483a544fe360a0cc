/* Runs a cleanup when the program's own code leaves ours without returning.
 *
 * A cleanup attribute would miss longjmp, and would make the runtime need libgcc_s. glibc's cleanup
 * buffers cover longjmp and cancellation, and a personality routine covers exceptions. */
#include "util/process/unwind_guard.h"

#include <pthread.h>
#include <unwind.h>

/* glibc exports these, and its headers no longer declare them. */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

struct guard {
    void (*clean_up)(void *);
    void *argument;
};

static void run_clean_up(void *guard) {
    ((const struct guard *)guard)->clean_up(((const struct guard *)guard)->argument);
}

/* The unwinder calls this as it passes call_body. Pushing a buffer is the way to find the newest.
 */
__attribute__((used)) static _Unwind_Reason_Code guard_personality(int version,
                                                                   _Unwind_Action actions) {
    (void)version;
    if (!(actions & _UA_CLEANUP_PHASE))
        return _URC_CONTINUE_UNWIND;
    struct _pthread_cleanup_buffer probe;
    _pthread_cleanup_push(&probe, NULL, NULL);
    _pthread_cleanup_pop(&probe, 0);
    struct _pthread_cleanup_buffer *buffer = probe.__prev;
    while (buffer && buffer->__routine != run_clean_up)
        buffer = buffer->__prev;
    if (buffer)
        _pthread_cleanup_pop(buffer, 1);
    return _URC_CONTINUE_UNWIND;
}

/* The directive comes last, so that the call is no tail call. 0x1b is a 32-bit relative address. */
__attribute__((noinline)) static void call_body(void (*body)(void *), void *argument) {
    body(argument);
    __asm__ volatile(".cfi_personality 0x1b, guard_personality");
}

/* glibc compares the buffer's address with the stack pointer, so it must be on the real stack. */
__attribute__((no_sanitize_address)) void run_guarded(void (*body)(void *),
                                                      void (*clean_up)(void *), void *argument) {
    struct guard guard = {clean_up, argument};
    struct _pthread_cleanup_buffer buffer;
    _pthread_cleanup_push(&buffer, run_clean_up, &guard);
    call_body(body, argument);
    _pthread_cleanup_pop(&buffer, 0);
}
