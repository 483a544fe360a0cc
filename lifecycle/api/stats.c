/* The public calls that count and list the tracker's resources. */
#include "lifecycle/core/call.h"
#include "lifecycle/core/sized.h"
#include "lifecycle/shutdown/process.h"

static const fatrt_resource_kind public_kinds[] = {[RESOURCE_EVENT] = FATRT_RESOURCE_EVENT,
                                                   [RESOURCE_STREAM] = FATRT_RESOURCE_STREAM,
                                                   [RESOURCE_BUFFER] = FATRT_RESOURCE_BUFFER,
                                                   [RESOURCE_GRAPH] = FATRT_RESOURCE_GRAPH};

fatrt_status fatrt_get_stats(fatrt_stats *stats) {
    TRY(sized_clear(__func__, stats));
    fatrt_stats ours = {.excused_calls = tracker.skipped_calls};
    uint64_t *const counts[] = {[RESOURCE_EVENT] = &ours.events,
                                [RESOURCE_STREAM] = &ours.streams,
                                [RESOURCE_BUFFER] = &ours.buffers,
                                [RESOURCE_GRAPH] = &ours.graphs};
    state_lock();
    for (size_t kind = 0; kind < COUNT_OF(counts); kind++)
        LIST_EACH (struct resource, resource, &tracker.resources[kind])
            *counts[kind] += !resource->orphan;
    LIST_EACH (struct resource, code, &tracker.resources[RESOURCE_CODE])
        ours.loaded_modules += code->held;
    LIST_EACH (struct context, context, &tracker.contexts)
        ours.contexts += context->current != NULL;
    state_unlock();
    sized_write(stats, &ours, sizeof ours);
    return FATRT_OK;
}

static void describe(const struct resource *resource, fatrt_resource_info *info) {
    fatrt_resource_info ours = {.id = resource->id,
                                .context = resource->generation->context->handle,
                                .generation = resource->generation->number,
                                .size = resource->kind == RESOURCE_BUFFER ? resource->size : 0,
                                .kind = public_kinds[resource->kind],
                                .ownership = resource->ownership};
    sized_write(info, &ours, sizeof ours);
}

fatrt_status fatrt_resource_list(fatrt_resource_info *resources, size_t capacity, size_t *count) {
    OUTPUT(count);
    if (capacity)
        TRY(sized_clear(__func__, resources));
    size_t stride = capacity ? resources->struct_size : 0;
    char *rows = (char *)resources;
    for (size_t i = 1; i < capacity; i++)
        memcpy(rows + i * stride, rows, stride);
    state_lock();
    for (size_t kind = 0; kind < COUNT_OF(public_kinds); kind++)
        LIST_EACH (struct resource, resource, &tracker.resources[kind]) {
            if (!resource->orphan && *count < capacity)
                describe(resource, (void *)(rows + *count * stride));
            *count += !resource->orphan;
        }
    state_unlock();
    return FATRT_OK;
}
