/* What the runtime does for an assertion, with the sample's kernel. */
#include "tests/support/test.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define MESSAGE                                                                                    \
    "assertion `0 <= index < size` failed: index 7 is out of bounds for size 4\n"                  \
    "The process must restart to use device 0 again."

static fatrt_module load_lookup(fatrt_context context) {
    fatrt_module module;
    OK(fatrt_module_load_file(context, lookup_path(), NULL, &module));
    return module;
}

/* A table of four values, and then one index into it. */
struct lookup {
    fatrt_context context;
    fatrt_kernel kernel;
    fatrt_buffer buffer;
    int *table;
};

static struct lookup prepare(fatrt_module module, fatrt_context context, int index) {
    struct lookup lookup = {context, kernel_of(module, context, "lookup"),
                            new_buffer(context, sizeof(int[5])), NULL};
    OK(fatrt_buffer_write(lookup.buffer, 0, (int[]){10, 20, 30, 40, index}, sizeof(int[5])));
    lookup.table = address_of(lookup.buffer);
    return lookup;
}

static fatrt_status submit(struct lookup lookup, fatrt_stream stream) {
    int *indexes = lookup.table + 4;
    fatrt_launch launch =
        one_thread(stream, (void *[]){(void *)&lookup.table, &(int){4}, (void *)&indexes}, 3);
    return fatrt_kernel_launch(lookup.kernel, lookup.context, &launch);
}

static fatrt_status run(struct lookup lookup, int *value) {
    fatrt_status status = submit(lookup, FATRT_DEFAULT_STREAM);
    return status ? status : fatrt_buffer_read(lookup.buffer, sizeof(int[4]), value, sizeof *value);
}

static void expect_failure(fatrt_module module, fatrt_context context) {
    int value = 0;
    EXPECT(run(prepare(module, context, 7), &value), FATRT_ERROR_FAULT);
    ERROR_CONTAINS("index 7 is out of bounds for size 4");
}

TEST(every_call_after_a_failed_assertion_gives_its_message, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_module module = load_lookup(context);
    fatrt_stream stream = new_stream(context);
    fatrt_event event = new_event(context);
    struct lookup good = prepare(module, context, 2);
    fatrt_buffer buffer;
    int value = 0;
    OK(run(good, &value));
    ck_assert_int_eq(value, 30);
    expect_failure(module, context);
    ERROR_CONTAINS(": in lookup, block (0, 0, 0), thread (0, 0, 0): " MESSAGE);
#define FAILS_THE_SAME(call) (EXPECT(call, FATRT_ERROR_FAULT), ERROR_CONTAINS(MESSAGE))
    FAILS_THE_SAME(submit(good, stream));
    FAILS_THE_SAME(fatrt_buffer_read(good.buffer, 0, &value, sizeof value));
    FAILS_THE_SAME(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, 4, &buffer));
    FAILS_THE_SAME(fatrt_stream_query(stream));
    FAILS_THE_SAME(fatrt_event_wait(event));
    FAILS_THE_SAME(fatrt_context_check(context));
    FAILS_THE_SAME(fatrt_buffer_free(good.buffer));
    if (mode & CUDA)
        RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(fatrt_shutdown());
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    FAILS_THE_SAME(fatrt_module_preload(module, context));
}

TEST(failure_on_a_stream_is_returned_by_its_wait, ANY_GPU) {
    fatrt_stream stream = new_stream(primary());
    OK(submit(prepare(load_lookup(primary()), primary(), 7), stream));
    EXPECT(fatrt_stream_wait(stream), FATRT_ERROR_FAULT);
    ERROR_CONTAINS(MESSAGE);
}

TEST(wait_that_succeeds_after_a_failed_assertion_is_not_believed, ANY_FAKE) {
    fake->trap_code = 0;
    expect_failure(load_lookup(primary()), primary());
    allow_leaks();
}

TEST_EACH(each_kind_of_wait_looks_for_a_failed_assertion, ANY_FAKE, 3) {
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    fatrt_event event = new_event(context);
    allow_leaks();
    fake->trap_code = 0;
    OK(submit(prepare(load_lookup(context), context, 7), stream));
    OK(fatrt_event_record(event, stream));
    EXPECT(_i == 0   ? fatrt_stream_wait(stream)
           : _i == 1 ? fatrt_event_wait(event)
                     : fatrt_context_wait(context),
           FATRT_ERROR_FAULT);
    ERROR_CONTAINS(MESSAGE);
}

TEST(failed_assertion_leaves_the_other_device_working, FAKE) {
    fatrt_context second;
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 1, &second));
    expect_failure(load_lookup(primary()), primary());
    ck_assert_int_eq(run_set(kernels_module(), second, 1), 101);
}

TEST(channel_s_memory_is_not_listed_as_the_program_s, ANY_BACKEND) {
    size_t count = 0;
    load_lookup(primary());
    OK(fatrt_resource_list(NULL, 0, &count));
    ck_assert(count == 0 && stats().buffers == 0);
}

/* A blocking stream would wait for a persistent kernel on the default stream. */
TEST(arming_uses_no_blocking_stream, ANY_FAKE) {
    fatrt_stream blocking;
    load_lookup(primary());
    ck_assert_int_eq(fake->blocking_streams, 0);
    OK(fatrt_stream_create(primary(), 0, &blocking));
    ck_assert_int_eq(fake->blocking_streams, 1);
}

static void await_abort(void) {
    if (mode == REAL_HIP)
        sleep(20);
}

/* `body` ends by seeing the failure, unless the real HIP aborts first. */
static void expect_message(void (*body)(int), int argument) {
    if (mode == REAL_HIP)
        SHOWS(128 + SIGABRT, "index 7 is out of bounds for size 4", in_child(body, argument));
    else
        body(argument);
}

static void fail_after_reset_or_restart(int resets) {
    fatrt_context context = primary();
    fatrt_module module = load_lookup(context);
    int value = 0;
    OK(run(prepare(module, context, 0), &value));
    if (resets && mode != HOST) {
        RAW(cuDevicePrimaryCtxReset_v2(0));
    } else {
        OK(fatrt_shutdown());
        OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    }
    expect_failure(module, context);
    await_abort();
}

TEST_EACH(channel_is_armed_again_after_a_reset_or_a_restart, ANY_BACKEND, 2) {
    expect_message(fail_after_reset_or_restart, _i);
}

TEST(channel_is_armed_on_each_device, ANY_FAKE) {
    fatrt_context second;
    fatrt_module module = load_lookup(primary());
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 1, &second));
    expect_failure(module, second);
    ERROR_CONTAINS("device 1");
}

TEST(channel_is_armed_in_the_program_s_own_context, CUDA) {
    fatrt_module module = load_lookup(primary());
    cuda_context native = NULL;
    fatrt_context own;
    RAW(cuCtxCreate_v4(&native, NULL, 0, 0));
    OK(fatrt_context_current(FATRT_BACKEND_DEFAULT, &own));
    expect_failure(module, own);
}

static void fail_in_graph(int unused) {
    (void)unused;
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    struct lookup lookup = {context, {0}, new_buffer(context, sizeof(int[5])), NULL};
    void *native = NULL;
    cuda_graph graph = NULL;
    cuda_graph_exec exec = NULL;
    OK(fatrt_buffer_write(lookup.buffer, 0, (int[]){0, 0, 0, 0, 7}, sizeof(int[5])));
    lookup.table = address_of(lookup.buffer);
    OK(fatrt_context_native(context, &native));
    RAW(cuCtxSetCurrent(native));
    OK(fatrt_stream_native(stream, &native));
    RAW(cuStreamBeginCapture_v2(native, 0));
    lookup.kernel = kernel_of(load_lookup(context), context, "lookup");
    OK(submit(lookup, stream));
    RAW(cuStreamEndCapture(native, &graph));
    RAW(cuGraphInstantiateWithFlags(&exec, graph, 0));
    RAW(cuGraphLaunch(exec, native));
    EXPECT(fatrt_stream_wait(stream), FATRT_ERROR_FAULT);
    ERROR_CONTAINS(MESSAGE);
    await_abort();
}

TEST(arming_does_not_ruin_a_capture_and_serves_its_graph, ANY_GPU) {
    expect_message(fail_in_graph, 0);
}

static void note_fault(const fatrt_fault *fault, void *text) {
    text_add(text, "%s|%s|%s|%d;", fault->function, fault->condition, fault->text, fault->line > 0);
}

TEST(callback_hears_once_and_never_inside_a_teardown_scope, ANY_BACKEND) {
    static struct text heard;
    fatrt_context context = primary();
    struct lookup lookup = prepare(load_lookup(context), context, 7);
    int value = 0;
    OK(fatrt_fault_add(note_fault, &heard, FATRT_NO_MODULE, NULL));
    OK(fatrt_teardown_begin());
    EXPECT(run(lookup, &value), FATRT_ERROR_FAULT);
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
    OK(fatrt_buffer_free(lookup.buffer));
    OK(fatrt_teardown_end());
    ck_assert_str_eq(heard.chars, "");
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
    ck_assert_str_eq(heard.chars,
                     "lookup|0 <= index < size|index 7 is out of bounds for size 4|1;");
}

static void print_log(fatrt_log_level level, const char *message, void *unused) {
    (void)level;
    (void)unused;
    if (strstr(message, "unhandled fault"))
        printf("%s", strstr(message, "assertion"));
}

static void wait_in_hook(void *context) {
    printf("%s", fatrt_status_name(fatrt_context_wait(*(fatrt_context *)context)));
}

enum ending {
    UNSEEN,
    TOLD_TO_A_RELEASE,
    TOLD_TO_A_HOOK,
    TOLD_TO_THE_LOG,
    SEEN,
    ENDINGS
};

static void fail_and_exit(int ending) {
    static fatrt_context context;
    if (ending == TOLD_TO_THE_LOG)
        OK(fatrt_log_add(FATRT_LOG_ERROR, print_log, NULL, FATRT_NO_MODULE, NULL));
    context = primary();
    struct lookup lookup = prepare(load_lookup(context), context, 7);
    if (ending == TOLD_TO_A_HOOK)
        OK(fatrt_teardown_add(wait_in_hook, &context, FATRT_NO_MODULE, NULL));
    OK(submit(lookup, FATRT_DEFAULT_STREAM));
    if (ending == TOLD_TO_A_RELEASE)
        fatrt_buffer_free(lookup.buffer);
    if (ending == SEEN)
        EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
}

TEST_EACH(exit_prints_a_fault_that_nobody_waited_for, ANY_GPU, ENDINGS) {
    static const char *const endings[] = {MESSAGE "\n", MESSAGE "\n", MESSAGE "\nFATRT_ERROR_FAULT",
                                          MESSAGE "\n" MESSAGE};
    const struct outcome *outcome = in_child(fail_and_exit, _i);
    if (_i == SEEN) {
        ENDS(outcome, 0, "");
    } else {
        SHOWS(0, endings[_i], outcome);
        ck_assert(after_prefix(outcome->output, "fatrt error: unhandled fault: "));
    }
}

static void abort_after_failure(int chooses_not_to_print) {
    if (chooses_not_to_print)
        OK(fatrt_fault_print_on_abort(0));
    expect_failure(load_lookup(primary()), primary());
    abort();
}

TEST(on_hip_an_abort_prints_the_message_by_default, FAKE_HIP) {
    ENDS(in_child(abort_after_failure, false), 128 + SIGABRT,
         "index 7 is out of bounds for size 4");
    ck_assert_str_eq(in_child(abort_after_failure, true)->output, "");
}

static void say_earlier(int signal_number) {
    _exit(write(STDOUT_FILENO, "earlier", 7) == 7 ? signal_number : 0);
}

static void fail_and_abort(int with_earlier_handler) {
    signal(SIGABRT, with_earlier_handler ? say_earlier : SIG_DFL);
    OK(fatrt_fault_print_on_abort(1));
    OK(fatrt_fault_print_on_abort(1));
    OK(fatrt_fault_print(STDOUT_FILENO));
    expect_failure(load_lookup(primary()), primary());
    abort();
}

TEST(abort_prints_the_message_and_goes_on_as_before, ANY_BACKEND) {
    ENDS(in_child(fail_and_abort, false), 128 + SIGABRT, "index 7 is out of bounds for size 4\n");
    ENDS(in_child(fail_and_abort, true), SIGABRT, "for size 4\nearlier");
}

TEST(printing_keeps_errno_for_a_signal_handler, HOST) {
    expect_failure(load_lookup(primary()), primary());
    errno = EDOM;
    fatrt_status status = fatrt_fault_print(-1);
    int error = errno;
    ck_assert(status == FATRT_ERROR_FAULT && error == EDOM);
}

static sighandler_t abort_handler(void) {
    struct sigaction action;
    sigaction(SIGABRT, NULL, &action);
    return action.sa_handler;
}

TEST(removing_the_abort_handler_keeps_a_later_one, HOST) {
    signal(SIGABRT, SIG_DFL);
    OK(fatrt_fault_print_on_abort(1));
    OK(fatrt_fault_print_on_abort(0));
    ck_assert(abort_handler() == SIG_DFL);
    OK(fatrt_fault_print_on_abort(1));
    signal(SIGABRT, SIG_IGN);
    OK(fatrt_fault_print_on_abort(0));
    ck_assert(abort_handler() == SIG_IGN);
}

TEST(closing_a_static_copy_removes_its_abort_handler, HOST) {
    QUIETLY("echo '__attribute__((constructor)) static void start(void) { "
            "fatrt_fault_print_on_abort(1); }' >plugin.c && $CC -shared -fPIC -I$ROOT/include "
            "-include fatrt/fatrt.h plugin.c %s -o plugin.so",
            runtime_flags(false));
    signal(SIGABRT, SIG_DFL);
    void *plugin = dlopen("./plugin.so", RTLD_NOW);
    ck_assert(plugin && abort_handler() != SIG_DFL);
    ck_assert(dlclose(plugin) == 0 && abort_handler() == SIG_DFL);
}

TEST(image_for_another_revision_is_refused, HOST | CUDA) {
    fatrt_module module;
    if (mode == HOST)
        QUIETLY(
            "cp -r $ROOT/include . && sed -i 's/_REVISION 1/_REVISION 2/' include/fatrt/device.h "
            "&& $CC -shared -fPIC -Iinclude $ROOT/samples/assert/lookup_host.c -o image");
    else
        QUIETLY("sed '/fatrt_assert_channel.* = /s/{1/{2/' %s >image", lookup_path());
    EXPECT(fatrt_module_load_file(primary(), "image", NULL, &module), FATRT_ERROR_INVALID_IMAGE);
    ERROR_CONTAINS(
        "its assertions are for revision 2 of the record, and this runtime has revision 1");
    ck_assert_uint_eq(stats().loaded_modules, 0);
}

TEST(sample_shows_the_message, ANY_BACKEND) {
    const struct outcome *outcome = shell("$BUILD/samples/assert");
    if (mode == REAL_HIP) {
        SHOWS(128 + SIGABRT, "thread (2, 0, 0): assertion `0 <= index < size` failed: index 7 is",
              outcome);
        return;
    }
    ck_assert_int_eq(outcome->status, 0);
    CONTAINS(outcome->output, "FATRT_ERROR_FAULT: ");
    CONTAINS(outcome->output, MESSAGE);
}
