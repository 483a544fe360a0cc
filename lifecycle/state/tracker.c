/* Updates the tracker's record of drivers, contexts and resources. */
#include "lifecycle/state/tracker.h"

#include "lifecycle/state/graph.h"
#include "util/process/lock.h"
#include "util/process/log.h"

#include <inttypes.h>
#include <stdlib.h>

struct tracker tracker = {
    .contexts = LIST_EMPTY(tracker.contexts),
    .resources = {LIST_EMPTY(tracker.resources[0]), LIST_EMPTY(tracker.resources[1]),
                  LIST_EMPTY(tracker.resources[2]), LIST_EMPTY(tracker.resources[3]),
                  LIST_EMPTY(tracker.resources[4])}};

void tracker_note_fault(struct device *device, vendor_code code) {
    vendor_code none = VENDOR_OK;
    atomic_compare_exchange_strong(&device->fault->code, &none, code);
}

void tracker_note_code(struct device *device, vendor_code code) {
    if (code == VENDOR_DEINITIALIZED)
        device->driver->deinitialized = true;
    else if (code ==
             VENDOR_NOT_INITIALIZED) /* after _Fork or clone, which run no atfork handlers */
        device->driver->forked = true;
    else if (is_sticky(code))
        tracker_note_fault(device, code);
}

bool tracker_note_id(struct generation *generation, vendor_code code, uint64_t native_id) {
    struct device *device = generation->context->device;
    if (code == VENDOR_OK && native_id == generation->native_id)
        return true;
    if (code != VENDOR_OK && code != VENDOR_CONTEXT_DESTROYED && code != VENDOR_INVALID_CONTEXT) {
        tracker_note_code(device, code);
        return !context_is_alive(tracker_context_state(device, NULL, true));
    }
    if (!atomic_exchange(&generation->lost, true))
        log_print(FATRT_LOG_INFO, "generation %" PRIu64 " of a context on device %d has ended",
                  generation->number, device->ordinal);
    return true;
}

struct context *tracker_add_context(struct device *device, bool primary) {
    struct context *context = calloc(1, sizeof *context);
    if (!context)
        return NULL;
    context->device = device;
    context->primary = primary;
    list_append(&tracker.contexts, &context->link);
    context->next_live = tracker.live_contexts;
    tracker.live_contexts = context;
    return context;
}

struct generation *tracker_add_generation(struct context *context, struct native_context *native,
                                          uint64_t native_id) {
    struct generation *generation = malloc(sizeof *generation);
    struct generation *previous = context->current;
    if (!generation)
        return NULL;
    *generation = (struct generation){.context = context,
                                      .previous = previous,
                                      .native = native,
                                      .native_id = native_id,
                                      .number = previous ? previous->number + 1 : 1,
                                      .restarts = tracker.restarts};
    context->current = generation;
    return generation;
}

/* A context that a shutdown has left a thread or a mark in stays, for the next shutdown. */
static bool is_finished(const struct context *context) {
    const struct generation *generation = context->current;
    return !context->primary && generation && generation->lost && !context->sync_thread.started &&
           !context->drain_timed_out;
}

struct context *tracker_find_context(const struct driver *driver,
                                     const struct native_context *native) {
    struct context *_Atomic *link = &tracker.live_contexts;
    for (struct context *context; (context = *link);) {
        const struct generation *generation = context->current;
        if (context->device->driver == driver && generation && generation->native == native &&
            (context->primary || !generation->lost))
            return context;
        if (is_finished(context))
            *link = context->next_live;
        else
            link = &context->next_live;
    }
    return NULL;
}

void tracker_set_drain_timed_out(struct context *context, bool timed_out) {
    if (atomic_exchange(&context->drain_timed_out, timed_out) != timed_out)
        context->device->driver->busy_contexts += timed_out ? 1U : -1U;
}

void tracker_delete(struct resource *resource) {
    list_unlink(&resource->link);
    if (resource->kind == RESOURCE_CODE)
        free(resource->jit);
    if (resource->kind == RESOURCE_GRAPH)
        graph_free(resource->graph);
    free(resource);
}

void tracker_drop(struct resource *resource, bool keep_for_shutdown) {
    state_lock();
    /* A shutdown may be releasing a held resource right now. */
    if (tracker.exited || (resource->held && (keep_for_shutdown || tracker.shut_down)))
        resource->orphan = true;
    else
        tracker_delete(resource);
    state_unlock();
}

bool tracker_note_fork(void) {
    bool any = false;
    for (size_t i = 0; i < BACKEND_SLOTS; i++)
        if (tracker.drivers[i]) {
            tracker.drivers[i]->forked = true;
            any = true;
        }
    return any;
}

void tracker_free(void) {
    for (size_t kind = 0; kind < RESOURCE_KINDS; kind++)
        for (struct list *node; (node = list_pop(&tracker.resources[kind]));) {
            *node = (struct list)LIST_EMPTY(*node);
            tracker_delete((struct resource *)node);
        }
    tracker.live_contexts = tracker.default_context = NULL;
    for (struct list *node; (node = list_pop(&tracker.contexts)); free(node))
        for (struct generation *next = ((struct context *)node)->current; next;) {
            struct generation *generation = next;
            next = generation->previous;
            free(generation);
        }
    for (size_t i = 0; i < BACKEND_SLOTS; i++)
        free(atomic_exchange(&tracker.drivers[i], NULL));
}
