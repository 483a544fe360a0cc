/* Finds out from the signals' state whether this thread may be inside a signal handler. */
#include "util/process/signal_state.h"

#include <signal.h>
#include <stddef.h>

/* Python and others keep SA_NODEFER handlers for these in every run, to report a crash. */
static bool is_crash(int number) {
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGABRT;
}

/* A signal is blocked while its handler runs, unless that has SA_NODEFER. The flags remain when a
 * handler resets its signal to the default. */
bool may_be_in_signal_handler(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) != 0 ||
            (action.sa_handler == SIG_DFL && action.sa_flags == 0))
            continue;
        if (sigismember(&blocked, number) || ((action.sa_flags & SA_NODEFER) && !is_crash(number)))
            return true;
    }
    return false;
}
