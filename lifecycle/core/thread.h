/* What each thread keeps: its pins, its teardown scope and its latest error. */
#ifndef LIFECYCLE_CORE_THREAD_H
#define LIFECYCLE_CORE_THREAD_H

#include "backend/backend.h"
#include "util/list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    MAX_PINS = 64, /* a call takes at most five; callbacks can nest calls */
    PIN_GATE = 1   /* held by a call that may reach a driver; no handle has this id */
};

/* A call announces the handles that it uses in its own thread's record, so that calls on different
 * threads share no cache line. A release ends the handle, then looks for it in every record. */
struct thread {
    struct list link;
    _Atomic uint64_t pins[MAX_PINS]; /* a stack; 0 above the top */
    unsigned pin_count;
    unsigned scope_depth;
    bool exiting; /* in a teardown scope for good */
    bool logging;
    bool found_current; /* whether its latest call found the context current already */
    struct host_launch *host_launch;
    int vendor_code;
    struct text message;
};

/* A key rather than _Thread_local: in a plugin, glibc allocates that on first use, may take the
 * loader's lock to do so, and aborts if memory is short. */
extern pthread_key_t thread_key;
extern atomic_bool thread_key_is_valid;

struct thread *thread_create_record(void) __attribute__((cold));

static inline struct thread *thread_if_known(void) {
    return thread_key_is_valid ? pthread_getspecific(thread_key) : NULL;
}

/* This thread's record, made now if need be. Null if that fails. */
static inline struct thread *thread_self(void) {
    struct thread *thread = thread_if_known();
    return thread ? thread : thread_create_record();
}

/* The store is sequentially consistent, so that either the pinner sees the handle ended or the
 * releaser sees the pin. */
static inline bool thread_pin(struct thread *thread, uint64_t id) {
    if (thread->pin_count == MAX_PINS)
        return false;
    atomic_store(&thread->pins[thread->pin_count++], id);
    return true;
}

/* Pins the gate and two handles with one fence, for a thread that holds no pin. The second may be
 * 0. */
static inline void thread_pin_for_work(struct thread *thread, uint64_t first, uint64_t second) {
    atomic_store_explicit(&thread->pins[1], first, memory_order_release);
    atomic_store_explicit(&thread->pins[2], second, memory_order_release);
    atomic_store(&thread->pins[0], PIN_GATE);
    thread->pin_count = second ? 3 : 2;
}

static inline void thread_unpin_to(struct thread *thread, unsigned count) {
    while (thread->pin_count > count)
        atomic_store_explicit(&thread->pins[--thread->pin_count], 0, memory_order_release);
}

static inline bool thread_in_teardown(const struct thread *thread) {
    return thread->scope_depth || thread->exiting;
}

bool thread_holds(const struct thread *thread, uint64_t id);

/* Waits until no other thread holds `id`. False if one still does at `deadline`. */
bool threads_wait_until(uint64_t id, int64_t deadline);

/* The same without a deadline, except at exit, which must not hang behind another thread. After
 * false, what the handle stood for must be left in memory. */
bool threads_wait_for(uint64_t id);

/* These three are process.c's. The tag differs between the copies of fatrt in a process. */
bool threads_set_up(unsigned *copy_tag);
void threads_forget_others(void);
void threads_free(void);

#endif
