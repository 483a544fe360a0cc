/* The SIGABRT handler that prints failed assertions.
 *
 * The program may install a handler of its own after ours, and may later chain to the one that it
 * replaced, or restore that. So each installation of ours is a different function, which remembers
 * the action that it replaced. */
#include "lifecycle/fault/abort_handler.h"

#include "util/process/lock.h"
#include "util/span.h"

#include <fatrt/fault.h>

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define EACH_HANDLER(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)

static void on_abort(size_t index);

#define DEFINE_HANDLER(index)                                                                      \
    static void handler_##index(int signal_number) {                                               \
        (void)signal_number;                                                                       \
        on_abort(index);                                                                           \
    }
EACH_HANDLER(DEFINE_HANDLER)

#define NAME_HANDLER(index) handler_##index,
static const sighandler_t handlers[] = {EACH_HANDLER(NAME_HANDLER)};

/* These two change under the state lock. */
static struct sigaction replaced[COUNT_OF(handlers)];
static size_t used_count;
static atomic_bool installed, turned_off, printed;

/* The signal is blocked here, so the raised signal reaches the replaced action when this
 * returns. */
static void on_abort(size_t index) {
    if (!printed && fatrt_fault_print(STDERR_FILENO) != FATRT_OK)
        printed = true;
    sigaction(SIGABRT, &replaced[index], NULL);
    raise(SIGABRT);
}

/* The handlers of every copy of fatrt have this mask, by which the copies avoid replacing each
 * other's at each launch. */
static bool has_our_mask(const struct sigaction *action) {
    return sigismember(&action->sa_mask, SIGRTMAX) && !sigismember(&action->sa_mask, SIGRTMIN);
}

/* The index of the handler, or `used_count` if it is not this copy's. */
static size_t index_of(const struct sigaction *action) {
    size_t index = 0;
    while (index < used_count && handlers[index] != action->sa_handler)
        index++;
    return index;
}

/* Call these two with the state lock. */
static void install(void) {
    struct sigaction current;
    sigaction(SIGABRT, NULL, &current);
    if (index_of(&current) < used_count)
        return;
    size_t index = 0;
    while (index < used_count && (replaced[index].sa_handler != current.sa_handler ||
                                  replaced[index].sa_flags != current.sa_flags))
        index++;
    if (index == COUNT_OF(handlers))
        return;
    if (index == used_count)
        replaced[used_count++] = current;
    struct sigaction ours = {.sa_handler = handlers[index], .sa_flags = SA_ONSTACK};
    sigaddset(&ours.sa_mask, SIGRTMAX);
    installed = sigaction(SIGABRT, &ours, NULL) == 0;
}

static void uninstall(void) {
    struct sigaction current;
    sigaction(SIGABRT, NULL, &current);
    if (index_of(&current) < used_count)
        sigaction(SIGABRT, &replaced[index_of(&current)], NULL);
}

void abort_handler_ensure(void) {
    struct sigaction current;
    if (turned_off ||
        (installed && sigaction(SIGABRT, NULL, &current) == 0 && has_our_mask(&current)))
        return;
    state_lock();
    if (!turned_off)
        install();
    state_unlock();
}

fatrt_status fatrt_fault_print_on_abort(int enable) {
    state_lock();
    turned_off = !enable;
    if (enable)
        install();
    else
        uninstall();
    state_unlock();
    return FATRT_OK;
}
