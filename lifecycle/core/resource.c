/* Records, checks and releases resources: buffers, streams, events, graphs and loaded code. */
#include "lifecycle/core/resource.h"

#include "lifecycle/api/context.h"
#include "lifecycle/core/capture.h"
#include "lifecycle/shutdown/process.h"

#include <stdlib.h>

static const enum handle_kind handle_kinds[RESOURCE_KINDS] = {[RESOURCE_GRAPH] = HANDLE_GRAPH,
                                                              [RESOURCE_EVENT] = HANDLE_EVENT,
                                                              [RESOURCE_STREAM] = HANDLE_STREAM,
                                                              [RESOURCE_BUFFER] = HANDLE_BUFFER,
                                                              [RESOURCE_CODE] = HANDLE_MODULE};

vendor_code resource_destroy_native(const struct backend *ops, const struct resource *resource) {
    switch (resource->kind) {
    case RESOURCE_GRAPH:
        return graph_destroy_native(ops, resource->graph);
    case RESOURCE_EVENT:
        return ops->event_destroy(resource->event);
    case RESOURCE_STREAM:
        return ops->stream_destroy(resource->stream);
    case RESOURCE_BUFFER:
        return ops->memory_free(resource->memory, resource->address);
    default:
        return ops->code_unload(&resource->code);
    }
}

/* A green context allocates in the primary context, so its memory outlives it. Stream-ordered
 * memory belongs to no context. */
static void note_allocation_id(const struct call *call, struct resource *buffer) {
    struct native_context *home = NULL;
    bool goes_with_context = call->generation->context->primary && buffer->memory != MEMORY_ORDERED;
    if (goes_with_context || !call->ops->memory_identify ||
        call->ops->memory_identify(buffer->address, &buffer->allocation_id, &home) != VENDOR_OK)
        buffer->allocation_id = 0;
}

/* `spare` serves for memory that has no context of its own. */
static vendor_code free_if_still_there(const struct backend *ops, const struct resource *resource,
                                       struct native_context *spare) {
    struct native_context *home = NULL;
    struct native_context *previous = NULL;
    uint64_t id = 0;
    int mode = ops->relaxed_capture_mode;
    if (ops->memory_identify(resource->address, &id, &home) != VENDOR_OK ||
        id != resource->allocation_id)
        return VENDOR_OK;
    vendor_code code = ops->context_push(home ? home : spare, &previous);
    if (code)
        return code;
    bool relaxed = ops->exchange_capture_mode(&mode) == VENDOR_OK;
    code = resource_destroy_native(ops, resource);
    if (relaxed)
        ops->exchange_capture_mode(&mode);
    ops->context_pop(previous);
    return code;
}

vendor_code resource_free_survivor(const struct resource *resource) {
    const struct device *device = resource->generation->context->device;
    const struct backend *ops = device->driver->ops;
    struct native_context *primary = NULL;
    if (!resource_may_have_survived(resource))
        return VENDOR_OK;
    if (resource->memory != MEMORY_ORDERED)
        return free_if_still_there(ops, resource, NULL);
    if (ops->primary_retain(device->ordinal, &primary) != VENDOR_OK)
        return VENDOR_OK;
    vendor_code code = free_if_still_there(ops, resource, primary);
    ops->primary_release(device->ordinal);
    return code;
}

struct resource *resource_record(const struct call *call, const struct resource *prototype,
                                 fatrt_ownership ownership, uint64_t *id) {
    struct resource *resource = malloc(sizeof *resource);
    if (!resource)
        return NULL;
    memcpy(resource, prototype, sizeof *resource);
    resource->generation = call->generation;
    resource->ownership = ownership;
    /* The driver allocates a graph's memory when that graph is launched. */
    resource->held =
        ownership == FATRT_OWN && !(resource->kind == RESOURCE_BUFFER &&
                                    resource->memory == MEMORY_ORDERED && resource->awaited_graph);
    if (resource->held && resource->kind == RESOURCE_BUFFER)
        note_allocation_id(call, resource);
    state_lock();
    if (id)
        *id = resource->id = handle_open(handle_kinds[prototype->kind], resource);
    bool recorded = !id || *id;
    if (recorded)
        list_append(&tracker.resources[prototype->kind], &resource->link);
    state_unlock();
    if (recorded)
        return resource;
    free(resource);
    return NULL;
}

fatrt_status resource_created(struct call *call, const struct resource *prototype, uint64_t *id) {
    if (resource_record(call, prototype, FATRT_OWN, id))
        return FATRT_OK;
    resource_destroy_native(call->ops, prototype);
    return fail_no_memory(call->subject);
}

fatrt_status resource_check_ownership(const struct call *call, fatrt_ownership ownership) {
    if (ownership == FATRT_OWN || ownership == FATRT_BORROW)
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                "%d is neither FATRT_OWN nor FATRT_BORROW.", (int)ownership);
}

fatrt_status resource_adopt(struct call *call, fatrt_context context, fatrt_ownership ownership,
                            const struct resource *prototype, uint64_t *id) {
    TRY(resource_check_ownership(call, ownership));
    TRY(context_use(call, context));
    if (prototype->kind == RESOURCE_EVENT && call->ops->id == FATRT_BACKEND_HOST)
        return fail(FATRT_ERROR_UNSUPPORTED, call->subject, "the host has no native events.");
    return resource_record(call, prototype, ownership, id) ? FATRT_OK
                                                           : fail_no_memory(call->subject);
}

fatrt_status resource_use(struct call *call, enum resource_kind kind, uint64_t id,
                          enum action action, const struct resource **resource) {
    *resource = call_pin(call, handle_kinds[kind], id);
    if (!*resource)
        return call_pin_error(call);
    call->on_polled_handle = is_safe_to_poll(*resource);
    return call_check_context(call, (*resource)->generation, action);
}

fatrt_status resource_use_stream(struct call *call, fatrt_stream stream,
                                 struct native_stream **native) {
    *native = NULL;
    if (stream.id == 0)
        return FATRT_OK;
    const struct resource *resource = call_pin(call, HANDLE_STREAM, stream.id);
    if (!resource)
        return call_pin_error(call);
    if (resource->generation == call->generation) {
        *native = resource->stream;
        return FATRT_OK;
    }
    /* If the stream's own context is gone, report that in preference. */
    CALL_BEGIN_AS(other, call->subject);
    TRY(call_check_context(&other, resource->generation, ACTION_WORK));
    return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                "the stream belongs to another context, on device %d.", other.device->ordinal);
}

/* Code that outlives its context is unloaded whatever the state of that context. */
static fatrt_status check_library_release(struct call *call, const struct resource *library,
                                          bool *deferred) {
    struct device *device = library->generation->context->device;
    struct context_state state;
    call->action = ACTION_RELEASE;
    TRY(call_query_state(call, device, NULL, &state));
    state.shut_down |= device->driver->busy_contexts != 0;
    state.shut_down |= !library->held && library->ownership == FATRT_OWN;
    state.poisoned = state.poisoned && !is_library(library);
    *deferred = state.shut_down;
    return context_is_alive(state) ? call_relax(call) : call_apply_policy(call, state);
}

static fatrt_status check_release(struct call *call, const struct resource *resource,
                                  bool *deferred) {
    if (outlives_context(resource))
        return check_library_release(call, resource, deferred);
    fatrt_status status = call_check_context(call, resource->generation, ACTION_RELEASE);
    if (status == FATRT_OK && resource->held)
        status = call_enter_relaxed(call);
    /* A native object that may still exist is kept for a shutdown to release. */
    struct context_state state = tracker_context_state(call->device, resource->generation, true);
    *deferred = !state.lost || resource_may_have_survived(resource);
    return status;
}

static bool may_free_survivor(const struct call *call, const struct resource *resource) {
    return resource_may_have_survived(resource) && !call->device->driver->busy_contexts &&
           context_is_alive(tracker_context_state(call->device, NULL, call->has_driver_access));
}

fatrt_status resource_release(const char *subject, struct resource *resource) {
    CALL_BEGIN_AS(call, subject);
    bool deferred = false;
    /* Unloading succeeds after a fault. CUDA still unloads, and on HIP the teardown scope makes the
     * call skip the driver. */
    unsigned scope = outlives_context(resource);
    call.thread->nesting.scope_depth += scope;
    fatrt_status status = check_release(&call, resource, &deferred);
    if (status == FATRT_OK && (!call.skipped || may_free_survivor(&call, resource)) &&
        atomic_exchange(&resource->held, false)) {
        vendor_code code = call.skipped ? resource_free_survivor(resource)
                                        : resource_destroy_native(call.ops, resource);
        if (code)
            status = call_failed(&call, code, "release the %s",
                                 handle_kind_name(handle_kinds[resource->kind]));
    }
    call.thread->nesting.scope_depth -= scope;
    if (resource->kind == RESOURCE_GRAPH) {
        fatrt_status unloaded = graph_release_code(subject, resource->graph);
        status = status ? status : unloaded;
    }
    tracker_drop(resource, deferred || (outlives_context(resource) && status != FATRT_OK));
    return status;
}

/* Returns false at exit if a graph that needs the resource is still being launched. */
static bool part_from_graphs(const char *subject, const struct resource *resource) {
    if (resource->kind == RESOURCE_BUFFER && resource->is_in_graph)
        return graphs_break(resource->id, "a buffer of %zu bytes", resource->size);
    uint64_t abandoned = resource->kind == RESOURCE_STREAM || resource->kind == RESOURCE_EVENT
                             ? capture_forget_member(resource)
                             : 0;
    state_lock();
    struct resource *graph = handle_find(HANDLE_GRAPH, abandoned);
    handle_close(abandoned);
    state_unlock();
    if (graph && threads_wait_for(abandoned))
        resource_release(subject, graph);
    return true;
}

fatrt_status resource_take(const char *subject, enum resource_kind kind, uint64_t id,
                           struct resource **taken) {
    *taken = NULL;
    state_lock();
    struct resource *resource = handle_find(handle_kinds[kind], id);
    bool variable = resource && resource->variable_of.id;
    if (resource && !variable)
        handle_close(id);
    state_unlock();
    if (!resource)
        return fail_invalid_handle(subject, handle_kinds[kind], id);
    if (variable)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                    "the buffer is a module's variable, which goes with its module.");
    if (threads_wait_for(id) && part_from_graphs(subject, resource))
        *taken = resource;
    return FATRT_OK;
}

fatrt_status resource_release_handle(const char *subject, enum resource_kind kind, uint64_t id) {
    CALL_BEGIN_AS(call, subject);
    struct resource *resource = NULL;
    if (id == 0)
        return FATRT_OK;
    TRY(call_check_unpinned(&call, handle_kinds[kind], id));
    TRY(resource_take(subject, kind, id, &resource));
    return resource ? resource_release(subject, resource) : FATRT_OK;
}

void resource_discard(const char *subject, enum resource_kind kind, uint64_t id) {
    struct thread *thread = thread_if_known();
    if (!thread)
        return;
    thread->nesting.scope_depth++;
    resource_release_handle(subject, kind, id);
    thread->nesting.scope_depth--;
}
