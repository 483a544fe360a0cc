/* The default context, launch attributes, occupancy, and the program's own driver calls. */
#include "tests/support/test.h"

#include <setjmp.h>

static int *new_int(int value) {
    int *address = NULL;
    OK(fatrt_buffer_create(FATRT_DEFAULT_CONTEXT, FATRT_MEMORY_PINNED, sizeof value, &value,
                           (void **)&address, NULL));
    return address;
}

TEST(default_context_is_the_primary_one_from_the_first_call_on_and_after_a_reset, ANY_BACKEND) {
    const fatrt_context context = FATRT_DEFAULT_CONTEXT;
    fatrt_context_info info = FATRT_STRUCT(fatrt_context_info);
    const char *keys[2];
    ck_assert_int_eq(run_set(kernels_module(), context, 1), 101);
    OK(fatrt_context_wait(context));
    OK(fatrt_context_check(context));
    OK(fatrt_context_cache_key(context, &keys[0]));
    OK(fatrt_context_cache_key(primary(), &keys[1]));
    ck_assert_ptr_eq(keys[0], keys[1]);
    if (mode != HOST) {
        RAW(cuDevicePrimaryCtxReset_v2(0));
        EXPECT(fatrt_context_check(context), FATRT_ERROR_CONTEXT_LOST);
    }
    ck_assert_int_eq(run_set(load_kernels(context), context, 2), 102);
    OK(fatrt_context_describe(context, &info));
    ck_assert(info.is_primary && info.device == 0);
}

static int note_context(const fatrt_native *native, void *context) {
    *(void **)context = native->context;
    return 0;
}

TEST(default_context_follows_the_stream, ANY_FAKE) {
    fatrt_context second;
    fatrt_buffer buffer;
    void *out = NULL;
    void *natives[2];
    fatrt_kernel set = kernel_of(kernels_module(), FATRT_DEFAULT_CONTEXT, "set");
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 1, &second));
    fatrt_stream stream = new_stream(second);
    OK(fatrt_buffer_alloc_async(FATRT_DEFAULT_CONTEXT, sizeof(int), stream, &out, &buffer));
    for (int value = 0; value < 2; value++) { /* the first loads the kernel */
        OK(launch_set(set, FATRT_DEFAULT_CONTEXT, stream, out, value));
        ck_assert_int_eq(read_int(buffer), 100 + value);
    }
    OK(fatrt_native_call(FATRT_DEFAULT_CONTEXT, stream, set, note_context, (void *)&natives[0]));
    OK(fatrt_context_native(second, &natives[1]));
    ck_assert_ptr_eq(natives[0], natives[1]);
    OK(fatrt_stream_destroy(stream));
    EXPECT(launch_set(set, FATRT_DEFAULT_CONTEXT, stream, out, 0), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("stream");
}

static void check_created_buffers(void) {
    void *address = NULL;
    fatrt_buffer buffer;
    for (fatrt_memory kind = FATRT_MEMORY_DEVICE; kind <= FATRT_MEMORY_PINNED; kind++) {
        OK(fatrt_buffer_create(FATRT_DEFAULT_CONTEXT, kind, sizeof(int), &(int){7}, &address,
                               &buffer));
        ck_assert(address == address_of(buffer) && read_int(buffer) == 7);
    }
    OK(fatrt_buffer_create(FATRT_DEFAULT_CONTEXT, FATRT_MEMORY_DEVICE, 0, "", &address, &buffer));
    ck_assert(!address && !buffer.id);
}

static void check_occupancy(fatrt_kernel kernel) {
    const fatrt_context context = FATRT_DEFAULT_CONTEXT;
    fatrt_occupancy best = FATRT_STRUCT(fatrt_occupancy);
    fatrt_occupancy other = best;
    OK(fatrt_kernel_occupancy(kernel, context, 0, 0, &best));
    CHECK(best.block_threads >= 64 && best.block_threads <= 1024 && best.blocks_per_multiprocessor,
          "%u blocks of %u", best.blocks_per_multiprocessor, best.block_threads);
    OK(fatrt_kernel_occupancy(kernel, context, 64, 60 * 1024, &other));
    CHECK(other.block_threads == 64 && other.blocks_per_multiprocessor >= 1 &&
              other.blocks_per_multiprocessor <= 3,
          "%u blocks of %u", other.blocks_per_multiprocessor, other.block_threads);
    OK(fatrt_kernel_occupancy(kernel, context, 2048, 0, &other));
    ck_assert_uint_eq(other.blocks_per_multiprocessor, 0);
    EXPECT(fatrt_kernel_occupancy(kernel, context, 64, 1 << 20, &other),
           FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("dynamic shared memory");
}

static void check_new_attributes(fatrt_kernel kernel) {
    const fatrt_context context = FATRT_DEFAULT_CONTEXT;
    int value = 0;
    for (fatrt_kernel_attribute i = FATRT_KERNEL_CLUSTER_SCHEDULING; i <= FATRT_KERNEL_CACHES_LOADS;
         i++) {
        OK(fatrt_kernel_get_attribute(kernel, context, i, &value));
        if (i == FATRT_KERNEL_BINARY_TARGET)
            CHECK(mode & CUDA ? value >= 50 : value == 0, "the target is %d", value);
    }
    EXPECT(fatrt_kernel_set_attribute(kernel, context, FATRT_KERNEL_CLUSTER_X, 2),
           FATRT_ERROR_INVALID_ARGUMENT);
}

static void check_hints(fatrt_kernel set) {
    bool has_clusters = (mode & (HOST | CUDA)) && has_sm_90();
    const fatrt_launch launches[] = {
        {.flags = FATRT_LAUNCH_DEPENDENT},
        {.priority = -1000},
        {.shared_carveout = 50},
        {.sync_domain = FATRT_SYNC_DOMAIN_REMOTE},
        {.cluster = {has_clusters ? 2 : 0}, .cluster_scheduling = FATRT_CLUSTER_SPREAD}};
    int *out = new_int(0);
    fatrt_stream stream = new_stream(FATRT_DEFAULT_CONTEXT);
    for (int i = 0; i < (int)COUNT_OF(launches); i++) {
        fatrt_launch launch = launches[i];
        launch.struct_size = sizeof launch;
        launch.grid.x = launch.block.x = 2;
        launch.stream = stream;
        launch.args = (void *[]){(void *)&out, &i};
        CHECK(!fatrt_kernel_launch(set, FATRT_DEFAULT_CONTEXT, &launch), "launch %d: %s", i,
              fatrt_error_message());
        OK(fatrt_stream_wait(stream));
        ck_assert_int_eq(*out, 100 + i);
    }
}

TEST(buffers_occupancy_attributes_and_hints_work_on_every_backend, ANY_BACKEND) {
    fatrt_kernel set = kernel_of(kernels_module(), FATRT_DEFAULT_CONTEXT, "set");
    check_created_buffers();
    check_occupancy(set);
    check_new_attributes(set);
    check_hints(set);
}

static fatrt_launch with_every_hint(void) {
    return (fatrt_launch)FATRT_STRUCT(fatrt_launch, .grid = {1}, .block = {1}, .priority = -2,
                                      .flags = FATRT_LAUNCH_DEPENDENT, .shared_carveout = 25,
                                      .cluster_scheduling = FATRT_CLUSTER_LOAD_BALANCING,
                                      .sync_domain = FATRT_SYNC_DOMAIN_REMOTE);
}

TEST_EACH(hint_reaches_only_a_driver_and_a_gpu_that_have_it, FAKE, 2) {
    bool recent = _i;
    fake->version = recent ? 13000 : 12000;
    fake->capability = recent ? 90 : 80;
    fatrt_launch launch = with_every_hint();
    OK(fatrt_kernel_launch(kernel_of(kernels_module(), primary(), "empty"), primary(), &launch));
    ck_assert_int_eq(fake->launch_attributes[CUDA_LAUNCH_PRIORITY], -2);
    ck_assert_int_eq(fake->launch_attributes[CUDA_LAUNCH_DEPENDENT], recent);
    ck_assert_int_eq(fake->launch_attributes[CUDA_LAUNCH_CARVEOUT], recent ? 25 : 0);
    ck_assert_int_eq(fake->launch_attributes[CUDA_LAUNCH_SCHEDULING], recent ? 2 : 0);
    ck_assert_int_eq(fake->launch_attributes[CUDA_LAUNCH_SYNC_DOMAIN], recent);
    ck_assert_int_eq(fake->launch_attributes[CUDA_LAUNCH_COOPERATIVE], 0);
}

TEST(hint_out_of_range_is_named_and_an_older_struct_has_none, HOST | FAKE) {
    static const char *const names[] = {"shared_carveout", "cluster_scheduling", "sync_domain"};
    fatrt_kernel empty = kernel_of(kernels_module(), primary(), "empty");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        fatrt_launch launch = with_every_hint();
        launch.shared_carveout += i == 0 ? 76 : 0;
        launch.cluster_scheduling += i == 1;
        launch.sync_domain += i == 2;
        EXPECT(fatrt_kernel_launch(empty, primary(), &launch), FATRT_ERROR_INVALID_ARGUMENT);
        ERROR_CONTAINS(names[i]);
        launch.struct_size = offsetof(fatrt_launch, priority);
        OK(fatrt_kernel_launch(empty, primary(), &launch));
    }
}

static int launch_natively(const fatrt_native *native, void *out) {
    return raw.cuLaunchKernel(native->kernel, 1, 1, 1, 1, 1, 1, 0, native->stream,
                              (void *[]){(void *)&out, &(int){5}}, NULL);
}

static int return_code(const fatrt_native *native, void *code) {
    (void)native;
    return *(const int *)code;
}

static fatrt_status call_returning(fatrt_stream stream, int code) {
    return fatrt_native_call(FATRT_DEFAULT_CONTEXT, stream, FATRT_NO_KERNEL, return_code, &code);
}

TEST(own_driver_calls_run_only_in_a_live_context, ANY_GPU) {
    int *out = new_int(0);
    fatrt_kernel set = kernel_of(kernels_module(), primary(), "set");
    fatrt_stream stream = new_stream(primary());
    OK(fatrt_native_call(primary(), FATRT_DEFAULT_STREAM, set, launch_natively, out));
    OK(fatrt_context_wait(primary()));
    ck_assert_int_eq(*out, 105);
    EXPECT(call_returning(stream, 400), FATRT_ERROR_DRIVER);
    ck_assert_int_eq(fatrt_error_vendor_code(), 400);
    EXPECT(call_returning(stream, -100), FATRT_ERROR_INVALID_ARGUMENT);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    EXPECT(fatrt_native_call(primary(), stream, set, launch_natively, out),
           FATRT_ERROR_CONTEXT_LOST);
}

TEST(tracker_learns_of_a_fault_from_the_returned_code, ANY_FAKE) {
    allow_leaks();
    EXPECT(call_returning(FATRT_DEFAULT_STREAM, 700), FATRT_ERROR_FAULT);
    EXPECT(fatrt_context_check(FATRT_DEFAULT_CONTEXT), FATRT_ERROR_FAULT);
}

static struct {
    fatrt_stream stream;
    fatrt_module module;
    jmp_buf outside;
} lent;

static int release_and_jump(const fatrt_native *native, void *unused) {
    (void)unused;
    ck_assert(native->kernel && native->stream && native->struct_size == sizeof *native);
    EXPECT(fatrt_stream_destroy(lent.stream), FATRT_ERROR_BUSY);
    EXPECT(fatrt_module_unload(lent.module), FATRT_ERROR_BUSY);
    EXPECT(fatrt_shutdown(), FATRT_ERROR_BUSY);
    longjmp(lent.outside, 1);
}

TEST(lent_handles_are_pinned_until_the_function_is_left, UNSANITIZED(HOST | ANY_FAKE)) {
    cuda_context current = NULL;
    lent.stream = new_stream(primary());
    lent.module = load_kernels(primary());
    if (!setjmp(lent.outside))
        ck_abort_msg("%d", fatrt_native_call(primary(), lent.stream,
                                             kernel_of(lent.module, primary(), "set"),
                                             release_and_jump, NULL));
    if (mode == FAKE)
        RAW(cuCtxGetCurrent(&current));
    ck_assert_ptr_null(current);
    OK(fatrt_stream_destroy(lent.stream));
    OK(fatrt_module_unload(lent.module));
}

TEST(graph_keeps_the_module_of_a_lent_kernel, FAKE) {
    fatrt_graph graph;
    int *out = new_int(0);
    fatrt_module module = load_kernels(primary());
    fatrt_stream stream = new_stream(primary());
    OK(fatrt_capture_begin(stream));
    OK(fatrt_native_call(primary(), stream, kernel_of(module, primary(), "set"), launch_natively,
                         out));
    OK(fatrt_capture_end(stream, &graph));
    size_t loaded = stats().loaded_modules;
    OK(fatrt_module_unload(module));
    ck_assert_uint_eq(stats().loaded_modules, loaded);
    OK(fatrt_graph_launch(graph, stream));
    ck_assert_int_eq(*out, 105);
}
