/* The state of each thread: its pins, its teardown scope and its latest error.
 *
 * A pin is a handle's id that a call stores in its thread's record while it uses the handle, like a
 * hazard pointer. A release closes the handle, and then waits until no record holds its id. Calls
 * on different threads therefore share no cache line.
 *
 * A teardown scope marks cleanup code that cannot act on an error. Inside one, some calls on a
 * faulted or lost context succeed; state/policy.c says which. */
#ifndef LIFECYCLE_CORE_THREAD_H
#define LIFECYCLE_CORE_THREAD_H

#include "backend/backend.h"
#include "util/attributes.h"
#include "util/list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    MAX_PINS = 64,        /* a call takes at most eight, but callbacks can nest calls */
    PIN_DRIVER_ACCESS = 1 /* pinned by every call that may call a driver; it is no handle's id */
};

/* What the calls on a thread's stack have changed, other than their pins. */
struct nesting {
    struct call *restoring_call; /* the innermost that has a context or a capture mode to restore */
    struct host_launch *host_launch;
    unsigned scope_depth; /* of the teardown scopes that fatrt opened itself */
    bool logging;
};

struct thread {
    struct list link;
    _Atomic uint64_t pins[MAX_PINS]; /* a stack, with zeros above its top */
    unsigned pin_count;
    unsigned scope_depth;
    bool exiting;       /* it has run our exit handler, and stays in a teardown scope */
    bool found_current; /* whether the context was already current in its latest call */
    struct nesting nesting;
    const struct call_out *call_out; /* the innermost callback or host kernel that is running */
    int vendor_code;
    struct text message;
};

/* A key rather than _Thread_local: in a plugin, glibc allocates that on first use, may take the
 * loader's lock to do so, and aborts if memory is short. */
extern _Atomic pthread_key_t thread_key;
extern atomic_bool thread_key_is_valid;

struct thread *thread_create_record(void) __attribute__((cold));

static inline struct thread *thread_if_known(void) {
    return UNLIKELY(!thread_key_is_valid) ? NULL : pthread_getspecific(thread_key);
}

/* This thread's record, made now if need be. Null if that fails. */
static inline struct thread *thread_self(void) {
    struct thread *thread = thread_if_known();
    return UNLIKELY(!thread) ? thread_create_record() : thread;
}

/* The store is sequentially consistent, so either this thread sees the handle closed or the
 * releasing thread sees the pin. */
static inline bool thread_pin(struct thread *thread, uint64_t id) {
    if (thread->pin_count == MAX_PINS)
        return false;
    atomic_store(&thread->pins[thread->pin_count++], id);
    return true;
}

/* Pins PIN_DRIVER_ACCESS and two handles with one fence. The thread must hold no pins yet. `second`
 * may be 0. */
static inline void thread_pin_for_work(struct thread *thread, uint64_t first, uint64_t second) {
    atomic_store_explicit(&thread->pins[1], first, memory_order_release);
    atomic_store_explicit(&thread->pins[2], second, memory_order_release);
    atomic_store(&thread->pins[0], PIN_DRIVER_ACCESS);
    thread->pin_count = second ? 3 : 2;
}

static inline void thread_unpin_work(struct thread *thread) {
    thread->pin_count = 0;
    atomic_store_explicit(&thread->pins[2], 0, memory_order_release);
    atomic_store_explicit(&thread->pins[1], 0, memory_order_release);
    atomic_store_explicit(&thread->pins[0], 0, memory_order_release);
}

static inline void thread_unpin_to(struct thread *thread, unsigned count) {
    while (thread->pin_count > count)
        atomic_store_explicit(&thread->pins[--thread->pin_count], 0, memory_order_release);
}

static inline bool thread_in_teardown(const struct thread *thread) {
    return thread->scope_depth || thread->nesting.scope_depth || thread->exiting;
}

bool thread_has_pinned(const struct thread *thread, uint64_t id);

/* Waits until no other thread has `id` pinned. Returns false if one still has at `deadline`. */
bool threads_wait_until(uint64_t id, int64_t deadline);

/* The same without a deadline. At exit it returns false and does not wait, since exit must not
 * hang. The handle's object must then not be freed. */
bool threads_wait_for(uint64_t id);

/* These four are for shutdown/process.c. Each copy of fatrt in a process gets a different tag. */
bool threads_set_up(unsigned *copy_tag);
void threads_free_others(void);
/* Makes the end of a thread run none of our code, and frees nothing. */
void threads_abandon(void);
void threads_free(void);

#endif
