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

/* The calls to addresses without code that a walk has undone, and must redo. */
struct undone_calls {
    struct bad_call calls[MAX_BAD_CALLS];
    uintptr_t stacks[MAX_BAD_CALLS]; /* the stack pointer of each one's signal frame */
    size_t count;
};

struct walk {
    const void *first; /* null to begin at the nth signal */
    const void **frames;
    size_t nth, capacity, count, depth, signals;
    bool in_abort;
    struct undone_calls *undone; /* null if the walk does not catch faults */
};

static PER_THREAD sigjmp_buf *recovery_point;

/* The frame that the next signal has interrupted. */
static void add_bad_target(struct walk *walk, const struct bad_call *call) {
    if (walk->signals + 1 >= walk->nth && walk->count < walk->capacity)
        walk->frames[walk->count++] = (const void *)(call->target + 1);
}

/* The unwinder cannot leave an address that has no code, so it is shown the caller in its place. On
 * AArch64 it has read the saved address by now, so the walk ends here and starts again. */
static bool can_go_on(struct walk *walk, uintptr_t address, uintptr_t stack) {
    struct undone_calls *undone = walk->undone;
    struct bad_call call;
    for (size_t i = 0; i < undone->count; i++)
        if (undone->stacks[i] == stack) {
            add_bad_target(walk, &undone->calls[i]);
            return true;
        }
    if (!bad_call_find(address, stack, &call))
        return true;
    add_bad_target(walk, &call);
    walk->signals++;
    if (undone->count < MAX_BAD_CALLS && bad_call_undo(&call)) {
        undone->stacks[undone->count] = stack;
        undone->calls[undone->count++] = call;
    }
    return false;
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
    if (address && walk->undone && !can_go_on(walk, address, _Unwind_GetCFA(context)))
        return _URC_END_OF_STACK;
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

static void walk_through_signals(struct walk *walk) {
    struct undone_calls undone = {0};
    const struct walk start = *walk;
    size_t known = 0;
    do {
        known = undone.count;
        *walk = start;
        walk->undone = &undone;
        walk_catching_faults(walk);
    } while (undone.count > known);
    while (undone.count)
        bad_call_redo(&undone.calls[--undone.count]);
    walk->undone = NULL;
}

size_t stack_from_signal(size_t nth, const void **frames, size_t capacity) {
    struct walk walk = {.nth = nth, .frames = frames, .capacity = capacity};
    walk_through_signals(&walk);
    return walk.count;
}

/* Calls `function`. Its unwind table says that its own caller has those registers, so that the
 * unwinder goes on in the other thread's stack. */
void call_on_borrowed_stack(struct walk *walk, void (*function)(struct walk *), uintptr_t address,
                            uintptr_t stack, uintptr_t frame);

#if defined(__x86_64__)
#define BORROW_STACK                                                                               \
    "push %rbx\n push %r12\n push %r13\n mov %rcx, %rbx\n mov %rdx, %r12\n mov %r8, %r13\n"        \
    ".cfi_def_cfa %rbx, 0\n .cfi_register %rip, %r12\n .cfi_register %rbp, %r13\n"                 \
    "call *%rsi\n pop %r13\n pop %r12\n pop %rbx\n ret\n"
#elif defined(__aarch64__)
#define BORROW_STACK                                                                               \
    "stp x19, x20, [sp, -32]!\n stp x21, x30, [sp, 16]\n mov x19, x3\n mov x20, x2\n mov x21, "    \
    "x4\n"                                                                                         \
    ".cfi_def_cfa x19, 0\n .cfi_register x30, x20\n .cfi_register x29, x21\n"                      \
    "blr x1\n ldp x21, x30, [sp, 16]\n ldp x19, x20, [sp], 32\n ret\n"
#endif
__asm__(".pushsection .text\n .balign 16\n .hidden call_on_borrowed_stack\n .globl "
        "call_on_borrowed_stack\n"
        ".type call_on_borrowed_stack, %function\n call_on_borrowed_stack:\n "
        ".cfi_startproc\n" BORROW_STACK
        ".cfi_endproc\n .size call_on_borrowed_stack, . - call_on_borrowed_stack\n .popsection");

size_t stack_of_other_thread(struct registers registers, const void *first, const void **frames,
                             size_t capacity) {
    struct walk walk = {.first = first ? first : (const void *)registers.address,
                        .frames = frames,
                        .capacity = capacity};
    call_on_borrowed_stack(&walk, walk_catching_faults, registers.address, registers.stack,
                           registers.frame);
    frames[0] = walk.first;
    return walk.count ? walk.count : 1;
}

size_t stack_signal_frames(void) {
    struct walk walk = {0};
    walk_through_signals(&walk);
    return walk.signals;
}

bool stack_is_inside_abort(void) {
    struct walk walk = {0};
    walk_through_signals(&walk);
    return walk.in_abort;
}
