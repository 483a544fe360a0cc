/* Walks the calling thread's stack with the compiler's unwinder, since backtrace() would load a
 * library. */
#include "tools/trace/symbolize/stack.h"

#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/symbolize/bad_call.h"

#include <signal.h>
#include <stdlib.h>
#include <unwind.h>

enum {
    MAX_DEPTH = 4096,
    MAX_BAD_CALLS = 2
};

struct walk {
    const void *first; /* null to begin at the nth signal */
    const void **frames;
    size_t nth, capacity, count, depth, signals;
    bool in_abort;
    bool is_lost; /* a signal came at an address with no code, and no caller is known */
    struct bad_call *bad_calls; /* null unless the walk may undo them */
    size_t bad_call_count;
};

static PER_THREAD sigjmp_buf *recovery_point;

/* The unwinder cannot leave an address that has no code, so it is shown the caller in its place.
 * The caller's frame then counts as the one that the signal interrupted. */
static void pass_bad_call(struct walk *walk, uintptr_t address, uintptr_t stack) {
    struct bad_call *call = &walk->bad_calls[walk->bad_call_count];
    if (!bad_call_find(address, stack, call))
        return;
    if (walk->signals + 1 >= walk->nth && walk->count < walk->capacity)
        walk->frames[walk->count++] = (const void *)(call->target + 1);
    if (bad_call_undo(call))
        walk->bad_call_count++;
    else
        walk->is_lost = true;
}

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
    if (address && walk->bad_calls && walk->bad_call_count < MAX_BAD_CALLS)
        pass_bad_call(walk, address, _Unwind_GetCFA(context));
    bool full = walk->first && walk->count == walk->capacity;
    walk->signals += walk->is_lost;
    return full || walk->is_lost || ++walk->depth == MAX_DEPTH ? _URC_END_OF_STACK : _URC_NO_REASON;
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
    struct bad_call bad_calls[MAX_BAD_CALLS];
    walk->bad_calls = bad_calls;
    sigfillset(&faults);
    sigdelset(&faults, SIGSEGV);
    sigdelset(&faults, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &faults, &before);
    if (sigsetjmp(recovery, 0) == 0) {
        recovery_point = &recovery;
        _Unwind_Backtrace(add_frame, walk);
    }
    recovery_point = NULL;
    while (walk->bad_call_count)
        bad_call_redo(&bad_calls[--walk->bad_call_count]);
    walk->bad_calls = NULL;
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
