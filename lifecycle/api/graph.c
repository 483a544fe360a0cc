/* The public calls that capture, launch and destroy graphs. */
#include "lifecycle/core/capture.h"
#include "lifecycle/core/resource.h"
#include "util/process/deadline.h"

#include <stdlib.h>

/* Uses the stream's context, and gives a native stream that can be captured. */
static fatrt_status use_stream(struct call *call, fatrt_stream stream,
                               struct native_stream **native) {
    const struct resource *resource = NULL;
    if (stream.id)
        TRY(resource_use(call, RESOURCE_STREAM, stream.id, ACTION_WORK, &resource));
    if (!resource || is_default_stream(resource->stream))
        return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                    "a default stream cannot be captured.\nUse one from fatrt_stream_create.");
    *native = resource->stream;
    return call_enter(call);
}

/* Records a graph that has no native object yet. Null if memory ran out. */
static struct graph *new_graph(const struct call *call, const struct native_stream *origin) {
    struct graph *graph = calloc(1, sizeof *graph);
    if (!graph)
        return NULL;
    graph->generation = call->generation;
    struct resource prototype = {.kind = RESOURCE_GRAPH, .graph = graph};
    if (set_add(&graph->members, (uintptr_t)origin) &&
        resource_record(call, &prototype, FATRT_OWN, &graph->id))
        return graph;
    blob_free(&graph->members);
    free(graph);
    return NULL;
}

fatrt_status fatrt_capture_begin(fatrt_stream stream) {
    CALL_BEGIN(call);
    struct native_stream *native = NULL;
    bool capturing = false;
    TRY(use_stream(&call, stream, &native));
    TRY(capture_ask_driver(&call, native, &capturing));
    if (capturing || capture_of(&call, native))
        return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__,
                    "the stream is already being captured.");
    struct graph *graph = new_graph(&call, native);
    if (!graph)
        return fail_no_memory(__func__);
    vendor_code code = call.ops->capture_begin ? call.ops->capture_begin(native) : VENDOR_OK;
    if (code) {
        resource_discard(__func__, RESOURCE_GRAPH, graph->id);
        return call_failed(&call, code, "begin a capture");
    }
    state_lock();
    graph->origin = native;
    graph->origin_id = stream.id;
    graph->next_capture = call.generation->captures;
    call.generation->captures = graph;
    state_unlock();
    return FATRT_OK;
}

static fatrt_status check_unbroken(const struct call *call, const struct graph *graph) {
    if (!graph->is_broken)
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_HANDLE, call->subject,
                "the graph needs %s, which has been released.\nCapture the work again.",
                graph->missing);
}

static fatrt_status capture_failed(struct call *call, vendor_code code) {
    return call_failed(call, code, "make a graph%s",
                       code == VENDOR_CAPTURE_INVALIDATED
                           ? " of a capture that a failed call or a wait has invalidated"
                       : code == VENDOR_CAPTURE_UNJOINED
                           ? " while another stream of the capture is not joined back"
                           : "");
}

/* The driver must not instantiate a graph whose module is gone. */
static fatrt_status finish(struct call *call, struct graph *graph, struct native_stream *origin,
                           bool keep) {
    struct native_graph_exec *exec = NULL;
    bool complete = !graph->needs.failed && !graph->steps.failed && !graph->members.failed;
    bool instantiate = keep && complete && !graph->is_broken;
    vendor_code code =
        call->ops->capture_end
            ? call->ops->capture_end(origin, graph->has_priorities, instantiate ? &exec : NULL)
            : VENDOR_OK;
    if (!keep && (code == VENDOR_CAPTURE_INVALIDATED || code == VENDOR_CAPTURE_UNJOINED))
        return FATRT_OK;
    if (code)
        return capture_failed(call, code);
    graph->exec = exec;
    graph->is_ready = instantiate;
    return !keep      ? FATRT_OK
           : complete ? check_unbroken(call, graph)
                      : fail_no_memory(call->subject);
}

static fatrt_status end_capture(const char *subject, fatrt_stream stream, bool keep, uint64_t *id) {
    CALL_BEGIN_AS(call, subject);
    struct native_stream *native = NULL;
    TRY(use_stream(&call, stream, &native));
    TRY(call_relax(&call));
    uint64_t open = capture_of(&call, native);
    const struct resource *resource = open ? call_pin(&call, HANDLE_GRAPH, open) : NULL;
    if (open && !resource)
        return call_pin_error(&call);
    state_lock();
    bool ours =
        resource && resource->graph->origin == native && graph_close_capture(resource->graph);
    state_unlock();
    if (!ours)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                    "fatrt_capture_begin has begun no capture on this stream.");
    *id = open;
    return finish(&call, resource->graph, native, keep);
}

fatrt_status fatrt_capture_end(fatrt_stream stream, fatrt_graph *graph) {
    uint64_t id = 0;
    fatrt_status status = end_capture(__func__, stream, graph, &id);
    if (status != FATRT_OK || !graph)
        resource_discard(__func__, RESOURCE_GRAPH, id);
    if (graph)
        graph->id = status == FATRT_OK ? id : 0;
    return status;
}

/* From its first launch on, the buffers that the graph allocates have memory to use and to free. */
static void note_first_launch(struct graph *graph) {
    if (graph->has_run)
        return;
    state_lock();
    LIST_EACH (struct resource, buffer, &tracker.resources[RESOURCE_BUFFER])
        if (buffer->awaited_graph == graph->id) {
            buffer->awaited_graph = 0;
            buffer->held = true;
        }
    graph->has_run = true;
    state_unlock();
}

/* A kernel may release what a later step needs. */
static fatrt_status replay(struct call *call, const struct graph *graph) {
    const struct step *step = NULL;
    for (size_t i = 0; (step = blob_item(&graph->steps, i, sizeof *step)); i++) {
        TRY(check_unbroken(call, graph));
        TRY(step->run(call, step->data));
    }
    return FATRT_OK;
}

/* The driver leaves it to its caller to keep two threads from launching one graph at once. */
static fatrt_status launch_alone(struct call *call, struct graph *graph,
                                 struct native_stream *stream) {
    const struct thread *other = NULL;
    for (unsigned pauses = 0;
         !atomic_compare_exchange_strong(&graph->launcher, &other, call->thread); other = NULL) {
        if (other == call->thread)
            return fail(FATRT_ERROR_BUSY, call->subject,
                        "this call has interrupted a launch of the same graph.");
        pause_before(INT64_MAX, &pauses);
    }
    vendor_code code = call->ops->graph_launch(graph->exec, stream);
    graph->launcher = NULL;
    return call_result(call, code, "launch the graph");
}

fatrt_status fatrt_graph_launch(fatrt_graph graph, fatrt_stream stream) {
    CALL_BEGIN(call);
    const struct resource *resource = NULL;
    struct native_stream *native = NULL;
    TRY(resource_use(&call, RESOURCE_GRAPH, graph.id, ACTION_WORK, &resource));
    TRY(resource_use_stream(&call, stream, &native));
    TRY(check_unbroken(&call, resource->graph));
    if (!resource->graph->is_ready)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__, "the graph's capture has not ended.");
    if (capture_of(&call, native))
        return fail(FATRT_ERROR_UNSUPPORTED, __func__, "a graph's launch cannot be captured.");
    TRY(call_enter(&call));
    TRY(call.ops->is_synchronous ? replay(&call, resource->graph)
                                 : launch_alone(&call, resource->graph, native));
    note_first_launch(resource->graph);
    return FATRT_OK;
}

fatrt_status fatrt_graph_destroy(fatrt_graph graph) {
    return resource_release_handle(__func__, RESOURCE_GRAPH, graph.id);
}
