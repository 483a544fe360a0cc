/* Records which launches a wait that has succeeded shows to be finished. */
#include "tools/trace/launches/waits.h"

#include "tools/trace/launches/late_loads.h"
#include "tools/trace/launches/launch_queue.h"
#include "tools/trace/state/context_table.h"
#include "util/process/lock.h"

enum {
    EVENT_BITS = 10
};

/* An event that has lost its place to another shows nothing. Under the state lock. */
static struct recording {
    uintptr_t event;
    struct launch_queue *queue;
    uint64_t first, time; /* `first` tells whether the queue is still the same stream's */
} recordings[1 << EVENT_BITS];

static void note_wait(struct launch_queue *queue, uint64_t time) {
    uint64_t known = queue ? queue->waited_at : time;
    while (known < time && !atomic_compare_exchange_weak(&queue->waited_at, &known, time)) {
    }
}

static void note_wait_for_context(const struct traced_call *call) {
    const struct generation *current = context_table_current(call);
    uintptr_t named = call->request.uses[0].address;
    struct launch_queue *queue = NULL;
    state_lock();
    for (size_t i = 0; (queue = launch_queue_at(i)); i++)
        if (named ? (uintptr_t)queue->generation->native == named : queue->generation == current)
            note_wait(queue, call->ordered_at);
    state_unlock();
}

static void note_event(const struct traced_call *call) {
    enum ordering ordering = call->request.ordering;
    uintptr_t event = call->request.uses[0].address;
    struct recording *recording = &recordings[event * 0x9e3779b97f4a7c15U >> (64 - EVENT_BITS)];
    struct launch_queue *queue =
        ordering == ORDER_RECORD_EVENT ? launch_queue_of(call, false) : NULL;
    state_lock();
    if (ordering != ORDER_WAIT_FOR_EVENT)
        *recording = (struct recording){event, queue, queue ? queue->first : 0, call->ordered_at};
    else if (recording->event == event && recording->queue &&
             recording->first == recording->queue->first && recording->time < call->ordered_at)
        note_wait(recording->queue, recording->time);
    state_unlock();
}

static void note_join(const struct traced_call *call) {
    struct launch_queue *queue = launch_queue_of(call, true);
    if (queue)
        queue->joined_at = call->ordered_at;
}

void waits_note(const struct traced_call *call) {
    if (call->request.ordering != ORDER_NONE && call->request.ordering < ORDER_RECORD_EVENT)
        late_loads_note_wait();
    if (call->request.uses[0].kind == KIND_EVENT)
        note_event(call);
    else if (call->request.ordering == ORDER_JOIN)
        note_join(call);
    else if (call->request.ordering == ORDER_WAIT_FOR_STREAM)
        note_wait(launch_queue_of(call, false), call->ordered_at);
    else if (call->request.ordering == ORDER_WAIT_FOR_CONTEXT)
        note_wait_for_context(call);
}
