/* Choosing a backend, and contexts through resets, faults and forks. */
#include "tests/support/test.h"

#include <errno.h>
#include <pthread.h>

static fatrt_context_info describe(fatrt_context context) {
    fatrt_context_info info = {.struct_size = sizeof info};
    OK(fatrt_context_describe(context, &info));
    return info;
}

static cuda_context current(void) {
    cuda_context context = NULL;
    RAW(cuCtxGetCurrent(&context));
    return context;
}

static fatrt_context create_own(cuda_context *native) {
    fatrt_context context;
    RAW(cuInit(0));
    RAW(cuCtxCreate_v4(native, NULL, 0, 0));
    OK(fatrt_context_current(FATRT_BACKEND_DEFAULT, &context));
    return context;
}

TEST_EACH(default_backend_is_the_host_only_without_a_device, FAKE, 6) {
    static const struct {
        int version, devices, init_code;
        fatrt_status status;
        const char *result;
    } rows[] = {{13000, 2, 0, FATRT_OK, "cuda"},
                {13000, 0, 0, FATRT_OK, "host"},
                {13000, 2, 34, FATRT_OK, "host"},
                {11080, 2, 0, FATRT_ERROR_UNSUPPORTED, "supports CUDA 11.8, and fatrt needs 12.0"},
                {13000, 2, 803, FATRT_ERROR_DRIVER, "failed to start"},
                {13000, 2, 3, FATRT_ERROR_FORKED, "forked"}};
    fatrt_device_info info = {.struct_size = sizeof info};
    unsetenv("FATRT_BACKEND");
    device_file_error = &(int){ENOENT};
    fake->version = rows[_i].version;
    fake->device_count = rows[_i].devices;
    fake->init_code = rows[_i].init_code;
    EXPECT(fatrt_device_describe(FATRT_BACKEND_DEFAULT, 0, &info), rows[_i].status);
    CONTAINS(rows[_i].status ? fatrt_error_message() : fatrt_backend_name(info.backend),
             rows[_i].result);
}

TEST(stub_on_a_machine_with_a_gpu_driver_is_an_error, FAKE) {
    int count = 0;
    unsetenv("FATRT_BACKEND");
    device_file_error = &(int){0};
    fake->init_code = 34;
    EXPECT(fatrt_device_count(FATRT_BACKEND_DEFAULT, &count), FATRT_ERROR_DRIVER);
    ERROR_CONTAINS("/libcuda.so.1 is the toolkit's stub, not a driver");
}

TEST(stub_in_front_of_a_driver_is_an_error, CUDA) {
    QUIETLY("for f in cuInit cuDeviceGetCount cuDriverGetVersion; do echo \"int $f(void) { return "
            "34; }\"; done >stub.c && cc -shared -fPIC stub.c -Wl,-soname,libcuda.so.1 -o "
            "libcuda.so.1");
    ENDS(shell("env -u FATRT_BACKEND LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH $BUILD/samples/saxpy"),
         1,
         mode == FAKE ? "stub, not a driver, and it hides "
                      : "Take its directory out of LD_LIBRARY_PATH");
}

TEST(device_that_this_user_may_not_open_is_an_error, ANY_FAKE) {
    int count = 0;
    device_file_error = &(int){EACCES};
    fake->device_count = 0;
    EXPECT(fatrt_device_count(FATRT_BACKEND_DEFAULT, &count), FATRT_ERROR_DRIVER);
    ERROR_CONTAINS("this user may not open /dev/");
}

TEST(forced_backend_does_not_fall_back, FAKE) {
    int count = 0;
    fake->device_count = 0;
    EXPECT(fatrt_device_count(FATRT_BACKEND_DEFAULT, &count), FATRT_ERROR_NO_DEVICE);
    setenv("FATRT_BACKEND", "opencl", 1);
    EXPECT(fatrt_device_count(FATRT_BACKEND_DEFAULT, &count), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("FATRT_BACKEND=opencl names no backend");
    setenv("FATRT_BACKEND", " \"Host\"\r", 1);
    fake->device_count = 2;
    ck_assert_int_eq(describe(primary()).backend, FATRT_BACKEND_HOST);
    EXPECT(fatrt_device_count((fatrt_backend)9, &count), FATRT_ERROR_INVALID_ARGUMENT);
}

TEST(host_and_gpu_work_side_by_side, ANY_GPU) {
    fatrt_context host;
    OK(fatrt_context_primary(FATRT_BACKEND_HOST, 0, &host));
    ck_assert_uint_eq(kernel_of(kernels_module(), host, "set").id,
                      kernel_of(kernels_module(), primary(), "set").id);
    ck_assert_int_eq(run_set(kernels_module(), host, 1), run_set(kernels_module(), primary(), 1));
    EXPECT(fatrt_stream_wait_event(new_stream(host), new_event(primary())),
           FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_buffer_copy_async(new_buffer(host, 4), 0, new_buffer(primary(), 4), 0, 4,
                                   FATRT_DEFAULT_STREAM),
           FATRT_ERROR_INVALID_ARGUMENT);
}

TEST(cache_key_names_target_driver_and_revision, ANY_BACKEND) {
    fatrt_device_info info = {.struct_size = sizeof info};
    fatrt_context absent;
    const char *key = NULL;
    char wanted[256];
    OK(fatrt_device_describe(FATRT_BACKEND_DEFAULT, 0, &info));
    OK(fatrt_context_cache_key(primary(), &key));
    snprintf(wanted, sizeof wanted, "%s-%s-driver%u-abi%d", fatrt_backend_name(info.backend),
             info.target, info.driver_version, FATRT_ABI_REVISION);
    for (char *colon; (colon = strchr(wanted, ':'));)
        *colon = '_';
    ck_assert_str_eq(key, wanted);
    ck_assert(info.memory_bytes && info.multiprocessors && info.warp_size && info.name[0]);
    EXPECT(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 99, &absent), FATRT_ERROR_NO_DEVICE);
}

TEST(calls_leave_the_current_context_alone, CUDA) {
    fatrt_context context;
    cuda_context native = NULL;
    EXPECT(fatrt_context_current(FATRT_BACKEND_DEFAULT, &context), FATRT_ERROR_NO_DEVICE);
    run_set(kernels_module(), primary(), 1);
    ck_assert_ptr_null(current());
    create_own(&native);
    run_set(kernels_module(), primary(), 1);
    fatrt_stream stream = new_stream(primary());
    launch_slow(kernels_module(), primary(), stream, 1);
    OK(fatrt_stream_wait(stream));
    OK(fatrt_shutdown());
    ck_assert_ptr_eq(current(), native);
}

TEST(current_primary_context_gives_the_primary_handle, CUDA) {
    cuda_context native = NULL;
    fatrt_context context;
    RAW(cuInit(0));
    RAW(cuDevicePrimaryCtxRetain(&native, 0));
    RAW(cuCtxSetCurrent(native));
    OK(fatrt_context_current(FATRT_BACKEND_DEFAULT, &context));
    ck_assert_uint_eq(context.id, primary().id);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(fatrt_context_current(FATRT_BACKEND_DEFAULT, &context));
    ck_assert(context.id == primary().id && describe(context).generation == 2);

    /* Our retain is given back, and the program's is not touched. */
    unsigned long long id = 0;
    OK(fatrt_shutdown());
    RAW(cuCtxGetId(native, &id));
    RAW(cuDevicePrimaryCtxRelease_v2(0));
    ck_assert_int_eq(raw.cuDevicePrimaryCtxRelease_v2(0), 201);
    allow_leaks();
}

/* A retain would create the primary context, which takes time and device memory. */
TEST(own_context_is_opened_without_retaining_the_primary_one, FAKE) {
    cuda_context native = NULL;
    ck_assert(!describe(create_own(&native)).is_primary);
    ck_assert_int_eq(fake->retains, 0);
    ck_assert_str_eq(fake->releases, "");
}

TEST(own_context_has_its_own_variables_and_is_not_revived, CUDA) {
    cuda_context native = NULL;
    fatrt_context own = create_own(&native);
    fatrt_context again;
    fatrt_buffer bias;
    OK(fatrt_context_from_native(FATRT_BACKEND_CUDA, native, &again));
    ck_assert(again.id == own.id && !describe(own).is_primary);
    OK(fatrt_module_variable(kernels_module(), own, "bias", &bias));
    OK(fatrt_buffer_write(bias, 0, &(int){5}, sizeof(int)));
    ck_assert_int_eq(run_set(kernels_module(), own, 1), 6);
    ck_assert_int_eq(run_set(kernels_module(), primary(), 1), 101);
    EXPECT(fatrt_buffer_fill_async(bias, 0, 0, 4, new_stream(primary())),
           FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("another context");

    RAW(cuCtxDestroy_v2(native));
    again = create_own(&native);
    ck_assert_uint_ne(again.id, own.id);
    EXPECT(fatrt_module_preload(kernels_module(), own), FATRT_ERROR_CONTEXT_LOST);
    ck_assert_int_eq(run_set(kernels_module(), again, 1), 101);
}

TEST(module_works_after_a_reset_and_the_reset_shows, ANY_GPU) {
    fatrt_context context = primary();
    fatrt_buffer bias;
    OK(fatrt_module_variable(kernels_module(), context, "bias", &bias));
    OK(fatrt_buffer_write(bias, 0, &(int){5}, sizeof(int)));
    OK(fatrt_context_check(context));
    RAW(cuDevicePrimaryCtxReset_v2(0));
    EXPECT(fatrt_context_check(context), FATRT_ERROR_CONTEXT_LOST);
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_CONTEXT_LOST);
    ck_assert_int_eq(run_set(kernels_module(), context, 1), 101);
    ck_assert_uint_eq(describe(context).generation, 2);
    EXPECT(fatrt_buffer_write(bias, 0, &(int){5}, sizeof(int)), FATRT_ERROR_CONTEXT_LOST);
    OK(fatrt_module_variable(kernels_module(), context, "bias", &bias));
    ck_assert_int_eq(read_int(bias), 100);
}

TEST(stale_buffer_free_leaves_its_successor_intact, ANY_GPU) {
    fatrt_buffer old = new_buffer(primary(), 4096);
    void *address = address_of(old);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    fatrt_buffer fresh = new_buffer(primary(), 4096);
    ck_assert_ptr_eq(address_of(fresh), address);
    OK(fatrt_buffer_write(fresh, 0, &(int){42}, sizeof(int)));
    OK(fatrt_buffer_free(old));
    ck_assert_int_eq(read_int(fresh), 42);
    ck_assert_uint_eq(stats().excused_calls, 1);
    OK(fatrt_buffer_free(fresh));
}

static size_t free_device_memory(fatrt_context context) {
    void *native = NULL;
    size_t available = 0;
    size_t total = 0;
    OK(fatrt_context_native(context, &native));
    RAW(cuCtxSetCurrent(native));
    RAW(cuMemGetInfo_v2(&available, &total));
    return available;
}

TEST(hundred_resets_all_recover_and_leak_no_module, ANY_GPU) {
    fatrt_context context = primary();
    fatrt_kernel set = kernel_of(kernels_module(), context, "set");
    size_t at_first = 0;
    for (int i = 0; i < 100; i++) {
        RAW(cuDevicePrimaryCtxReset_v2(0));
        fatrt_buffer buffer = new_buffer(context, sizeof(int));
        OK(launch_set(set, context, FATRT_DEFAULT_STREAM, address_of(buffer), i));
        CHECK(read_int(buffer) == 100 + i, "wrong result after reset %d", i);
        OK(fatrt_buffer_free(buffer));
        at_first = i ? at_first : free_device_memory(context);
    }
    ck_assert_uint_eq(stats().loaded_modules, 1);
    ck_assert_uint_eq(free_device_memory(context), at_first);
}

TEST(reset_and_fault_on_one_device_leave_the_other, FAKE) {
    fatrt_context second;
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 1, &second));
    fatrt_buffer buffer = new_buffer(second, 4);
    run_set(kernels_module(), primary(), 1);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(fatrt_buffer_write(buffer, 0, "abc", 4));
    launch_fault(primary());
    EXPECT(fatrt_context_wait(primary()), FATRT_ERROR_FAULT);
    ck_assert_int_eq(run_set(kernels_module(), second, 1), 101);
}

TEST(fault_outlasts_a_reset_and_a_restart, CUDA) {
    fatrt_context context = primary();
    fatrt_buffer buffer;
    launch_fault(context);
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(fatrt_shutdown());
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    EXPECT(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, 0, &buffer), FATRT_ERROR_FAULT);
    ERROR_CONTAINS("CUDA_ERROR_LAUNCH_FAILED (719).\nThe process must restart");
    ck_assert_int_eq(fatrt_error_vendor_code(), 719);
}

TEST_EACH(error_on_a_living_context_is_never_hidden, ANY_FAKE, 2) {
    fatrt_stream stream = new_stream(primary());
    fatrt_event event = new_event(primary());
    void *native = NULL;
    OK(fatrt_context_native(primary(), &native));
    fake->fail_code = _i ? 709 : 400;
    OK(fatrt_teardown_begin());
    RAW(cuCtxSetCurrent(native));
    fake->fail_countdown = 4; /* after the id, the current context and the capture mode */
    EXPECT(fatrt_event_wait(event), FATRT_ERROR_DRIVER);
    ERROR_CONTAINS("cannot wait");
    fake->fail_countdown = 4;
    EXPECT(fatrt_stream_destroy(stream), FATRT_ERROR_DRIVER);
    ERROR_CONTAINS("cannot release the stream");
    ck_assert_int_eq(fatrt_error_vendor_code(), fake->fail_code);
    ck_assert_uint_eq(stats().excused_calls, 0);
}

/* The event is adopted under the wrong context, which is alive. */
TEST(real_error_on_a_living_context_is_reported, CUDA) {
    cuda_context native = NULL;
    cuda_event of_dead_context = NULL;
    fatrt_event event;
    allow_leaks();
    create_own(&native);
    RAW(cuEventCreate(&of_dead_context, 0));
    fatrt_context context = primary();
    RAW(cuCtxDestroy_v2(native));
    OK(fatrt_event_adopt(context, of_dead_context, FATRT_BORROW, &event));
    OK(fatrt_teardown_begin());
    EXPECT(fatrt_event_wait(event), FATRT_ERROR_DRIVER);
    ck_assert_int_eq(fatrt_error_vendor_code(), 709);
}

static void *wait_outside_scope(void *stream) {
    EXPECT(fatrt_stream_wait(*(fatrt_stream *)stream), FATRT_ERROR_CONTEXT_LOST);
    EXPECT(fatrt_teardown_end(), FATRT_ERROR_INVALID_ARGUMENT);
    return NULL;
}

TEST(teardown_scope_nests_ends_and_is_one_thread_s, ANY_GPU) {
    fatrt_stream stream = new_stream(primary());
    pthread_t thread;
    RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(fatrt_teardown_begin());
    OK(fatrt_teardown_begin());
    OK(fatrt_teardown_end());
    OK(fatrt_stream_wait(stream));
    ck_assert(!pthread_create(&thread, NULL, wait_outside_scope, &stream));
    ck_assert(!pthread_join(thread, NULL));
    OK(fatrt_teardown_end());
    EXPECT(fatrt_stream_wait(stream), FATRT_ERROR_CONTEXT_LOST);
}

static void say_hook(void *text) {
    fputs(text, stdout);
}

static void use_in_child(int should_work) {
    fatrt_context context;
    if (should_work) {
        printf("%d ", run_set(kernels_module(), primary(), 1));
        return;
    }
    EXPECT(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context), FATRT_ERROR_FORKED);
    ERROR_CONTAINS("forked after");
}

TEST(child_works_if_forked_before_first_use_and_not_after, ANY_BACKEND) {
    static char word[] = "hook";
    fatrt_callback hook;
    OK(fatrt_teardown_add(say_hook, word, kernels_module(), &hook));
    ENDS(in_child(use_in_child, true), 0, "101 hook");
    fatrt_buffer buffer = new_buffer(primary(), sizeof(int));
    OK(fatrt_buffer_write(buffer, 0, &(int){42}, sizeof(int)));
    ENDS(in_child(use_in_child, false), 0, "");
    ck_assert_int_eq(read_int(buffer), 42);
    OK(fatrt_callback_remove(hook));
}

TEST(child_of_a_parent_that_started_the_driver_itself_is_told_so, CUDA) {
    RAW(cuInit(0));
    ENDS(in_child(use_in_child, false), 0, "");
}
