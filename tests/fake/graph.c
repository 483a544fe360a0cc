/* The fake driver's captures and graphs. Only those of the relaxed mode, which fatrt uses, count as
 * leaks: the tests' own graphs are never destroyed. */
#include "tests/fake/fake.h"

static cuda_graph captures;

/* A capture ends with its stream. */
static bool is_open(const struct native_graph *graph) {
    return graph && graph->origin && !graph->origin->object.dead;
}

cuda_graph fake_capture_of(cuda_stream stream) {
    return (uintptr_t)stream > 2 && is_open(stream->capture) ? stream->capture : NULL;
}

bool fake_is_capturing(cuda_stream stream) {
    if (stream)
        return fake_capture_of(stream);
    cuda_graph graph = captures;
    while (graph && (!is_open(graph) || graph->relaxed))
        graph = graph->next_capture;
    return graph;
}

bool fake_ruin_captures(bool relaxed_too) {
    bool any = false;
    for (cuda_graph graph = captures; graph; graph = graph->next_capture)
        if (is_open(graph) &&
            (!graph->relaxed || (relaxed_too && graph->object.context == fake_current())))
            any = graph->ruined = true;
    return any;
}

void fake_join_capture(cuda_stream stream, cuda_event event) {
    cuda_graph graph = event->capture;
    if (!is_open(graph) || (uintptr_t)stream <= 2)
        return;
    graph->forks += stream->capture != graph;
    graph->forks -= stream == graph->origin && event->recorded_on != stream;
    stream->capture = graph;
}

int fake_add_node(cuda_stream stream, const struct node *node) {
    blob_append(&stream->capture->nodes, (struct span){(const uint8_t *)node, sizeof *node});
    return stream->capture->ruined ? 901 : 0;
}

static cuda_graph new_graph(bool relaxed) {
    cuda_graph graph = fake_new(FAKE_GRAPH, sizeof *graph, fake_current());
    graph->relaxed = graph->object.counted = relaxed;
    fake_control.live[FAKE_GRAPH] -= !relaxed;
    return graph;
}

int cuStreamBeginCapture_v2(cuda_stream stream, int mode) {
    ENTER(NEEDS_CONTEXT);
    int code = (uintptr_t)stream <= 2 ? 900 : fake_check_stream(stream);
    if (code || fake_capture_of(stream))
        return code ? code : 401;
    stream->capture = new_graph(mode == CUDA_CAPTURE_RELAXED);
    stream->capture->origin = stream;
    stream->capture->next_capture = captures;
    captures = stream->capture;
    return 0;
}

int cuStreamIsCapturing(cuda_stream stream, int *status) {
    ENTER(IS_QUESTION);
    *status = fake_capture_of(stream) ? 1 + stream->capture->ruined : 0;
    return fake_check_stream(stream);
}

static void destroy(cuda_graph graph) {
    fake_kill(&graph->object);
    blob_free(&graph->nodes);
}

int cuStreamEndCapture(cuda_stream stream, cuda_graph *made) {
    ENTER(NEEDS_CONTEXT | IS_RELEASE);
    int code = fake_check_stream(stream);
    cuda_graph graph = fake_capture_of(stream);
    if (code || !graph || graph->origin != stream)
        return code ? code : graph ? 903 : 401;
    graph->origin = NULL;
    cuda_graph *link = &captures;
    while (*link != graph)
        link = &(*link)->next_capture;
    *link = graph->next_capture;
    code = graph->ruined ? 901 : graph->forks > 0 ? 904 : entry.injected;
    if (code)
        destroy(graph);
    *made = code ? NULL : graph;
    return code;
}

int cuGraphDestroy(cuda_graph graph) {
    ENTER(IS_RELEASE);
    int code = fake_check(&graph->object, 1);
    destroy(graph);
    return code ? code : entry.injected;
}

int cuGraphInstantiateWithFlags(cuda_graph_exec *exec, cuda_graph graph, unsigned long long flags) {
    ENTER(NEEDS_CONTEXT);
    const struct node *node = NULL;
    for (size_t i = 0; (node = blob_item(&graph->nodes, i, sizeof *node)); i++)
        if (node->kind == NODE_LAUNCH && fake_check(&node->work.function->module->object, 400))
            return 400;
    cuda_graph copy = new_graph(graph->relaxed);
    blob_append(&copy->nodes, blob_span(&graph->nodes));
    copy->frees_on_launch = flags & CUDA_GRAPH_AUTO_FREE;
    fake_control.graph_flags = flags;
    *exec = (cuda_graph_exec)copy;
    return 0;
}

int cuGraphExecDestroy(cuda_graph_exec exec) {
    ENTER(IS_RELEASE);
    cuda_graph graph = (cuda_graph)exec;
    int code = fake_check(&graph->object, 1);
    if (code)
        return code;
    fake_release(&graph->object);
    destroy(graph);
    return entry.injected;
}

static int launch(cuda_graph_exec exec, cuda_stream stream) {
    ENTER(NEEDS_CONTEXT);
    const struct native_graph *graph = (cuda_graph)exec;
    const struct node *node = NULL;
    int code = fake_check_stream(stream);
    code = code ? code : fake_check(&graph->object, 1);
    for (size_t i = 0; !code && (node = blob_item(&graph->nodes, i, sizeof *node)); i++)
        code = node->kind == NODE_LAUNCH ? fake_submit(&node->work, stream)
                                         : fake_run_memory_node(node, graph->frees_on_launch);
    return code;
}

int cuGraphLaunch(cuda_graph_exec exec, cuda_stream stream) {
    cuda_graph graph = (cuda_graph)exec;
    if (graph->launches++)
        fake_crash("two threads launched one graph at once");
    int code = launch(exec, stream);
    graph->launches--;
    return code;
}
