/* What fatrt does about the differences between versions of HIP, which hip_contract.c lists. */
#include "tests/support/test.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static fatrt_status load_image(const char *name, fatrt_module *module) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("IMAGES"), name);
    return fatrt_module_load_file(primary(), name[0] == '.' ? name : path, NULL, module);
}

static void expect_runs_unless(bool refused, const char *name, const char *message) {
    fatrt_module module;
    EXPECT(load_image(name, &module), refused ? FATRT_ERROR_UNSUPPORTED : FATRT_OK);
    if (refused) {
        ERROR_CONTAINS(message);
        ERROR_CONTAINS(hip_name());
    } else {
        ck_assert_int_eq(run_set(module, primary(), 1), 101);
    }
}

HIP_TEST(code_object_that_is_too_new_names_the_flag) {
    expect_runs_unless(hip_is_before(6, 0), "kernels_v5.hipfb", "-mcode-object-version=4");
    expect_runs_unless(hip_is_before(6, 3), "kernels_v6.hipfb",
                       hip_is_before(6, 0) ? "-mcode-object-version=4" : "-mcode-object-version=5");
}

HIP_TEST(compressed_bundle_goes_only_to_a_hip_that_decompresses) {
    fatrt_module module;
    QUIETLY("$FATRT pack --compress zstd -o two %s", kernels_path());
    expect_runs_unless(hip_is_before(6, 3), "./two", "--offload-compress");
    expect_runs_unless(hip_is_before(6, 3), "kernels_v3.ccob", "--offload-compress");
    expect_runs_unless(true, "hip_v1_zlib.ccob", "a compressed bundle of version 1");
    ck_assert(!fake || fake->loads == (hip_is_before(6, 3) ? 0 : 2));
    if (hip_is_before(6, 3))
        return;
    EXPECT(load_image("hip_v3.ccob", &module), FATRT_ERROR_NO_IMAGE);
    ERROR_CONTAINS("--offload-arch=gfx90a");
}

HIP_TEST(spirv_runs_where_hip_compiles_it) {
    fatrt_module module;
    if (hip_is_before(6, 4)) {
        expect_runs_unless(true, "hip_spirv.hipfb", "Use HIP 6.4 or later");
        return;
    }
    OK(load_image("hip_spirv.hipfb", &module));
    launch_slow(module, primary(), FATRT_DEFAULT_STREAM, 0);
    CONTAINS(fake->loaded_image, "amdgcnspirv");
}

TEST(spirv_that_does_not_compile_is_named, FAKE_HIP) {
    fatrt_module module;
    fake->spirv_fails = true;
    EXPECT(load_image("hip_spirv.hipfb", &module), FATRT_ERROR_JIT);
    ERROR_CONTAINS("its SPIR-V does not compile for gfx90a");
}

static struct native_stream *native_of(fatrt_stream stream) {
    void *native = NULL;
    OK(fatrt_stream_native(stream, &native));
    return native;
}

HIP_TEST_EACH(launch_on_a_capturing_stream_is_captured_or_refused, 2) {
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    fatrt_buffer buffer = new_buffer(context, sizeof(int));
    fatrt_kernel set = kernel_of(kernels_module(), context, "set");
    void *out = address_of(buffer);
    fatrt_launch launch = one_thread(stream, (void *[]){(void *)&out, &(int){1}}, 2);
    bool refused = _i ? hip_is_before(7, 0) : hip_is_before(5, 6);
    cuda_graph graph = NULL;
    cuda_graph_exec exec = NULL;
    launch.flags = _i ? FATRT_LAUNCH_COOPERATIVE : 0;
    OK(fatrt_buffer_write(buffer, 0, &(int){0}, sizeof(int)));
    RAW(cuStreamBeginCapture_v2(native_of(stream), 0));
    EXPECT(fatrt_kernel_launch(set, context, &launch),
           refused ? FATRT_ERROR_UNSUPPORTED : FATRT_OK);
    if (refused)
        ERROR_CONTAINS(hip_name());
    RAW(cuStreamEndCapture(native_of(stream), &graph));
    OK(fatrt_context_wait(context));
    ck_assert_int_eq(read_int(buffer), 0);
    if (refused)
        return;
    RAW(cuGraphInstantiateWithFlags(&exec, graph, 0));
    RAW(cuGraphLaunch(exec, native_of(stream)));
    OK(fatrt_stream_wait(stream));
    ck_assert_int_eq(read_int(buffer), 101);
}

HIP_TEST(waits_for_another_stream_work_during_a_capture) {
    fatrt_context context = primary();
    fatrt_stream capturing = new_stream(context);
    fatrt_stream other = new_stream(context);
    fatrt_event event = new_event(context);
    cuda_graph graph = NULL;
    OK(fatrt_module_preload(kernels_module(), context));
    RAW(cuStreamBeginCapture_v2(native_of(capturing), 0));
    for (int by_event = 0; by_event < 2; by_event++) {
        launch_slow(kernels_module(), context, other, 100);
        OK(fatrt_event_record(event, other));
        OK(by_event ? fatrt_event_wait(event) : fatrt_stream_wait(other));
        OK(fatrt_event_query(event));
    }
    EXPECT(fatrt_stream_query(other),
           hip_is_before(6, 1) && !hip_is_before(6, 0) ? FATRT_ERROR_UNSUPPORTED : FATRT_OK);
    RAW(cuStreamEndCapture(native_of(capturing), &graph));
}

HIP_TEST(call_that_succeeds_clears_the_last_error_before_hip_7) {
    fatrt_context context = primary();
    int code = raw_hip.hipModuleGetFunction(&(cuda_function){0}, NULL, "");
    ck_assert_int_ne(code, 0);
    OK(fatrt_context_wait(context));
    ck_assert_int_eq(raw_hip.hipGetLastError(), hip_is_before(7, 0) ? 0 : code);
}

enum own_handler {
    NO_HANDLER,
    BEFORE_THE_LOAD,
    AFTER_THE_LOAD,
    OWN_HANDLERS
};

static void say_own_handler(int signal_number) {
    _exit(write(STDOUT_FILENO, "own handler", 11) == 11 ? signal_number : 0);
}

static void fail_assertion(int own_handler) {
    fatrt_context context = primary();
    fatrt_module module;
    fatrt_buffer buffer = new_buffer(context, sizeof(int[2]));
    int *table = address_of(buffer);
    allow_leaks();
    signal(SIGABRT, own_handler == BEFORE_THE_LOAD ? say_own_handler : SIG_DFL);
    OK(fatrt_module_load_file(context, lookup_path(), NULL, &module));
    fatrt_kernel lookup = kernel_of(module, context, "lookup");
    fatrt_launch launch =
        one_thread(FATRT_DEFAULT_STREAM, (void *[]){(void *)&table, &(int){1}, (void *)&table}, 3);
    OK(fatrt_buffer_write(buffer, 0, (int[]){7, 0}, sizeof(int[2])));
    if (own_handler == AFTER_THE_LOAD)
        signal(SIGABRT, say_own_handler);
    OK(fatrt_kernel_launch(lookup, context, &launch));
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
    printf("%s", fatrt_error_message());
    if (hip_is_before(7, 0))
        sleep(20); /* ROCr's thread is about to abort */
}

HIP_TEST_EACH(failed_assertion_shows_its_message_before_hip_aborts, OWN_HANDLERS) {
    const struct outcome *outcome = in_child(fail_assertion, _i);
    int status = !hip_is_before(7, 0) ? 0 : _i ? SIGABRT : 128 + SIGABRT;
    SHOWS(status, "lookup.cu:", outcome);
    CONTAINS(outcome->output, ": in lookup, block (0, 0, 0), thread (0, 0, 0): assertion `0 <= "
                              "index < size` failed: index 7 is out of bounds for size 1");
    if (status == SIGABRT)
        CONTAINS(outcome->output, "own handler");
}

static const int shared_codes[] = {1, 218, 300, 999};

TEST_EACH(hip_7_s_sticky_error_is_a_fault_whatever_its_code, FAKE_HIP, COUNT_OF(shared_codes)) {
    fatrt_context context = primary();
    fatrt_buffer buffer;
    fake->trap_code = shared_codes[_i];
    launch_fault(context);
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
    EXPECT(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, 4, &buffer), FATRT_ERROR_FAULT);
}

TEST_EACH(hip_7_s_ordinary_error_with_such_a_code_is_no_fault, FAKE_HIP, COUNT_OF(shared_codes)) {
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    long before = fake->calls;
    allow_leaks(); /* error 1 for the marker looks like a reset */
    OK(fatrt_stream_wait(stream));
    bool failed = false;
    for (long nth = fake->calls - before + 1; nth > 0; nth--) {
        fake->fail_code = shared_codes[_i];
        fake->fail_countdown = nth;
        fatrt_status status = fatrt_stream_wait(stream);
        ck_assert_int_ne(status, FATRT_ERROR_FAULT);
        failed |= status != FATRT_OK;
    }
    ck_assert(failed);
}

/* It runs after HIP's own handlers, and gives a thread that is still inside HIP time to crash. */
static void end_slowly(void) {
    usleep(300000);
    printf("ended");
}

enum {
    AFTER_A_SHUTDOWN = 1,
    ON_THE_PROGRAM_S_STREAM = 2
};

static void exit_while_running(int how) {
    fatrt_stream stream = FATRT_DEFAULT_STREAM;
    cuda_stream native = NULL;
    atexit(end_slowly);
    allow_leaks();
    OK(fatrt_set_exit_timeout(50));
    fatrt_context context = primary();
    if (how & ON_THE_PROGRAM_S_STREAM) {
        ck_assert_int_eq(raw_hip.hipStreamCreateWithFlags(&native, HIP_STREAM_NON_BLOCKING), 0);
        OK(fatrt_stream_adopt(context, native, FATRT_BORROW, &stream));
    }
    launch_slow(kernels_module(), context, stream, 700);
    if (native)
        OK(fatrt_stream_destroy(stream));
    if (how & AFTER_A_SHUTDOWN)
        EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
}

TEST_EACH(exit_while_a_kernel_runs_does_not_crash, REAL_HIP, 4) {
    ENDS(in_child(exit_while_running, _i), 0, "ended");
}

static pthread_t main_thread;

static void delay_first_call_of_another_thread(void) {
    static atomic_bool done;
    if (!pthread_equal(pthread_self(), main_thread) && !atomic_exchange(&done, true))
        usleep(250000);
}

static void exit_with_a_slow_first_query(int unused) {
    (void)unused;
    atexit(end_slowly);
    primary();
    main_thread = pthread_self();
    fake->before_call = delay_first_call_of_another_thread;
}

TEST(exit_leaves_no_thread_of_ours_in_a_slow_query, FAKE_HIP) {
    ENDS(in_child(exit_with_a_slow_first_query, 0), 0, "ended");
}

TEST_WITH(reset_gives_a_managed_variable_its_initial_value, REAL_HIP, 1, "CLANG_HIP") {
    fatrt_module module;
    fatrt_context context = primary();
    QUIETLY("echo '__attribute__((device, managed)) int bias = 100; extern \"C\" "
            "__attribute__((global)) void set(int *out, int value) { *out = value + bias++; }' "
            ">managed.hip && "
            "$CLANG_HIP --no-offload-arch=all --offload-arch=gfx90a --cuda-device-only -nogpuinc "
            "-w managed.hip -o managed");
    OK(load_image("./managed", &module));
    ck_assert_int_eq(run_set(module, context, 0), 100);
    ck_assert_int_eq(run_set(module, context, 0), 101);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    ck_assert_int_eq(run_set(module, context, 0), 100);
}
