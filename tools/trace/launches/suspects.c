/* Finds the launches that can have caused a fault. */
#include "tools/trace/launches/suspects.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/launches/blame.h"
#include "tools/trace/state/session.h"

static void add(struct suspects *suspects, const struct launch *launch, bool merges) {
    suspects->total++;
    for (size_t i = 0; merges && i < suspects->listed; i++) {
        struct suspect *suspect = &suspects->list[i];
        if (suspect->launch->queue == launch->queue &&
            suspect->launch->address == launch->address) {
            suspect->count++;
            return;
        }
    }
    if (suspects->listed < MAX_SUSPECTS)
        suspects->list[suspects->listed++] = (struct suspect){launch, 1};
}

/* A stream runs its launches in order, so with markers only the first that has not finished can
 * have begun, and those that other threads queued beside it. */
static void search(const struct launch_queue *queue, struct suspects *suspects) {
    uint64_t end = queue->end;
    uint64_t first = end - queue->first > QUEUE_LENGTH ? end - QUEUE_LENGTH : queue->first;
    bool is_marked = session_blames && !queue->lacks_markers;
    for (uint64_t number = first; number < end; number++) {
        const struct launch *launch = &queue->launches[number % QUEUE_LENGTH];
        if (launch->queue != queue || !launch_may_be_running(launch) ||
            (is_marked && blame_marker_has_landed(launch)))
            continue;
        suspects->may_be_others |= number == first && first > queue->first;
        add(suspects, launch, !is_marked);
        const struct launch_details *details = is_marked ? blame_details(launch) : NULL;
        uint64_t overlap_end =
            details ? number + (uint32_t)(details->overlaps_until - launch->number) : end;
        end = overlap_end < end ? overlap_end : end;
    }
}

void suspects_find(fatrt_backend backend, const struct fault *fault, struct suspects *suspects) {
    const struct launch_queue *queue = NULL;
    *suspects = (struct suspects){.may_be_others = launch_queue_lost_some()};
    for (size_t i = 0; (queue = launch_queue_at(i)); i++)
        if (!queue->generation->lost &&
            (queue->runtime->api == API_HIP) == (backend == FATRT_BACKEND_HIP) &&
            (!fault || queue->generation->context->device->fault == fault))
            search(queue, suspects);
}
