/* Wraps the functions of libc that start and end a program, or set a signal handler or a variable.
 * They are in every process that has the preload, so until a GPU library is called they only pass
 * the call on.
 */
#include "tools/trace/intercept/libc.h"

#include "tools/preload/next_symbol.h"
#include "tools/trace/intercept/signals.h"
#include "tools/trace/rules/failures/failures.h"
#include "tools/trace/state/session.h"

#include <stdlib.h>
#include <unistd.h>

typedef void exit_fn(int status);
typedef int main_fn(int argc, char **argv, char **environment);

EXPORTED int __libc_start_main(main_fn *main, int argc, char **argv, void (*init)(void),
                               void (*fini)(void), void (*loader_fini)(void), void *stack_end);

any_function *libc_next(enum wrapped which) {
#define STRING(name) #name,
    static const char *const names[] = {LIBC_WRAPPED(STRING)};
    static any_function *_Atomic found[WRAPPED_COUNT];
    return next_libc_function(names[which], &found[which]);
}

/* Now, since some are called in signal handlers and after fork. */
__attribute__((constructor)) static void find_next_functions(void) {
    for (enum wrapped which = 0; which < WRAPPED_COUNT; which++)
        libc_next(which);
}

int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return LIBC_NEXT(sigaction)(number, action, old);
}

EXPORTED int sigaction(int sig, const struct sigaction *act, struct sigaction *oact) {
    return signals_are_wrapped(sig) ? signals_change(sig, act, oact)
                                    : libc_sigaction(sig, act, oact);
}

static sighandler_t change_handler(int number, sighandler_t handler, int flags) {
    struct sigaction old;
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    return signals_change(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORTED sighandler_t signal(int sig, sighandler_t handler) {
    return signals_are_wrapped(sig) ? change_handler(sig, handler, SA_RESTART)
                                    : LIBC_NEXT(signal)(sig, handler);
}

/* What signal() is under -std=c11. */
EXPORTED sighandler_t __sysv_signal(int sig, sighandler_t handler) {
    return signals_are_wrapped(sig) ? change_handler(sig, handler, (int)(SA_RESETHAND | SA_NODEFER))
                                    : LIBC_NEXT(__sysv_signal)(sig, handler);
}

EXPORTED int setenv(const char *name, const char *value, int replace) {
    if (session_started && name && (replace || !getenv(name)))
        rules_note_variable(span_of_string(name), value, __builtin_return_address(0));
    return LIBC_NEXT(setenv)(name, value, replace);
}

EXPORTED int unsetenv(const char *name) {
    if (session_started)
        rules_note_variable(span_of_string(name), NULL, __builtin_return_address(0));
    return LIBC_NEXT(unsetenv)(name);
}

EXPORTED int putenv(char *string) {
    struct span rest = span_of_string(string);
    const char *sign = strchr(string, '=');
    if (session_started)
        rules_note_variable(span_cut(&rest, '='), sign ? sign + 1 : NULL,
                            __builtin_return_address(0));
    return LIBC_NEXT(putenv)(string);
}

EXPORTED void exit(int status) {
    signals_note_exit();
    session_note_exit();
    ((exit_fn *)libc_next(NEXT_exit))(status);
    __builtin_unreachable();
}

EXPORTED void _exit(int status) {
    signals_note_exit();
    session_end(status, true);
    ((exit_fn *)libc_next(NEXT__exit))(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) {
    _exit(status);
}

static main_fn *program_main;

static int run_main(int argc, char **argv, char **environment) {
    session_phase = PHASE_RUNNING;
    int status = program_main(argc, argv, environment);
    session_note_exit();
    return status;
}

int __libc_start_main(main_fn *main, int argc, char **argv, void (*init)(void), void (*fini)(void),
                      void (*loader_fini)(void), void *stack_end) {
    program_main = main;
    return LIBC_NEXT(__libc_start_main)(run_main, argc, argv, init, fini, loader_fini, stack_end);
}
