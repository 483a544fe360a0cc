/* Demangles a C++ name in bounded time and memory. A name may refer to its own parts, so 200 bytes
 * can stand for gigabytes. */
#include "tools/demangle/demangle.h"

#include "util/process/deadline.h"
#include "util/text.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The demangler prints nothing while it searches a pack expansion, which can take exponential time,
 * so a limit on its output is not enough. */
#define MAX_CPU_TIME (50 * MILLISECOND)
/* Few programs use this signal, and by default it is ignored. */
#define TIMER_SIGNAL SIGURG

/* In libsupc++. It refuses a name of more than 1,024 bytes. */
demangler_fn __gcclibcxx_demangle_callback;

struct attempt {
    demangler_fn *demangler;
    char *out;
    size_t room;
    sigjmp_buf escape;
};

static PER_THREAD struct attempt *volatile running;

/* Our handler is installed only while some thread demangles, since a preload is in a program that
 * may have its own. */
static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t handler_users;
static struct sigaction program_action;

static void on_timer(int number, siginfo_t *info, void *context) {
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &handler_users) {
        if (running)
            siglongjmp(running->escape, 1);
    } else if (program_action.sa_handler != SIG_DFL && program_action.sa_handler != SIG_IGN) {
        if (program_action.sa_flags & SA_SIGINFO)
            program_action.sa_sigaction(number, info, context);
        else
            program_action.sa_handler(number);
    }
}

static void use_handler(bool is_used) {
    struct sigaction ours = {.sa_sigaction = on_timer,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    pthread_mutex_lock(&handler_lock);
    if (is_used && handler_users++ == 0)
        sigaction(TIMER_SIGNAL, &ours, &program_action);
    if (!is_used && --handler_users == 0)
        sigaction(TIMER_SIGNAL, &program_action, NULL);
    pthread_mutex_unlock(&handler_lock);
}

static void put(const char *chars, size_t length, void *user) {
    struct attempt *attempt = user;
    size_t count = length < attempt->room ? length : attempt->room;
    attempt->out = mempcpy(attempt->out, chars, count);
    attempt->room -= count;
    *attempt->out = '\0';
    if (count < length)
        siglongjmp(attempt->escape, 1);
}

static enum demangled run(const char *mangled, struct attempt *attempt, timer_t timer) {
    if (sigsetjmp(attempt->escape, 0)) {
        running = NULL;
        return attempt->room ? DEMANGLED_NOT : DEMANGLED_START;
    }
    running = attempt;
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = MAX_CPU_TIME}, NULL);
    int status = attempt->demangler(mangled, put, attempt);
    running = NULL;
    return status == 0 ? DEMANGLED_WHOLE : DEMANGLED_NOT;
}

enum demangled demangle(const char *mangled, char *out, size_t size) {
    return demangle_with(__gcclibcxx_demangle_callback, mangled, out, size);
}

enum demangled demangle_with(demangler_fn *demangler, const char *mangled, char *out, size_t size) {
    struct attempt attempt = {.demangler = demangler, .out = out, .room = size - 1};
    timer_t timer = NULL;
    sigset_t signals;
    sigset_t mask;
    out[0] = '\0';
    if (!after_prefix(mangled, "_Z"))
        return DEMANGLED_NOT;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_ptr = &handler_users,
                             ._sigev_un._tid = (pid_t)syscall(SYS_gettid)};
    if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) != 0)
        return DEMANGLED_NOT;
    sigemptyset(&signals);
    sigaddset(&signals, TIMER_SIGNAL);
    use_handler(true);
    pthread_sigmask(SIG_UNBLOCK, &signals, &mask);
    enum demangled result = run(mangled, &attempt, timer);
    timer_delete(timer);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    use_handler(false);
    return result;
}
