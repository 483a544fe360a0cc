/* Records the latest launches of each stream, and which of them are known to have finished. */
#include "tools/trace/launches/launch_queue.h"

#include "tools/trace/launches/capture_table.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/handle_table.h"
#include "tools/trace/state/session.h"
#include "util/process/lock.h"

#include <errno.h>
#include <stdlib.h>

enum {
    REMEMBERED_QUEUES = 8
};

static struct launch_queue *queues[MAX_QUEUES];
static _Atomic size_t queue_count;
HOT_DATA static _Atomic uint64_t now = 1, unrecorded;
HOT_DATA static atomic_bool lost_some, blocks[BACKEND_SLOTS];

static PER_THREAD struct known_queue {
    const struct api_function *callee;
    cuda_stream stream;
    cuda_context context;
    uint64_t epoch;
    struct launch_queue *queue;
} known_queues[REMEMBERED_QUEUES];

uint64_t launch_queue_tick(void) {
    return ++now;
}

void launch_queue_note_start(fatrt_backend backend) {
    bool is_hip = backend == FATRT_BACKEND_HIP;
    const char *value = getenv(is_hip ? "AMD_SERIALIZE_KERNEL" : "CUDA_LAUNCH_BLOCKING");
    long number = value ? strtol(value, NULL, 10) : 0;
    blocks[backend] = is_hip ? number & 2 : number == 1;
}

bool launches_block(fatrt_backend backend) {
    return blocks[backend];
}

struct launch_queue *launch_queue_at(size_t index) {
    return index < queue_count ? queues[index] : NULL;
}

static const struct launch *newest_of(const struct launch_queue *queue) {
    return &queue->launches[(queue->end - 1) % QUEUE_LENGTH];
}

static bool is_busy(const struct launch_queue *queue) {
    return !queue->generation->lost && launch_may_be_running(newest_of(queue));
}

/* An idle one if there is one, and of those the one that was used longest ago. */
static struct launch_queue *queue_to_reuse(void) {
    struct launch_queue *best = queues[0];
    for (size_t i = 1; i < MAX_QUEUES; i++)
        if (is_busy(queues[i]) != is_busy(best)
                ? is_busy(best)
                : newest_of(queues[i])->returned_at < newest_of(best)->returned_at)
            best = queues[i];
    if (is_busy(best))
        lost_some = true;
    handle_table_new_epoch();
    launch_queue_tick();
    return best;
}

static struct launch_queue *new_queue(void) {
    if (queue_count == MAX_QUEUES)
        return queue_to_reuse();
    struct launch_queue *queue = calloc(1, sizeof *queue);
    if (queue) {
        queue->index = queue_count;
        for (size_t i = 0; i < QUEUE_LENGTH; i++)
            queue->launches[i].queue = queue;
        queues[queue_count] = queue;
    }
    return queue;
}

static struct launch_queue *look_up(const struct traced_call *call, bool creates) {
    cuda_stream stream = traced_call_real_stream(call);
    uintptr_t thread = stream == PER_THREAD_STREAM ? (uintptr_t)known_queues : 0;
    const struct generation *generation = context_table_current(call);
    struct launch_queue *queue = NULL;
    struct facts facts;
    bool is_known = !is_default_stream(stream) &&
                    handle_table_find(call->route.runtime,
                                      (struct handle){KIND_STREAM, (uintptr_t)stream}, &facts) &&
                    !facts.item.released;
    if (is_known && facts.item.generation)
        generation = facts.item.generation;
    if (!generation)
        return NULL;
    state_lock();
    for (size_t i = 0; !queue && i < queue_count; i++)
        if (queues[i]->stream == stream && queues[i]->generation == generation &&
            queues[i]->thread == thread)
            queue = queues[i];
    if (!queue && creates && (queue = new_queue())) {
        queue->generation = generation;
        queue->runtime = call->route.runtime;
        queue->stream = stream;
        queue->thread = thread;
        queue->first = queue->end;
        queue->lacks_markers = false;
        queue->first_launcher = (uintptr_t)known_queues;
        queue->is_non_blocking = is_known && (facts.item.traits & NON_BLOCKING);
        queue_count += queue->index == queue_count;
    }
    if (queue && creates &&
        (queue->first_launcher != (uintptr_t)known_queues || session_records_launches))
        queue->is_shared = true;
    state_unlock();
    return queue;
}

/* What a default stream stands for depends on the thread's context. */
static ALWAYS_INLINE struct launch_queue *find(const struct traced_call *call, bool creates) {
    const struct runtime *runtime = call->route.runtime;
    cuda_stream stream = traced_call_stream(call);
    cuda_context context = NULL;
    if (is_default_stream(stream) && runtime->api == API_HIP)
        context = (cuda_context)(uintptr_t)runtime_device(runtime);
    else if (is_default_stream(stream) && runtime->cuCtxGetCurrent)
        runtime->cuCtxGetCurrent(&context);
    struct known_queue *known =
        &known_queues[((uintptr_t)stream + (uintptr_t)call->callee) * 0x9e3779b97f4a7c15U >> 61];
    uint64_t epoch = handle_table_epoch;
    if (UNLIKELY(known->stream != stream || known->callee != call->callee ||
                 known->context != context || known->epoch != epoch || !known->queue ||
                 known->queue->runtime != runtime)) {
        int saved_errno = errno;
        *known = (struct known_queue){call->callee, stream, context, epoch, look_up(call, creates)};
        errno = saved_errno;
    }
    return known->queue;
}

struct launch_queue *launch_queue_of(const struct traced_call *call, bool creates) {
    return find(call, creates);
}

/* An atomic addition costs a launch too much. Without one, a record may be lost just as a second
 * thread begins to use the stream. */
static inline uint64_t take_number(struct launch_queue *queue) {
    if (queue->is_shared)
        return queue->end++;
    uint64_t number = queue->end;
    atomic_store_explicit(&queue->end, number + 1, memory_order_relaxed);
    return number;
}

HOT_CODE struct launch *launch_queue_add(const struct traced_call *call, bool may_run) {
    struct launch_queue *queue = may_run ? find(call, true) : NULL;
    if (!queue || (UNLIKELY(capture_count || session_blames) &&
                   stream_is_capturing(call->route.runtime, queue->stream))) {
        unrecorded++;
        return NULL;
    }
    uint64_t number = take_number(queue);
    struct launch *launch = &queue->launches[number % QUEUE_LENGTH];
    __builtin_prefetch(&queue->launches[(number + 2) % QUEUE_LENGTH], 1);
    atomic_store_explicit(&launch->returned_at, LAUNCH_IN_CALL, memory_order_relaxed);
    atomic_store_explicit(&launch->address, call->request.uses[0].address, memory_order_relaxed);
    atomic_store_explicit(&launch->number, (uint32_t)number, memory_order_relaxed);
    atomic_store_explicit(&launch->kind, call->request.uses[0].kind, memory_order_relaxed);
    return launch;
}

/* A launch that gives a fault's error has run only if launches block. A graph may still be running
 * then. */
HOT_CODE void launch_queue_settle(const struct traced_call *call) {
    bool has_waited = blocks[backend_of(call)] && call->launch->kind != KIND_NONE;
    bool is_over =
        call->code == VENDOR_OK ? has_waited : !(blocks[backend_of(call)] && is_sticky(call->code));
    atomic_store_explicit(&call->launch->returned_at, is_over ? LAUNCH_IS_OVER : now,
                          memory_order_release);
}

bool launch_queue_lost_some(void) {
    return lost_some;
}

uint64_t launch_queue_total(void) {
    uint64_t total = unrecorded;
    for (size_t i = 0; i < queue_count; i++)
        total += queues[i]->end;
    return total;
}

void launch_queue_clear(void) {
    unrecorded -= launch_queue_total();
}
