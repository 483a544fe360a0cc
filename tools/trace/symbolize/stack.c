/* Walks the calling thread's stack with the compiler's unwinder, since backtrace() would load a
 * library. */
#include "tools/trace/symbolize/stack.h"

#include "tools/trace/intercept/traced_call.h"

#include <signal.h>
#include <stdlib.h>
#include <unwind.h>

enum {
    MAX_DEPTH = 4096
};

struct walk {
    const void *first; /* null to begin at the nth signal */
    const void **frames;
    size_t nth, capacity, count, depth, signals;
    bool in_abort;
};

static PER_THREAD sigjmp_buf *recovery_point;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *state) {
    struct walk *walk = state;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    walk->signals += interrupted != 0;
    walk->in_abort |= _Unwind_GetRegionStart(context) == (uintptr_t)abort;
    bool begun =
        walk->first ? walk->count || address == (uintptr_t)walk->first : walk->signals >= walk->nth;
    if (begun && address &&
        walk->count < walk->capacity) /* symbolize subtracts 1 from each address */
        walk->frames[walk->count++] = (const void *)(address + (interrupted != 0));
    bool full = walk->first && walk->count == walk->capacity;
    return full || ++walk->depth == MAX_DEPTH ? _URC_END_OF_STACK : _URC_NO_REASON;
}

size_t stack_from(const void *first, const void **frames, size_t capacity) {
    struct walk walk = {.first = first, .frames = frames, .capacity = capacity};
    _Unwind_Backtrace(add_frame, &walk);
    frames[0] = first;
    return walk.count ? walk.count : 1;
}

void stack_abandon_walk(void) {
    if (recovery_point)
        siglongjmp(*recovery_point, 1);
}

/* The unwinder faults on code that is no longer mapped, which is a common reason to crash. */
static void walk_catching_faults(struct walk *walk) {
    sigjmp_buf recovery;
    sigset_t faults;
    sigset_t before;
    sigfillset(&faults);
    sigdelset(&faults, SIGSEGV);
    sigdelset(&faults, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &faults, &before);
    if (sigsetjmp(recovery, 0) == 0) {
        recovery_point = &recovery;
        _Unwind_Backtrace(add_frame, walk);
    }
    recovery_point = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

size_t stack_from_signal(size_t nth, const void **frames, size_t capacity) {
    struct walk walk = {.nth = nth, .frames = frames, .capacity = capacity};
    walk_catching_faults(&walk);
    return walk.count;
}

size_t stack_signal_frames(void) {
    struct walk walk = {0};
    walk_catching_faults(&walk);
    return walk.signals;
}

bool stack_is_inside_abort(void) {
    struct walk walk = {0};
    walk_catching_faults(&walk);
    return walk.in_abort;
}
