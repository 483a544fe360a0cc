/* The program's code leaves a callback without returning, in each way that it can. */
#include "tests/support/task.h"

#include <fatrt/unit.h>

#include <setjmp.h>

enum way {
    BY_LONGJMP,
    BY_PTHREAD_EXIT,
    BY_EXCEPTION
};

/* AddressSanitizer finds no __cxa_throw to pass on to in a program that loads libstdc++ late. */
#ifdef __SANITIZE_ADDRESS__
#define WAYS 2
#else
#define WAYS 3
#endif

static enum way way;
static jmp_buf *target;

static void *helper(const char *name) {
    return dlsym(dlopen(built("tests/throw.so"), RTLD_NOW), name);
}

static void leave(void) {
    if (way == BY_LONGJMP)
        longjmp(*target, 1);
    if (way == BY_PTHREAD_EXIT)
        pthread_exit(&way);
    ((void (*)(void))helper("throw_exception"))();
}

static void *run_body(void *body) {
    ((void (*)(void))body)();
    return NULL;
}

static void expect_left(void (*body)(void)) {
    jmp_buf point;
    jmp_buf *outer = target;
    pthread_t thread;
    void *result = NULL;
    if (way == BY_EXCEPTION) {
        ck_assert(((int (*)(void (*)(void)))helper("catches"))(body));
    } else if (way == BY_PTHREAD_EXIT) {
        ck_assert(!pthread_create(&thread, NULL, run_body, body) && !pthread_join(thread, &result));
        ck_assert(result);
    } else if (setjmp(point) == 0) {
        target = &point;
        body();
        ck_abort_msg("the call returned");
    }
    target = outer;
}

static int messages;
static fatrt_callback callback;
static fatrt_buffer buffer;

static void leave_log(fatrt_log_level level, const char *message, void *unused) {
    (void)level;
    (void)message;
    (void)unused;
    messages++;
    leave();
}

static void read_too_much(void) {
    char bytes[8];
    fatrt_buffer_read(buffer, 0, bytes, sizeof bytes);
}

/* It fails with the context pushed and the capture mode relaxed. */
static void allocate_too_much(void) {
    fatrt_buffer none;
    fatrt_buffer_alloc(primary(), FATRT_MEMORY_DEVICE, SIZE_MAX / 4, &none);
}

static fatrt_status remove_and_free(void) {
    OK(fatrt_callback_remove(callback));
    return fatrt_buffer_free(buffer);
}

static void expect_working_runtime(void) {
    struct task other;
    EXPECT(fatrt_teardown_end(), FATRT_ERROR_INVALID_ARGUMENT);
    ck_assert(!task_run_to_pause(&other, fatrt_shutdown));
    OK(task_finish(&other));
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    ck_assert_int_eq(run_set(kernels_module(), primary(), 1), 101);
    OK(fatrt_shutdown());
}

TEST_EACH(log_callback_may_be_left, ANY_BACKEND, WAYS) {
    struct task other;
    way = (enum way)_i;
    buffer = new_buffer(primary(), 4);
    OK(fatrt_log_add(FATRT_LOG_ERROR, leave_log, NULL, FATRT_NO_MODULE, &callback));
    for (int i = 0; i < 100; i++)
        expect_left(read_too_much);
    ck_assert_int_eq(messages, 100);
    ck_assert(!task_run_to_pause(&other, remove_and_free));
    OK(task_finish(&other));
    expect_working_runtime();
}

TEST_EACH(thread_s_context_and_capture_mode_are_restored, CUDA, WAYS) {
    cuda_context current = NULL;
    int capture_mode = 0;
    way = (enum way)_i;
    OK(fatrt_log_add(FATRT_LOG_ERROR, leave_log, NULL, FATRT_NO_MODULE, &callback));
    expect_left(allocate_too_much);
    RAW(cuCtxGetCurrent(&current));
    RAW(cuThreadExchangeStreamCaptureMode(&capture_mode));
    ck_assert(!current && capture_mode == 0);
}

static void leave_hook(void *unused) {
    (void)unused;
    leave();
}

static void count_hook(void *count) {
    ++*(int *)count;
}

static void shut_down(void) {
    fatrt_shutdown();
}

TEST_EACH(hook_may_be_left_and_the_others_run_later, ANY_BACKEND, WAYS) {
    static int count;
    way = (enum way)_i;
    primary();
    OK(fatrt_teardown_add(count_hook, &count, FATRT_NO_MODULE, NULL));
    OK(fatrt_teardown_add(leave_hook, NULL, FATRT_NO_MODULE, NULL));
    expect_left(shut_down);
    ck_assert_int_eq(count, 0);
    expect_working_runtime();
    ck_assert_int_eq(count, 1);
}

static void catch_inside_hook(void *count) {
    expect_left(read_too_much);
    OK(fatrt_callback_remove(callback));
    EXPECT(fatrt_shutdown(), FATRT_ERROR_BUSY); /* the hook is still running */
    count_hook(count);
}

TEST_EACH(enclosing_call_goes_on_if_its_callback_catches, ANY_BACKEND, WAYS) {
    static int count;
    way = (enum way)_i;
    buffer = new_buffer(primary(), 4);
    OK(fatrt_log_add(FATRT_LOG_ERROR, leave_log, NULL, FATRT_NO_MODULE, &callback));
    OK(fatrt_teardown_add(catch_inside_hook, &count, FATRT_NO_MODULE, NULL));
    OK(fatrt_shutdown());
    ck_assert_int_eq(count, 1);
}

static fatrt_module extras;

static void launch_leaving_kernel(void) {
    void (*function)(void) = leave;
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, (void *[]){(void *)&function}, 1);
    launch.shared_bytes = 64 * 1024;
    fatrt_kernel_launch(kernel_of(extras, primary(), "call_back"), primary(), &launch);
}

TEST_EACH(host_kernel_may_be_left, HOST, WAYS) {
    way = (enum way)_i;
    OK(fatrt_module_load_file(primary(), built("tests/extras.so"), NULL, &extras));
    expect_left(launch_leaving_kernel);
    OK(fatrt_module_unload(extras));
    expect_working_runtime();
}

static fatrt_unit unit;

static int leave_constructor(void *unused) {
    leave_hook(unused);
    return 0;
}

static void commit(void) {
    fatrt_unit_commit(unit, primary());
}

static void undo(void) {
    fatrt_unit_undo(unit);
}

TEST_EACH(unit_can_be_undone_after_its_code_was_left, HOST, WAYS) {
    way = (enum way)_i;
    OK(fatrt_unit_open((fatrt_unit){0}, "input", &unit));
    OK(fatrt_unit_add_constructor(unit, 0, leave_constructor, NULL));
    OK(fatrt_unit_at_exit(unit, leave_hook, NULL));
    expect_left(commit);
    EXPECT(fatrt_unit_commit(unit, primary()), FATRT_ERROR_INVALID_ARGUMENT);
    expect_left(undo);
    OK(fatrt_unit_undo(unit));
    expect_working_runtime();
}

static void *shut_down_cancelled(void *status) {
    pthread_cancel(pthread_self());
    *(fatrt_status *)status = fatrt_shutdown();
    pthread_testcancel();
    return NULL;
}

TEST(cancellation_waits_for_the_end_of_a_shutdown, ANY_GPU) {
    fatrt_status status = FATRT_ERROR_BUSY;
    pthread_t thread;
    void *result = NULL;
    launch_slow(kernels_module(), primary(), FATRT_DEFAULT_STREAM, 200);
    ck_assert(!pthread_create(&thread, NULL, shut_down_cancelled, &status));
    ck_assert(!pthread_join(thread, &result) && result == PTHREAD_CANCELED);
    OK(status);
    expect_working_runtime();
}
