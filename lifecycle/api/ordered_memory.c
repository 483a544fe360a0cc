/* The public calls that allocate and free memory in the order of a stream, or inside a capture.
 * Where the driver cannot, ordinary memory serves: it is there early, and its free waits. */
#include "lifecycle/api/context.h"
#include "lifecycle/core/capture.h"
#include "lifecycle/core/resource.h"

/* Sets `graph` to the stream's capture, or to 0. The memory of a graph that the tracker does not
 * know would come and go unseen. */
static fatrt_status find_capture(struct call *call, struct native_stream *stream, uint64_t *graph) {
    bool foreign = false;
    TRY(call_enter_relaxed(call));
    *graph = capture_of(call, stream);
    if (!*graph)
        TRY(capture_ask_driver(call, stream, &foreign));
    return foreign ? fail(FATRT_ERROR_UNSUPPORTED, call->subject,
                          "the stream is in a capture that fatrt_capture_begin did not begin.")
                   : FATRT_OK;
}

static vendor_code allocate(const struct backend *ops, struct native_stream *stream,
                            struct resource *buffer) {
    vendor_code code = ops->memory_alloc_async
                           ? ops->memory_alloc_async(buffer->size, stream, &buffer->address)
                           : VENDOR_NOT_SUPPORTED;
    buffer->memory = code == VENDOR_NOT_SUPPORTED ? FATRT_MEMORY_DEVICE : MEMORY_ORDERED;
    return code == VENDOR_NOT_SUPPORTED
               ? ops->memory_alloc(buffer->memory, buffer->size, &buffer->address)
               : code;
}

static fatrt_status record(struct call *call, struct native_stream *stream,
                           const struct resource *prototype, uint64_t *id) {
    uint64_t graph = prototype->awaited_graph;
    if (prototype->memory != MEMORY_ORDERED) {
        TRY(resource_created(call, prototype, id));
    } else if (!resource_record(call, prototype, FATRT_OWN, id)) {
        call->ops->memory_free_async(prototype->address, stream);
        return fail_no_memory(call->subject);
    }
    fatrt_status status = graph ? capture_need(call, graph, *id) : FATRT_OK;
    if (status != FATRT_OK)
        resource_discard(call->subject, RESOURCE_BUFFER, *id);
    return status;
}

fatrt_status fatrt_buffer_alloc_async(fatrt_context context, size_t size, fatrt_stream stream,
                                      void **address, fatrt_buffer *buffer) {
    uint64_t id = 0;
    if (buffer)
        buffer->id = 0;
    OUTPUT(address);
    CALL_BEGIN(call);
    struct native_stream *native = NULL;
    uint64_t graph = 0;
    TRY(context_of_stream(__func__, stream, &context));
    TRY(context_use(&call, context));
    TRY(resource_use_stream(&call, stream, &native));
    if (size == 0)
        return FATRT_OK;
    TRY(find_capture(&call, native, &graph));
    struct resource prototype = {.kind = RESOURCE_BUFFER, .size = size, .awaited_graph = graph};
    vendor_code code = allocate(call.ops, native, &prototype);
    if (code)
        return call_failed(&call, code, "allocate %zu bytes", size);
    TRY(record(&call, native, &prototype, &id));
    *address = prototype.address;
    if (buffer)
        buffer->id = id;
    return FATRT_OK;
}

/* Where a buffer is to be freed. With `queued` false, it is released as any other resource. */
struct free_plan {
    struct native_stream *stream;
    uint64_t graph;
    bool queued;
    fatrt_status failure; /* that the call returns, though it still ends the handle */
};

static fatrt_status plan_free(struct call *call, fatrt_buffer handle, fatrt_stream stream,
                              struct free_plan *plan) {
    struct context_state state;
    const struct resource *buffer = call_pin(call, HANDLE_BUFFER, handle.id);
    if (!buffer)
        return call_pin_error(call);
    struct generation *generation = buffer->generation;
    call->action = ACTION_RELEASE;
    plan->failure = call_query_state(call, generation->context->device, generation, &state);
    if (plan->failure || !context_is_alive(state))
        return FATRT_OK;
    TRY(resource_use_stream(call, stream, &plan->stream));
    plan->failure = find_capture(call, plan->stream, &plan->graph);
    if (plan->failure || call->skipped)
        return plan->failure == FATRT_ERROR_UNSUPPORTED ? plan->failure : FATRT_OK;
    if (plan->graph && buffer->awaited_graph != plan->graph)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                    "a capture can free only what it has allocated.\nFree the buffer after the "
                    "graph's last launch.");
    plan->queued = plan->graph || (buffer->memory == MEMORY_ORDERED && buffer->held);
    return FATRT_OK;
}

/* The graph no longer needs the buffer's handle. It frees ordinary memory when it is destroyed. */
static bool give_to_graph(uint64_t graph, uint64_t id) {
    state_lock();
    struct graph *open = capture_if_open(graph);
    struct resource *buffer = handle_find(HANDLE_BUFFER, id);
    bool given =
        open && buffer && (!buffer->held || set_add(&open->memory, (uintptr_t)buffer->address));
    if (given) {
        buffer->held = false;
        buffer->awaited_graph = 0;
        set_remove(&open->needs, id);
    }
    state_unlock();
    return given;
}

fatrt_status fatrt_buffer_free_async(fatrt_buffer buffer, fatrt_stream stream) {
    CALL_BEGIN(call);
    struct free_plan plan = {0};
    struct resource *taken = NULL;
    if (buffer.id == 0)
        return FATRT_OK;
    TRY(call_check_unpinned(&call, HANDLE_BUFFER, buffer.id));
    TRY(plan_free(&call, buffer, stream, &plan));
    if (plan.queued && plan.graph && !give_to_graph(plan.graph, buffer.id))
        plan = (struct free_plan){.failure = fail_no_memory(__func__)};
    TRY(resource_take(__func__, RESOURCE_BUFFER, buffer.id, &taken));
    if (!taken || !plan.queued) {
        fatrt_status released = taken ? resource_release(__func__, taken) : FATRT_OK;
        return released ? released : plan.failure;
    }
    taken->held = false;
    vendor_code code = taken->memory == MEMORY_ORDERED
                           ? call.ops->memory_free_async(taken->address, plan.stream)
                           : VENDOR_OK;
    tracker_drop(taken, false);
    return call_result(&call, code, "release the buffer");
}
