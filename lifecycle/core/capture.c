/* Keeps the record of each open capture in step with the calls on its streams. Keeps the code that
 * a graph needs loaded, and stops the graph from being launched once anything else is released. */
#include "lifecycle/core/capture.h"

#include "lifecycle/core/resource.h"

#include <stdlib.h>

uint64_t capture_find(const struct call *call, const struct native_stream *stream) {
    state_lock();
    const struct graph *graph = graph_capturing(call->generation, stream);
    uint64_t id = graph ? graph->id : 0;
    state_unlock();
    return id;
}

fatrt_status capture_ask_driver(struct call *call, struct native_stream *stream, bool *capturing) {
    *capturing = false;
    if (!stream || !call->ops->stream_is_capturing)
        return FATRT_OK;
    return call_result(call, call->ops->stream_is_capturing(stream, capturing),
                       "tell whether the stream is being captured");
}

struct graph *capture_if_open(uint64_t graph) {
    const struct resource *resource = handle_find(HANDLE_GRAPH, graph);
    return resource && resource->graph->origin ? resource->graph : NULL;
}

/* Call with the state lock. Returns false if memory ran out. */
static bool add_need(uint64_t graph, uint64_t needed) {
    struct graph *open = capture_if_open(graph);
    struct resource *buffer = handle_find(HANDLE_BUFFER, needed);
    if (buffer)
        buffer->is_in_graph = true;
    return !open || !needed || set_add(&open->needs, needed);
}

fatrt_status capture_need(const struct call *call, uint64_t graph, uint64_t needed) {
    state_lock();
    bool added = add_need(graph, needed);
    state_unlock();
    return added ? FATRT_OK : fail_no_memory(call->subject);
}

fatrt_status capture_need_buffer(const struct call *call, uint64_t graph, fatrt_buffer buffer) {
    const struct resource *resource = handle_find(HANDLE_BUFFER, buffer.id);
    if (!resource) /* another thread is waiting to release it */
        return fail_invalid_handle(call->subject, HANDLE_BUFFER, buffer.id);
    return capture_need(call, graph,
                        resource->ownership == FATRT_OWN ? buffer.id : resource->variable_of.id);
}

/* A buffer that is lost, released or not allocated yet may share its address with another. */
static bool holds(const struct resource *buffer, uintptr_t address, uint64_t graph) {
    return address - (uintptr_t)buffer->address < buffer->size &&
           (buffer->held || buffer->awaited_graph == graph) &&
           !generation_is_over(buffer->generation) && handle_find(HANDLE_BUFFER, buffer->id);
}

fatrt_status capture_need_address(const struct call *call, uint64_t graph, uintptr_t address) {
    bool added = true;
    state_lock();
    LIST_EACH (struct resource, buffer, &tracker.resources[RESOURCE_BUFFER])
        if (holds(buffer, address, graph))
            added = added && add_need(graph, buffer->id);
    state_unlock();
    return added ? FATRT_OK : fail_no_memory(call->subject);
}

fatrt_status capture_add_step(const struct call *call, uint64_t graph, struct step step) {
    state_lock();
    struct graph *open = capture_if_open(graph);
    struct step *added = open && step.data ? blob_add_item(&open->steps, sizeof step) : NULL;
    if (added)
        *added = step;
    state_unlock();
    if (!added)
        free(step.data);
    return added || !open ? FATRT_OK : fail_no_memory(call->subject);
}

/* Call with the state lock. */
static void leave(const struct generation *generation, const void *member) {
    struct graph *graph = graph_capturing(generation, member);
    if (graph)
        set_remove(&graph->members, (uintptr_t)member);
}

static fatrt_status follow(const struct call *call, const void *follower, const void *leader,
                           bool leaves_its_own) {
    if (!call->generation->captures)
        return FATRT_OK;
    state_lock();
    if (leaves_its_own)
        leave(call->generation, follower);
    struct graph *graph = graph_capturing(call->generation, leader);
    bool added = !graph || graph_capturing(call->generation, follower) ||
                 set_add(&graph->members, (uintptr_t)follower);
    state_unlock();
    return added ? FATRT_OK : fail_no_memory(call->subject);
}

fatrt_status capture_note_record(const struct call *call, const struct native_event *event,
                                 const struct native_stream *stream) {
    return follow(call, event, stream, true);
}

fatrt_status capture_note_wait(const struct call *call, const struct native_stream *stream,
                               const struct native_event *event) {
    return is_default_stream(stream) ? FATRT_OK : follow(call, stream, event, false);
}

/* Several handles may borrow one native object, and it goes only with the one that owns it. */
uint64_t capture_forget_member(const struct resource *member) {
    const void *native = member->kind == RESOURCE_STREAM ? (void *)member->stream : member->event;
    if (!member->generation->captures)
        return 0;
    state_lock();
    const struct graph *graph = graph_capturing(member->generation, native);
    bool ends =
        graph && graph->origin == native && (member->held || graph->origin_id == member->id);
    uint64_t abandoned = ends ? graph->id : 0;
    if (member->held)
        leave(member->generation, native);
    state_unlock();
    return abandoned;
}

/* Call with the state lock. The program never got the handle of a graph whose capture is open, so
 * that handle ends here, and a shutdown frees the record. */
static struct native_stream *give_up(struct graph *graph) {
    struct resource *resource = handle_find(HANDLE_GRAPH, graph->id);
    if (resource && graph->origin) {
        handle_close(graph->id);
        resource->orphan = true;
    }
    return graph_close_capture(graph);
}

void captures_discard(const struct generation *generation) {
    const struct backend *ops = driver_of(generation)->ops;
    while (generation->captures) {
        state_lock();
        struct graph *graph = generation->captures;
        struct native_stream *origin = graph ? give_up(graph) : NULL;
        state_unlock();
        if (origin)
            ops->capture_end(origin, false, NULL);
    }
}

/* As an orphan, the code is also released and freed by a shutdown. */
bool graphs_keep(uint64_t module, struct resource *code) {
    state_lock();
    bool needed = !tracker.shut_down && graph_needing(module);
    for (; needed && code; code = code->next_code) {
        code->kept_for_graphs = module;
        code->orphan = true;
    }
    state_unlock();
    return needed;
}

/* Call with the state lock. */
static struct resource *take_unneeded_code(void) {
    LIST_EACH (struct resource, code, &tracker.resources[RESOURCE_CODE])
        if (code->kept_for_graphs && !graph_needing(code->kept_for_graphs)) {
            code->kept_for_graphs = 0;
            code->orphan = false;
            return code;
        }
    return NULL;
}

fatrt_status graph_release_code(const char *subject, struct graph *graph) {
    fatrt_status status = FATRT_OK;
    for (;;) {
        state_lock();
        blob_free(&graph->needs);
        struct resource *code = take_unneeded_code();
        state_unlock();
        if (!code)
            return status;
        fatrt_status released = resource_release(subject, code);
        status = status ? status : released;
    }
}

bool graphs_break(uint64_t needed, const char *format, ...) {
    struct text name;
    va_list args;
    text_clear(&name);
    va_start(args, format);
    text_add_va(&name, format, args);
    va_end(args);
    for (;;) {
        state_lock();
        uint64_t graph = graph_break_next(needed, name.chars);
        state_unlock();
        if (!graph || !threads_wait_for(graph))
            return !graph;
    }
}

vendor_code graph_destroy_native(const struct backend *ops, struct graph *graph) {
    state_lock();
    struct native_stream *origin = give_up(graph);
    state_unlock();
    if (origin && ops->capture_end) /* it fails for a capture that is invalid, and still ends it */
        ops->capture_end(origin, false, NULL);
    vendor_code code = graph->exec ? ops->graph_destroy(graph->exec) : VENDOR_OK;
    for (struct cursor next = cursor_at(blob_span(&graph->memory), 0); cursor_more(&next);) {
        vendor_code freed =
            ops->memory_free(FATRT_MEMORY_DEVICE, (void *)(uintptr_t)cursor_u64(&next));
        code = code ? code : freed;
    }
    return code;
}
