/* Each allocation and each driver call of a whole life fails in turn. */
#include "tests/support/test.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    NOTHING_FAILED = 42
};

static bool of_driver;
static _Atomic long *countdown;
static cuda_context own;

/* A step that the failure hits says so, and works when it is tried again. */
#define STEP(call)                                                                                 \
    if (failed(call, #call))                                                                       \
    OK(call)

static bool failed(fatrt_status status, const char *what) {
    CHECK(status == FATRT_OK || *countdown == 0, "%s failed: %s", what, fatrt_error_message());
    CHECK(status == FATRT_OK || fatrt_error_message()[0] || !of_driver, "%s said nothing", what);
    CHECK(status == FATRT_OK ||
              status == (of_driver ? FATRT_ERROR_DRIVER : FATRT_ERROR_OUT_OF_MEMORY) ||
              (!of_driver && status == FATRT_ERROR_INVALID_HANDLE),
          "%s gave %s: %s", what, fatrt_status_name(status), fatrt_error_message());
    return status != FATRT_OK;
}

/* A release ends its handle even if it fails. */
#define RELEASE(call) failed(call, #call)

static void do_nothing(void *unused) {
    (void)unused;
}

static void use_module(fatrt_module module, fatrt_context context) {
    fatrt_kernel kernel;
    fatrt_buffer buffer;
    fatrt_buffer bias;
    fatrt_stream stream;
    fatrt_event event;
    void *out = NULL;
    uint32_t bytes = 64 * 1024;
    int stored = 0;
    STEP(fatrt_module_preload(module, context));
    STEP(fatrt_module_kernel(module, context, "through_shared", &kernel));
    STEP(fatrt_module_variable(module, context, "bias", &bias));
    STEP(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof stored, &buffer));
    STEP(fatrt_buffer_address(buffer, &out));
    STEP(fatrt_stream_create(context, 0, &stream));
    STEP(fatrt_event_create(context, 0, &event));
    fatrt_launch launch = one_thread(stream, (void *[]){(void *)&out, &bytes}, 2);
    launch.shared_bytes = bytes;
    STEP(fatrt_buffer_fill_async(buffer, 0, 0, sizeof stored, stream));
    STEP(fatrt_kernel_launch(kernel, context, &launch));
    STEP(fatrt_event_record(event, stream));
    STEP(fatrt_stream_wait_event(FATRT_DEFAULT_STREAM, event));
    STEP(fatrt_event_wait(event));
    STEP(fatrt_buffer_read(buffer, 0, &stored, sizeof stored));
    CHECK(stored == (int)bytes, "wrong result");
    RELEASE(fatrt_buffer_free(buffer));
    RELEASE(fatrt_stream_destroy(stream));
}

/* Does something that is not under test. */
#define UNHINDERED(step)                                                                           \
    do {                                                                                           \
        long left = atomic_exchange(countdown, 0);                                                 \
        step;                                                                                      \
        *countdown = left;                                                                         \
    } while (0)

static void use_own_context(fatrt_module module) {
    fatrt_context context;
    fatrt_module adopted;
    cuda_module native = NULL;
    UNHINDERED(RAW(cuCtxCreate_v4(&own, NULL, 0, 0)));
    UNHINDERED(RAW(cuModuleLoadData(&native, read_file(kernels_path()).data)));
    STEP(fatrt_context_current(FATRT_BACKEND_DEFAULT, &context));
    STEP(fatrt_module_adopt(context, native, FATRT_NATIVE_MODULE, FATRT_OWN, &adopted));
    use_module(adopted, context);
    RELEASE(fatrt_module_unload(adopted));
    UNHINDERED(RAW(cuDevicePrimaryCtxReset_v2(0)));
    use_module(module, context);
}

static void use_assertions(fatrt_context context) {
    fatrt_module module;
    STEP(fatrt_module_load_file(context, lookup_path(), NULL, &module));
    RELEASE(fatrt_module_unload(module));
}

/* A capture that a failure hits is abandoned, and made again. */
static fatrt_status capture(fatrt_stream stream, fatrt_kernel set, fatrt_buffer out,
                            fatrt_graph *graph) {
    fatrt_buffer scratch = {0};
    void *address = NULL;
    fatrt_status status = fatrt_capture_begin(stream);
    status = status
                 ? status
                 : fatrt_buffer_alloc_async(FATRT_DEFAULT_CONTEXT, 4, stream, &address, &scratch);
    status = status ? status : launch_set(set, FATRT_DEFAULT_CONTEXT, stream, address, 1);
    status = status ? status : fatrt_buffer_copy_async(out, 0, scratch, 0, 4, stream);
    status = status ? status : fatrt_buffer_free_async(scratch, stream);
    status = status ? status : fatrt_capture_end(stream, graph);
    if (status)
        fatrt_capture_end(stream, NULL);
    return status;
}

static void use_graph(fatrt_module module, fatrt_context context) {
    fatrt_kernel set;
    fatrt_stream stream;
    fatrt_buffer out;
    fatrt_buffer created;
    fatrt_graph graph = {0};
    void *address = NULL;
    int stored = 0;
    STEP(fatrt_module_kernel(module, context, "set", &set));
    STEP(fatrt_stream_create(context, 0, &stream));
    STEP(fatrt_buffer_create(context, FATRT_MEMORY_DEVICE, 4, "abc", &address, &created));
    STEP(fatrt_buffer_alloc_async(context, 4, stream, &address, &out));
    STEP(capture(stream, set, out, &graph));
    STEP(fatrt_graph_launch(graph, stream));
    STEP(fatrt_buffer_read(out, 0, &stored, sizeof stored));
    CHECK(stored == 101, "wrong result of the graph");
    RELEASE(fatrt_graph_destroy(graph));
    RELEASE(fatrt_buffer_free_async(out, stream));
}

static void live(int failing) {
    fatrt_context context;
    fatrt_module modules[2];
    size_t count = 0;
    *countdown = failing;
    STEP(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    STEP(fatrt_module_list(modules, 1, &count));
    STEP(fatrt_module_load_file(context, kernels_path(), NULL, &modules[1]));
    STEP(fatrt_teardown_add(do_nothing, NULL, modules[1], NULL));
    use_module(modules[0], context);
    if (mode == FAKE)
        use_own_context(modules[0]);
    if (fake)
        UNHINDERED(RAW(cuDevicePrimaryCtxReset_v2(0)));
    use_assertions(context);
    use_module(modules[1], context);
    use_graph(modules[1], context);
    RELEASE(fatrt_module_unload(modules[1]));
    bool before_shutdown = *countdown == 0;
    OK(fatrt_shutdown());
    if (*countdown)
        _exit(NOTHING_FAILED);
    if (!before_shutdown) { /* its failures can only be logged, and may leave something behind */
        CHECK(!fake || !fake->stale_uses, "a stale handle was used");
        allow_leaks();
    }
    expect_no_leaks();
}

static void fail_each_in_turn(int at_least) {
    int failing = 1;
    for (const struct outcome *outcome;
         (outcome = in_child(live, failing))->status != NOTHING_FAILED; failing++)
        CHECK(outcome->status == 0 && !outcome->output[0], "failure %d: status %d: %.1000s",
              failing, outcome->status, outcome->output);
    ck_assert_int_gt(failing, at_least);
}

TEST(each_allocation_fails_in_turn, HOST | ANY_FAKE) {
    countdown = &allocation_countdown;
    fail_each_in_turn(30);
}

/* Only every 1024th handle needs an allocation, which is the third of this call. */
TEST(module_stays_the_caller_s_if_adopting_it_fails, FAKE) {
    struct span image = read_file(kernels_path());
    void *context = NULL;
    cuda_module native = NULL;
    fatrt_module adopted;
    fatrt_status status = FATRT_OK;
    OK(fatrt_context_native(primary(), &context));
    RAW(cuCtxSetCurrent(context));
    for (long count = 1; status == FATRT_OK; count++) {
        RAW(cuModuleLoadData(&native, image.data));
        fatrt_context handle = primary();
        allocation_countdown = 3;
        status = fatrt_module_adopt(handle, native, FATRT_NATIVE_MODULE, FATRT_OWN, &adopted);
        allocation_countdown = 0;
        CHECK(fake->live[FAKE_MODULE] == count && count <= 1024, "wrong after %ld modules", count);
    }
    RAW(cuModuleUnload(native));
}

TEST(each_driver_call_fails_in_turn, ANY_FAKE) {
    of_driver = true;
    countdown = &fake->fail_countdown;
    fake->fail_code = 999;
    fail_each_in_turn(200);
}
