/* Sees the signals that end a process. */
#include "tools/trace/intercept/signals.h"

#include "tools/trace/intercept/libc.h"
#include "tools/trace/rules/rules.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/stack.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SPARE_STACK_SIZE = 256 << 10
};

static const struct fatal_signal fatal_signals[] = {
    {"SIGSEGV", SIGSEGV, true},  {"SIGBUS", SIGBUS, true},    {"SIGILL", SIGILL, true},
    {"SIGFPE", SIGFPE, true},    {"SIGABRT", SIGABRT, true},  {"SIGTRAP", SIGTRAP, true},
    {"SIGSYS", SIGSYS, true},    {"SIGHUP", SIGHUP, false},   {"SIGINT", SIGINT, false},
    {"SIGQUIT", SIGQUIT, false}, {"SIGTERM", SIGTERM, false}, {"SIGPIPE", SIGPIPE, false},
    {"SIGALRM", SIGALRM, false}, {"SIGXCPU", SIGXCPU, false}, {"SIGXFSZ", SIGXFSZ, false}};

static struct sigaction program_actions[NSIG];
static atomic_bool wrapped;
/* The crash that this thread last gave to a handler of the program's, which may have left by
 * longjmp. */
static PER_THREAD struct crash handed_over;

static const struct fatal_signal *fatal_signal(int number) {
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (fatal_signals[i].number == number)
            return &fatal_signals[i];
    return NULL;
}

/* The same signal comes again, with its details, once the handler has returned. */
static void die_of(int number, siginfo_t *info) {
    libc_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0)
        raise(number);
}

static void on_signal(int number, siginfo_t *info, void *context) {
    stack_abandon_walk();
    int saved_errno = errno;
    struct sigaction theirs = program_actions[number];
    struct crash crash = {fatal_signal(number), info->si_code > 0, info->si_addr};
    if (theirs.sa_handler == SIG_DFL) {
        bool again = handed_over.signal && stack_signal_frames() > 1;
        rules_crashed(again ? &handed_over : &crash, again ? 2 : 1);
        die_of(number, info);
        return;
    }
    if (theirs.sa_handler == SIG_IGN) /* another thread has just changed it */
        return;
    if ((unsigned)theirs.sa_flags & SA_RESETHAND)
        signals_change(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    handed_over = crash;
    errno = saved_errno;
    if (theirs.sa_flags & SA_SIGINFO)
        theirs.sa_sigaction(number, info, context);
    else
        theirs.sa_handler(number);
    handed_over.signal = NULL;
    /* abort() goes on to restore the default behind our back. */
    if (number == SIGABRT && info->si_code == SI_TKILL && stack_is_inside_abort())
        rules_crashed(&crash, 1);
}

void signals_note_exit(void) {
    if (handed_over.signal && stack_signal_frames() > 0)
        rules_crashed(&handed_over, 1);
}

/* A program that handles a request to end, or ignores a signal, does not need us there. */
static int install(int number, const struct sigaction *theirs) {
    struct sigaction ours = *theirs;
    if (theirs->sa_handler == SIG_DFL) {
        sigemptyset(&ours.sa_mask);
        ours.sa_flags = SA_ONSTACK;
    } else if (theirs->sa_handler == SIG_IGN || !fatal_signal(number)->is_crash) {
        return libc_sigaction(number, theirs, NULL);
    }
    ours.sa_sigaction = on_signal;
    ours.sa_flags = (int)(((unsigned)ours.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
    return libc_sigaction(number, &ours, NULL);
}

int signals_change(int number, const struct sigaction *action, struct sigaction *old) {
    struct sigaction before;
    if (libc_sigaction(number, NULL, &before) != 0)
        return -1;
    if (before.sa_sigaction == on_signal)
        before = program_actions[number];
    int result = 0;
    if (action && !session_is_ours()) { /* a child of vfork shares our memory, but no handlers */
        result = libc_sigaction(number, action, NULL);
    } else if (action && action->sa_sigaction != on_signal) {
        program_actions[number] = *action;
        result = install(number, action);
    }
    if (old)
        *old = before;
    return result;
}

bool signals_are_wrapped(int number) {
    return wrapped && fatal_signal(number);
}

/* So that a stack overflow in this thread is seen. */
static void add_spare_stack(void) {
    stack_t stack;
    if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE))
        return;
    stack = (stack_t){.ss_sp = mmap(NULL, SPARE_STACK_SIZE, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0),
                      .ss_size = SPARE_STACK_SIZE};
    if (stack.ss_sp != MAP_FAILED)
        sigaltstack(&stack, NULL);
}

void signals_wrap(void) {
    wrapped = true;
    add_spare_stack();
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        struct sigaction theirs;
        if (signals_change(fatal_signals[i].number, NULL, &theirs) == 0)
            signals_change(fatal_signals[i].number, &theirs, NULL);
    }
}
