/* The functions of libc that the preload wraps, as they would be without it. */
#ifndef TOOLS_TRACE_INTERCEPT_LIBC_H
#define TOOLS_TRACE_INTERCEPT_LIBC_H

#include "tools/preload/loaded_objects.h"

#include <signal.h>

/* clang-format off */
#define LIBC_WRAPPED(X)                                                                            \
    X(sigaction) X(signal) X(__sysv_signal) X(exit) X(_exit) X(__libc_start_main)       \
    X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system)    \
    X(popen) X(setenv) X(unsetenv) X(putenv)
/* clang-format on */

enum wrapped {
#define ENUMERATE(name) NEXT_##name,
    LIBC_WRAPPED(ENUMERATE) WRAPPED_COUNT
};
#undef ENUMERATE

any_function *libc_next(enum wrapped which);
#define LIBC_NEXT(name) ((__typeof__(&name))libc_next(NEXT_##name))

int libc_sigaction(int number, const struct sigaction *action, struct sigaction *old);

#endif
