/* Finds a kernel whose load waits for other streams. */
#include "tools/trace/hangs/queued_loads.h"

#include "tools/trace/launches/blame.h"
#include "tools/trace/launches/capture_table.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/handle_table.h"
#include "tools/trace/state/session.h"
#include "util/process/lock.h"

enum {
    MAX_LOADS = 64
};

/* The latest. Under the state lock. */
static struct queued_load loads[MAX_LOADS];
static size_t load_count;

static bool is_unfinished(const struct launch *launch) {
    return launch->returned_at != LAUNCH_IN_CALL && launch_may_be_running(launch) &&
           !blame_marker_has_landed(launch);
}

static const struct launch *launch_before_end(const struct launch_queue *queue, uint64_t back) {
    uint64_t end = queue->end;
    return back <= end - queue->first && back <= QUEUE_LENGTH
               ? &queue->launches[(end - back) % QUEUE_LENGTH]
               : NULL;
}

void queued_loads_add(const struct traced_call *call, uintptr_t kernel, uintptr_t alias) {
    const struct launch_queue *own = call->launch ? call->launch->queue : NULL;
    const struct launch_queue *queue = NULL;
    bool is_any_busy = false;
    state_lock();
    for (size_t i = 0; (queue = launch_queue_at(i)); i++)
        is_any_busy |= queue != own && launch_before_end(queue, 1) &&
                       is_unfinished(launch_before_end(queue, 1));
    state_unlock();
    if (!is_any_busy)
        return;
    struct queued_load load = {context_table_current(call), kernel, alias, launch_queue_tick(),
                               traced_call_site(call, true)};
    state_lock();
    loads[load_count++ % MAX_LOADS] = load;
    state_unlock();
}

/* The oldest that is unfinished: of the load's kernel, or with null of any. */
static const struct launch *oldest_in(const struct launch_queue *queue,
                                      const struct queued_load *load) {
    const struct launch *oldest = NULL;
    const struct launch *launch = NULL;
    for (uint64_t back = 1; (launch = launch_before_end(queue, back)); back++)
        if (is_unfinished(launch) &&
            (!load || launch->address == load->kernel || launch->address == load->alias))
            oldest = launch;
    return oldest;
}

/* Whether the program itself may have made the one stream wait for the other. */
static bool may_be_ordered(const struct launch_queue *later, const struct launch *earlier) {
    return later->joined_at > earlier->returned_at ||
           (!later->stream && !earlier->queue->is_non_blocking) ||
           (!earlier->queue->stream && !later->is_non_blocking);
}

static bool find_earlier_stream(struct held_launch *held) {
    const struct launch_queue *queue = NULL;
    for (size_t i = 0; !held->is_certain && (queue = launch_queue_at(i)); i++) {
        const struct launch *oldest =
            queue != held->launch->queue && queue->generation == held->load.generation
                ? oldest_in(queue, NULL)
                : NULL;
        if (!oldest || oldest->returned_at >= held->load.time ||
            may_be_ordered(held->launch->queue, oldest))
            continue;
        held->earlier = queue;
        held->is_certain = (session_blames && !queue->lacks_markers) ||
                           launch_before_end(queue, 1)->returned_at < held->load.time;
    }
    return held->earlier;
}

static bool find_held(const struct queued_load *load, struct held_launch *held) {
    const struct launch_queue *queue = NULL;
    for (size_t i = 0; load->generation && !load->generation->lost && (queue = launch_queue_at(i));
         i++) {
        *held = (struct held_launch){
            *load, queue->generation == load->generation ? oldest_in(queue, load) : NULL, NULL,
            false};
        if (held->launch && find_earlier_stream(held))
            return true;
    }
    return false;
}

/* A query may invalidate a capture, and crashes on a stream that is gone. Another thread's default
 * stream cannot be named. */
static vendor_code query(const struct launch_queue *queue) {
    const struct runtime *driver = queue->runtime;
    cuda_context context = queue->generation->native;
    struct facts facts;
    bool exists = !queue->stream ||
                  (handle_table_find(driver, (struct handle){KIND_STREAM, (uintptr_t)queue->stream},
                                     &facts) &&
                   !facts.item.released);
    if (!exists || capture_count || queue->generation->lost || !driver->cuStreamQuery ||
        driver->cuCtxPushCurrent_v2(context) != VENDOR_OK)
        return VENDOR_NOT_SUPPORTED;
    vendor_code code = driver->cuStreamQuery(queue->stream);
    driver->cuCtxPopCurrent_v2(&context);
    return code;
}

bool queued_loads_find(struct held_launch *held) {
    struct held_launch candidate;
    bool is_found = false;
    state_lock();
    for (size_t i = 0; i < MAX_LOADS && i < load_count && !(is_found && held->is_certain); i++)
        if (find_held(&loads[i], &candidate) && (!is_found || candidate.is_certain)) {
            *held = candidate;
            is_found = true;
        }
    state_unlock();
    vendor_code code =
        is_found && query(held->launch->queue) != VENDOR_OK ? query(held->earlier) : VENDOR_OK;
    held->is_certain = is_found && held->is_certain && code == VENDOR_NOT_READY;
    return code != VENDOR_OK;
}
