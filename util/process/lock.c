/* The state lock. It is not a pthread mutex because taking it and naming its owner must be one
 * step: a signal between the two would leave the handler waiting for its own thread. */
#include "util/process/lock.h"

#include "util/attributes.h"
#include "util/process/deadline.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    RESERVED = 1, /* added to a thread's id, which is an aligned address, while it forks */
    YIELDS_BEFORE_SLEEP = 64,
    LONG_WAIT_MS = 100
};

static _Atomic uintptr_t owner, impatient_thread;
/* These two belong to the owner. */
static unsigned nested;
static uintptr_t next_owner;

static bool replace_owner(uintptr_t expected, uintptr_t wanted) {
    return atomic_compare_exchange_strong_explicit(&owner, &expected, wanted, memory_order_acq_rel,
                                                   memory_order_relaxed);
}

__attribute__((cold, noinline)) static void wait_for_lock(uintptr_t self) {
    int64_t long_after = clock_now() + LONG_WAIT_MS * MILLISECOND;
    for (unsigned tries = 0, pauses = 0;; tries += tries < YIELDS_BEFORE_SLEEP) {
        uintptr_t seen = owner;
        if (seen == self) {
            nested++;
            return;
        }
        bool is_ours = seen == (self | RESERVED);
        bool may_take_over = (seen & RESERVED) || self == impatient_thread;
        if ((!seen || is_ours || (may_take_over && clock_now() > long_after)) &&
            replace_owner(seen, self)) {
            next_owner = is_ours ? seen : 0;
            return;
        }
        if (tries < YIELDS_BEFORE_SLEEP)
            sched_yield();
        else
            pause_before(INT64_MAX, &pauses);
    }
}

bool state_try_lock(void) {
    return replace_owner(0, pthread_self());
}

void state_lock(void) {
    uintptr_t self = pthread_self();
    if (UNLIKELY(!replace_owner(0, self)))
        wait_for_lock(self);
}

void state_unlock(void) {
    if (UNLIKELY(nested)) {
        nested--;
        return;
    }
    uintptr_t next = next_owner;
    next_owner = 0;
    atomic_store_explicit(&owner, next, memory_order_release);
}

void state_lock_before_fork(void) {
    state_lock();
    if (!nested)
        next_owner = pthread_self() | RESERVED;
    state_unlock();
}

void state_lock_after_fork(void) {
    replace_owner(pthread_self() | RESERVED, 0);
}

void state_lock_after_fork_in_child(void) {
    if (owner != pthread_self()) /* else a signal handler forked inside the lock */
        owner = next_owner = nested = 0;
}

void state_lock_never_wait_long(void) {
    impatient_thread = pthread_self();
}
