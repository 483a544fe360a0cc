/* Finds the launches that may still be running, and so can have caused a fault or a hang. */
#include "tools/trace/launches/suspects.h"

#include "tools/demangle/demangle.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/trace/launches/blame.h"
#include "tools/trace/state/history.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/symbolize.h"

#include <inttypes.h>

enum {
    ROOM_FOR_NAMES = 3000 /* of all the kernels in one finding */
};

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
static void search(const struct launch_queue *queue, bool counts_calls, struct suspects *suspects) {
    uint64_t end = queue->end;
    uint64_t first = end - queue->first > QUEUE_LENGTH ? end - QUEUE_LENGTH : queue->first;
    bool is_marked = session_blames && !queue->lacks_markers;
    for (uint64_t number = first; number < end; number++) {
        const struct launch *launch = &queue->launches[number % QUEUE_LENGTH];
        if ((!counts_calls && launch->returned_at == LAUNCH_IN_CALL) ||
            !launch_may_be_running(launch) || (is_marked && blame_marker_has_landed(launch)))
            continue;
        suspects->may_be_others |= number == first && first > queue->first;
        add(suspects, launch, !is_marked);
        const struct launch_details *details = is_marked ? blame_details(launch) : NULL;
        uint64_t overlap_end =
            details ? number + (uint32_t)(details->overlaps_until - launch->number) : end;
        end = overlap_end < end ? overlap_end : end;
    }
}

void suspects_find(fatrt_backend backend, const struct fault *fault, bool counts_calls,
                   struct suspects *suspects) {
    const struct launch_queue *queue = NULL;
    *suspects = (struct suspects){.may_be_others = launch_queue_lost_some()};
    for (size_t i = 0; (queue = launch_queue_at(i)); i++)
        if (!queue->generation->lost &&
            (queue->runtime->api == API_HIP) == (backend == FATRT_BACKEND_HIP) &&
            (!fault || queue->generation->context->device->fault == fault))
            search(queue, counts_calls, suspects);
}

static void describe_stream(const struct launch_queue *queue, struct text *out) {
    if (queue->stream == PER_THREAD_STREAM)
        text_add(out, "a thread's default stream");
    else if (queue->stream)
        text_add(out, "stream 0x%" PRIxPTR, (uintptr_t)queue->stream);
    else
        text_add(out, "the default stream");
}

/* A name that would crowd the others out is cut, after it has been demangled if that is safe. */
void describe_launch(const struct launch *launch, size_t among, struct text *out) {
    size_t max_length = ROOM_FOR_NAMES / among;
    static struct text name;
    static char demangled[TEXT_CAPACITY];
    text_clear(&name);
    if (launch->kind == KIND_NONE)
        text_add(&name, "graph 0x%" PRIxPTR, launch->address);
    else
        describe_handle(launch->queue->runtime, (struct handle){launch->kind, launch->address},
                        &name);
    if (name.length <= max_length)
        text_add(out, "%s on ", name.chars);
    else if (!session_in_haste &&
             demangle(strchr(name.chars, ' ') + 1, demangled, max_length) != DEMANGLED_NOT)
        text_add(out, "kernel %s... on ", demangled);
    else
        text_add(out, "%.*s... on ", (int)max_length, name.chars);
    describe_stream(launch->queue, out);
}

void describe_suspects(const struct suspects *suspects, bool with_sites, struct text *out) {
    uint64_t listed = 0;
    for (size_t i = 0; i < suspects->listed; i++) {
        listed += suspects->list[i].count;
        text_add(out, "\n");
        describe_launch(suspects->list[i].launch, suspects->listed * (with_sites ? 2 : 1), out);
        if (suspects->list[i].count > 1)
            text_add(out, ", %" PRIu64 " times", suspects->list[i].count);
        const struct launch_details *details =
            with_sites ? blame_details(suspects->list[i].launch) : NULL;
        if (details) {
            struct call_site site = blame_call_site(details);
            text_add(out, ", from ");
            describe_call_site(&site, out);
        }
    }
    if (suspects->total > listed)
        text_add(out, "\nand %" PRIu64 " more launches", suspects->total - listed);
    if (suspects->may_be_others)
        text_add(out, "\nand earlier launches, which are no longer recorded");
}
