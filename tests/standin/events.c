/* Keeps the events that the runtime waits for. To signal one, the GPU writes to its slot in a page
 * that the runtime has given to the driver, and raises an interrupt. */
#include "standin.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define UNSIGNALLED_SLOT UINT64_MAX
#define NO_TIMEOUT UINT32_MAX
#define HANDLERS_WAIT_NS 1000000000

struct event {
    bool exists, auto_reset, signalled;
    uint32_t type, waiters;
    uint64_t age; /* It starts at 1, and grows each time that the event is signalled. */
};

/* A thread of ROCr's that runs the handlers of signals. Only those wait for several events. */
struct event_thread {
    const struct kfd_ioctl_wait_events_args *request; /* null while it is not waiting */
    const uint64_t *baselines;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct event events[KFD_SIGNAL_EVENT_LIMIT];
static uint32_t id_limit;
static volatile uint64_t *slots;
static struct kfd_hsa_memory_exception_data fault;
static struct event_thread event_threads[4];
static size_t event_thread_count;
static _Thread_local struct event_thread *this_event_thread;

int event_create(struct kfd_ioctl_create_event_args *request) {
    void *page = request->event_page_offset ? memory_of_handle(request->event_page_offset) : NULL;
    pthread_mutex_lock(&lock);
    if (page)
        slots = page;
    if (!slots)
        stop("an event was created before the event page");
    uint32_t id = 1;
    while (id < COUNT_OF(events) && (events[id].exists || events[id].waiters))
        id++;
    if (id < COUNT_OF(events)) {
        events[id] = (struct event){.exists = true,
                                    .auto_reset = request->auto_reset,
                                    .type = request->event_type,
                                    .age = 1};
        slots[id] = UNSIGNALLED_SLOT;
        id_limit = id < id_limit ? id_limit : id + 1;
        request->event_id = request->event_slot_index = request->event_trigger_data = id;
        request->event_page_offset = request->event_type == KFD_IOC_EVENT_SIGNAL;
    }
    pthread_mutex_unlock(&lock);
    return id < COUNT_OF(events) ? 0 : ENOMEM;
}

static bool exists(uint32_t id) {
    return id < id_limit && events[id].exists;
}

/* Wakes all current waiters. An auto-reset event stays signalled only if it has none. */
static void wake(struct event *event) {
    event->signalled = !event->auto_reset || !event->waiters;
    event->age++;
    pthread_cond_broadcast(&changed);
}

int event_destroy(uint32_t id) {
    pthread_mutex_lock(&lock);
    bool found = exists(id);
    if (found) {
        events[id].exists = false;
        wake(&events[id]);
    }
    pthread_mutex_unlock(&lock);
    return found ? 0 : EINVAL;
}

int event_set(uint32_t id, bool signalled) {
    pthread_mutex_lock(&lock);
    bool found = exists(id);
    if (found && signalled)
        wake(&events[id]);
    else if (found)
        events[id].signalled = false;
    pthread_mutex_unlock(&lock);
    return found ? 0 : EINVAL;
}

void events_interrupt(void) {
    pthread_mutex_lock(&lock);
    for (uint32_t id = 1; id < id_limit; id++)
        if (events[id].exists && slots[id] != UNSIGNALLED_SLOT) {
            slots[id] = UNSIGNALLED_SLOT;
            wake(&events[id]);
        }
    pthread_mutex_unlock(&lock);
}

void events_report_fault(uint64_t address) {
    pthread_mutex_lock(&lock);
    fault = (struct kfd_hsa_memory_exception_data){
        .failure.NotPresent = 1, .va = address & ~4095ULL, .gpu_id = GPU_ID};
    for (uint32_t id = 1; id < id_limit; id++)
        if (events[id].exists && events[id].type == KFD_IOC_EVENT_MEMORY)
            wake(&events[id]);
    pthread_mutex_unlock(&lock);
}

/* A waiter for a signal passes in the age that it last saw, or 0, and gets the new one back. That
 * way it cannot miss a signal that another waiter has consumed, which ROCr 6.3 relies on when it
 * destroys a queue. The age is the entry's first field, which older kernel headers do not name. */
static uint64_t last_age_of(const struct event *event, const struct kfd_event_data *entry) {
    uint64_t age = 0;
    if (event->type == KFD_IOC_EVENT_SIGNAL)
        memcpy(&age, entry, sizeof age);
    return age;
}

/* Returns the waiter's baseline. The event has fired once its age differs from that. */
static uint64_t begin_waiting(const struct kfd_event_data *entry) {
    struct event *event = &events[entry->event_id];
    uint64_t last_age = last_age_of(event, entry);
    bool has_fired = event->signalled || (last_age && last_age != event->age);
    event->signalled &= !event->auto_reset;
    event->waiters++;
    return event->age - has_fired;
}

static bool have_fired(const struct kfd_ioctl_wait_events_args *request,
                       const uint64_t *baselines) {
    struct kfd_event_data *list = (void *)request->events_ptr;
    uint32_t count = 0;
    for (uint32_t i = 0; i < request->num_events; i++) {
        const struct event *event = &events[list[i].event_id];
        if (event->age == baselines[i])
            continue;
        count++;
        if (event->type == KFD_IOC_EVENT_MEMORY)
            list[i].memory_exception_data = fault;
        else if (last_age_of(event, &list[i]))
            memcpy(&list[i], &event->age, sizeof event->age);
    }
    return request->wait_for_all ? count == request->num_events : count > 0;
}

static bool wait_until_fired(const struct kfd_ioctl_wait_events_args *request,
                             const uint64_t *baselines) {
    uint64_t end = nanoseconds() + request->timeout * 1000000ULL;
    struct timespec deadline = {(time_t)(end / 1000000000), (long)(end % 1000000000)};
    while (!have_fired(request, baselines))
        if (request->timeout == NO_TIMEOUT)
            pthread_cond_wait(&changed, &lock);
        else if (pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline) == ETIMEDOUT)
            return have_fired(request, baselines);
    return true;
}

static void note_wait(const struct kfd_ioctl_wait_events_args *request, const uint64_t *baselines) {
    if (!this_event_thread && request && request->num_events > 1) {
        if (event_thread_count == COUNT_OF(event_threads))
            stop("more than %zu threads have waited for several events", event_thread_count);
        this_event_thread = &event_threads[event_thread_count++];
    }
    if (this_event_thread)
        *this_event_thread = (struct event_thread){request, baselines};
}

static bool is_idle(const struct event_thread *thread) {
    pthread_mutex_lock(&lock);
    bool idle = thread == this_event_thread || thread >= event_threads + event_thread_count ||
                (thread->request && !have_fired(thread->request, thread->baselines));
    pthread_mutex_unlock(&lock);
    return idle;
}

void events_wait_for_handlers(void) {
    uint64_t deadline = nanoseconds() + HANDLERS_WAIT_NS;
    for (size_t i = 0; i < COUNT_OF(event_threads); i++)
        while (!is_idle(&event_threads[i]) && nanoseconds() < deadline)
            usleep(100);
}

int events_wait(struct kfd_ioctl_wait_events_args *request) {
    const struct kfd_event_data *list = (void *)request->events_ptr;
    uint64_t *baselines = allocate_zeroed(request->num_events * sizeof *baselines);
    uint32_t joined = 0;
    pthread_mutex_lock(&lock);
    for (; joined < request->num_events && exists(list[joined].event_id); joined++)
        baselines[joined] = begin_waiting(&list[joined]);
    bool valid = joined == request->num_events;
    if (valid)
        note_wait(request, baselines);
    request->wait_result = !valid                                 ? KFD_IOC_WAIT_RESULT_FAIL
                           : wait_until_fired(request, baselines) ? KFD_IOC_WAIT_RESULT_COMPLETE
                                                                  : KFD_IOC_WAIT_RESULT_TIMEOUT;
    note_wait(NULL, NULL);
    while (joined--)
        events[list[joined].event_id].waiters--;
    pthread_mutex_unlock(&lock);
    free(baselines);
    return valid ? 0 : EINVAL;
}
