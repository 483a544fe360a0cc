/* Handles the SIGBUS that comes from reading a mapped file which has been cut short. */
#include "fatbin/inspect/bus_guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* The handler takes this only for a fault, and no code that holds it reads a mapping. */
static pthread_mutex_t guards_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list guards = LIST_EMPTY(guards);
static bool is_installed;
static struct sigaction program_action;

static void lock_guards(void) {
    pthread_mutex_lock(&guards_lock);
}

static void unlock_guards(void) {
    pthread_mutex_unlock(&guards_lock);
}

__attribute__((constructor)) static void hold_lock_over_fork(void) {
    pthread_atfork(lock_guards, unlock_guards, unlock_guards);
}

/* All the pages after a lost one are lost too. */
static bool replace_with_zeros(uintptr_t address) {
    uintptr_t page = address - address % (uintptr_t)getpagesize();
    bool is_replaced = false;
    lock_guards();
    LIST_EACH (struct bus_guard, guard, &guards) {
        uintptr_t offset = page - (uintptr_t)guard->mapping.data;
        if (offset >= guard->mapping.size)
            continue;
        guard->has_faulted = true;
        is_replaced = mmap((void *)page, guard->mapping.size - offset, PROT_READ,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    }
    unlock_guards();
    return is_replaced;
}

static void pass_on(int number, siginfo_t *info, void *context) {
    bool is_fault = info->si_code > 0; /* which cannot be ignored */
    if (program_action.sa_handler == SIG_IGN && !is_fault)
        return;
    if (program_action.sa_handler == SIG_DFL || program_action.sa_handler == SIG_IGN) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }
    if ((unsigned)program_action.sa_flags & SA_RESETHAND)
        signal(number, SIG_DFL);
    if (program_action.sa_flags & SA_SIGINFO)
        program_action.sa_sigaction(number, info, context);
    else
        program_action.sa_handler(number);
}

static void on_bus_error(int number, siginfo_t *info, void *context) {
    int error = errno;
    if (info->si_code != BUS_ADRERR || !replace_with_zeros((uintptr_t)info->si_addr))
        pass_on(number, info, context);
    errno = error;
}

void bus_guard_begin(struct bus_guard *guard, struct span mapping) {
    struct sigaction ours = {.sa_sigaction = on_bus_error,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    guard->mapping = mapping;
    lock_guards();
    list_append(&guards, &guard->node);
    is_installed = is_installed || sigaction(SIGBUS, &ours, &program_action) == 0;
    unlock_guards();
}

/* A handler that was installed after ours may call ours. So ours then counts as installed, since
 * installing it in front again would make a cycle. */
void bus_guard_end(struct bus_guard *guard) {
    struct sigaction current;
    lock_guards();
    list_unlink(&guard->node);
    if (guards.next == &guards && sigaction(SIGBUS, NULL, &current) == 0) {
        if (current.sa_sigaction == on_bus_error)
            sigaction(SIGBUS, &program_action, NULL);
        is_installed = current.sa_sigaction != on_bus_error && current.sa_handler != SIG_DFL &&
                       current.sa_handler != SIG_IGN;
    }
    unlock_guards();
}
