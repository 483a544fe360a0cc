/* A scenario's steps on fatrt. */
#include "tests/scenario/steps.h"

#include <fatrt/fatrt.h>

fatrt_module kernels_module(void);

static fatrt_context context;
static fatrt_kernel set, slow;

bool step_start(void) {
    return !fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) &&
           !fatrt_module_kernel(kernels_module(), context, "set", &set) &&
           !fatrt_module_kernel(kernels_module(), context, "slow", &slow);
}

bool step_allocate(enum memory_kind kind, struct memory *memory) {
    static const fatrt_memory kinds[] = {[DEVICE] = FATRT_MEMORY_DEVICE,
                                         [MANAGED] = FATRT_MEMORY_MANAGED,
                                         [PINNED] = FATRT_MEMORY_PINNED};
    fatrt_buffer buffer;
    void *address = NULL;
    bool made = !fatrt_buffer_alloc(context, kinds[kind], sizeof(int), &buffer) &&
                !fatrt_buffer_address(buffer, &address);
    *memory = (struct memory){kind, address, buffer.id};
    return made;
}

bool step_free(struct memory memory) {
    return !fatrt_buffer_free((fatrt_buffer){memory.handle});
}

bool step_read(struct memory memory, int *value) {
    return !fatrt_buffer_read((fatrt_buffer){memory.handle}, 0, value, sizeof *value);
}

bool step_create_stream(struct stream *stream) {
    fatrt_stream made;
    fatrt_status status = fatrt_stream_create(context, FATRT_STREAM_NON_BLOCKING, &made);
    stream->handle = made.id;
    return !status;
}

bool step_wait(struct stream stream) {
    return !fatrt_stream_wait((fatrt_stream){stream.handle});
}

bool step_destroy_stream(struct stream stream) {
    return !fatrt_stream_destroy((fatrt_stream){stream.handle});
}

bool step_wait_for_device(void) {
    return !fatrt_context_wait(context);
}

static bool launch(fatrt_kernel kernel, struct stream stream, void *const *args) {
    fatrt_launch request = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1},
                                        .stream = {stream.handle}, .args = args);
    return !fatrt_kernel_launch(kernel, context, &request);
}

bool step_launch_set(struct stream stream, struct memory memory, int value) {
    return launch(set, stream, (void *[]){(void *)&memory.address, &value});
}

/* On the host a launch returns only when its kernel has ended. */
bool step_launch_slow(struct stream stream, uint32_t milliseconds) {
    fatrt_context_info info = FATRT_STRUCT(fatrt_context_info);
    if (!fatrt_context_describe(context, &info) && info.backend == FATRT_BACKEND_HOST)
        milliseconds = 0;
    return launch(slow, stream, (void *[]){&milliseconds});
}

bool step_allocate_in_order(struct stream stream, struct memory *memory) {
    fatrt_buffer buffer;
    void *address = NULL;
    bool made = !fatrt_buffer_alloc_async(context, sizeof(int), (fatrt_stream){stream.handle},
                                          &address, &buffer);
    *memory = (struct memory){DEVICE, address, buffer.id};
    return made;
}

bool step_free_in_order(struct stream stream, struct memory memory) {
    return !fatrt_buffer_free_async((fatrt_buffer){memory.handle}, (fatrt_stream){stream.handle});
}

bool step_begin_capture(struct stream stream) {
    return !fatrt_capture_begin((fatrt_stream){stream.handle});
}

bool step_end_capture(struct stream stream, struct graph *graph) {
    fatrt_graph made;
    fatrt_status status = fatrt_capture_end((fatrt_stream){stream.handle}, &made);
    graph->handle = made.id;
    return !status;
}

bool step_launch_graph(struct stream stream, struct graph graph) {
    return !fatrt_graph_launch((fatrt_graph){graph.handle}, (fatrt_stream){stream.handle});
}

static void run_handler(void *handler) {
    (__extension__(void (*)(void)) handler)();
}

bool step_at_exit(void (*handler)(void)) {
    return !fatrt_teardown_add(run_handler, __extension__(void *) handler, FATRT_NO_MODULE, NULL);
}
