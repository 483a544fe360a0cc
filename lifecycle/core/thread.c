/* Creates and frees each thread's record, and waits for other threads' pins. */
#include "lifecycle/core/thread.h"

#include "lifecycle/shutdown/process.h"
#include "util/process/deadline.h"

#include <pthread.h>
#include <stdlib.h>

_Atomic pthread_key_t thread_key;
atomic_bool thread_key_is_valid;
static struct list threads = LIST_EMPTY(threads);
/* For the thread that exits, which may have been interrupted inside malloc. */
static struct thread exit_record;

static void free_record(struct thread *thread) {
    if (thread != &exit_record)
        free(thread);
}

static struct thread *new_record(void) {
    static atomic_bool exit_record_is_taken;
    return process_exits_on_this_thread() && !atomic_exchange(&exit_record_is_taken, true)
               ? &exit_record
               : calloc(1, sizeof(struct thread));
}

static void thread_ended(void *record) {
    struct thread *thread = record;
    state_lock();
    list_unlink(&thread->link);
    state_unlock();
    free_record(thread);
}

bool threads_set_up(unsigned *copy_tag) {
    pthread_key_t key = 0;
    if (pthread_key_create(&key, thread_ended) != 0)
        return false;
    *copy_tag = thread_key = key;
    thread_key_is_valid = true;
    return true;
}

struct thread *thread_create_record(void) {
    if (!process_ready())
        return NULL;
    struct thread *thread = new_record();
    if (!thread || pthread_setspecific(thread_key, thread) != 0) {
        free_record(thread);
        return NULL;
    }
    state_lock();
    list_append(&threads, &thread->link);
    state_unlock();
    return thread;
}

bool thread_has_pinned(const struct thread *thread, uint64_t id) {
    for (size_t i = 0; i < MAX_PINS; i++) {
        uint64_t pin = atomic_load(&thread->pins[i]);
        if (pin == id || pin == 0)
            return pin != 0;
    }
    return false;
}

static bool pinned_by_another_thread(uint64_t id) {
    const struct thread *self = thread_if_known();
    size_t holders = 0;
    state_lock();
    LIST_EACH (struct thread, thread, &threads)
        holders += thread_has_pinned(thread, id);
    state_unlock();
    return holders > (size_t)(self && thread_has_pinned(self, id));
}

bool threads_wait_until(uint64_t id, int64_t deadline) {
    for (unsigned pauses = 0; pinned_by_another_thread(id);)
        if (!pause_before(deadline, &pauses))
            return false;
    return true;
}

bool threads_wait_for(uint64_t id) {
    for (unsigned pauses = 0; pinned_by_another_thread(id); pause_before(INT64_MAX, &pauses))
        if (process_is_exiting())
            return false;
    return true;
}

static void free_all_but(struct thread *kept) {
    for (struct list *node; (node = list_pop(&threads));)
        if ((struct thread *)node != kept)
            free_record((struct thread *)node);
    if (kept)
        list_append(&threads, &kept->link);
}

void threads_free_others(void) {
    free_all_but(pthread_getspecific(thread_key));
}

void threads_abandon(void) {
    pthread_key_t key = 0;
    if (pthread_key_create(&key, NULL) == 0)
        pthread_key_delete(atomic_exchange(&thread_key, key));
}

void threads_free(void) {
    thread_key_is_valid = false;
    pthread_key_delete(thread_key);
    state_lock();
    free_all_but(NULL);
    state_unlock();
}
