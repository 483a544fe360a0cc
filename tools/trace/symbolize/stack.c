/* Walks the calling thread's stack, with the compiler's unwinder: backtrace() loads a library. */
#include "tools/trace/symbolize/stack.h"

#include "tools/trace/intercept/traced_call.h"

#include <signal.h>
#include <stdlib.h>
#include <unwind.h>

enum {
    DEEPEST = 4096
};

struct walk {
    const void *first; /* null to begin at the nth signal */
    const void **frames;
    size_t nth, room, count, depth, signals;
    bool in_abort;
};

static PER_THREAD sigjmp_buf *way_out;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *state) {
    struct walk *walk = state;
    int interrupted = 0;
    uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    walk->signals += interrupted != 0;
    walk->in_abort |= _Unwind_GetRegionStart(context) == (uintptr_t)abort;
    bool begun =
        walk->first ? walk->count || address == (uintptr_t)walk->first : walk->signals >= walk->nth;
    if (begun && address && walk->count < walk->room) /* each is read as the byte before it */
        walk->frames[walk->count++] = (const void *)(address + (interrupted != 0));
    bool full = walk->first && walk->count == walk->room;
    return full || ++walk->depth == DEEPEST ? _URC_END_OF_STACK : _URC_NO_REASON;
}

size_t stack_from(const void *first, const void **frames, size_t room) {
    struct walk walk = {.first = first, .frames = frames, .room = room};
    _Unwind_Backtrace(add_frame, &walk);
    frames[0] = first;
    return walk.count ? walk.count : 1;
}

void stack_abandon_walk(void) {
    if (way_out)
        siglongjmp(*way_out, 1);
}

/* The unwinder faults on code that is no longer mapped, which is a common reason to crash. */
static void walk_warily(struct walk *walk) {
    sigjmp_buf landing;
    sigset_t faults;
    sigset_t before;
    sigfillset(&faults);
    sigdelset(&faults, SIGSEGV);
    sigdelset(&faults, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &faults, &before);
    if (sigsetjmp(landing, 0) == 0) {
        way_out = &landing;
        _Unwind_Backtrace(add_frame, walk);
    }
    way_out = NULL;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

size_t stack_from_signal(size_t nth, const void **frames, size_t room) {
    struct walk walk = {.nth = nth, .frames = frames, .room = room};
    walk_warily(&walk);
    return walk.count;
}

size_t stack_signal_frames(void) {
    struct walk walk = {0};
    walk_warily(&walk);
    return walk.signals;
}

bool stack_is_inside_abort(void) {
    struct walk walk = {0};
    walk_warily(&walk);
    return walk.in_abort;
}
