/* Shutting down: order, hooks, bounded waits, and starting again. */
#include "tests/support/test.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static struct text seen;
static pthread_t main_thread;

static void note_hook(void *word) {
    text_add(&seen, "%s%d ", (const char *)word, run_set(kernels_module(), primary(), 1));
}

static fatrt_callback add_hook(char *word, fatrt_module owner) {
    fatrt_callback callback;
    OK(fatrt_teardown_add(note_hook, word, owner, &callback));
    return callback;
}

TEST(hooks_run_once_last_first_while_the_device_works, ANY_BACKEND) {
    fatrt_module owner = load_kernels(primary());
    fatrt_callback first = add_hook("a", FATRT_NO_MODULE);
    fatrt_callback tied = add_hook("tied", owner);
    OK(fatrt_callback_remove(add_hook("removed", FATRT_NO_MODULE)));
    add_hook("b", kernels_module());
    OK(fatrt_module_unload(owner));
    ck_assert_str_eq(seen.chars, "tied101 ");
    EXPECT(fatrt_callback_remove(tied), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(fatrt_teardown_add(note_hook, "late", owner, NULL), FATRT_ERROR_INVALID_HANDLE);
    OK(fatrt_shutdown());
    OK(fatrt_shutdown());
    ck_assert_str_eq(seen.chars, "tied101 b101 a101 ");
    OK(fatrt_callback_remove(first));
}

TEST(shutdown_releases_in_order, FAKE) {
    fatrt_context context = primary();
    load_kernels(context);
    new_buffer(context, 4);
    new_stream(context);
    new_event(context);
    OK(fatrt_shutdown());
    ck_assert_str_eq(fake->releases, "eeesmlc"); /* the first two events marked the context */
}

TEST(library_starts_again_after_a_shutdown, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_kernel set = kernel_of(kernels_module(), context, "set");
    for (uint64_t round = 1; round <= 3; round++) {
        fatrt_context_info info = {.struct_size = sizeof info};
        fatrt_buffer buffer = new_buffer(context, sizeof(int));
        fatrt_stream stream = new_stream(context);
        fatrt_buffer bias;
        OK(launch_set(set, context, FATRT_DEFAULT_STREAM, address_of(buffer), 1));
        OK(fatrt_context_describe(context, &info));
        ck_assert(read_int(buffer) == 101 && info.generation == round);
        OK(fatrt_module_variable(kernels_module(), context, "bias", &bias));
        OK(fatrt_buffer_write(bias, 0, &(int){0}, sizeof(int)));
        launch_slow(kernels_module(), context, stream, 50);

        OK(fatrt_shutdown());
        ck_assert_uint_eq(stats().loaded_modules, 0);
        OK(fatrt_stream_wait(stream));
        EXPECT(launch_set(set, context, stream, NULL, 1), FATRT_ERROR_SHUT_DOWN);
        ERROR_CONTAINS("fatrt_start");
        OK(fatrt_stream_destroy(stream));
        OK(fatrt_start(FATRT_BACKEND_DEFAULT));
        EXPECT(fatrt_buffer_write(buffer, 0, "abc", 4), FATRT_ERROR_SHUT_DOWN);
        OK(fatrt_buffer_free(buffer));
    }
}

TEST_EACH(shutdown_that_times_out_releases_later, ANY_GPU, 2) {
    if (mode == FAKE && _i) /* a driver that cannot mark a context */
        fake->version = 12000;
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    fatrt_buffer buffer = new_buffer(context, 4);
    launch_slow(kernels_module(), context, stream, 2000);
    long allocations = fake ? fake->live[FAKE_MEMORY] : 0;
    OK(fatrt_set_exit_timeout(50));
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    EXPECT(fatrt_stream_wait(stream), FATRT_ERROR_SHUT_DOWN);
    OK(fatrt_buffer_free(buffer));
    ck_assert_uint_eq(stats().loaded_modules, 1);
    ck_assert(!fake || fake->live[FAKE_MEMORY] == allocations);
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    OK(fatrt_set_exit_timeout(10000));
    OK(fatrt_context_wait(context));
    OK(fatrt_shutdown());
    ck_assert_uint_eq(stats().loaded_modules, 0);
}

/* The kernel runs until the test's process ends. Only a fake can be left so. */
static void start_persistent_kernel(void) {
    allow_leaks();
    OK(fatrt_set_exit_timeout(0));
    launch_slow(kernels_module(), primary(), new_stream(primary()), 60000);
}

static void block_other_threads(void) {
    while (!pthread_equal(pthread_self(), main_thread) && fake->before_call)
        usleep(1000);
}

/* As the real driver does while a thread of the program waits in it. */
TEST(shutdown_keeps_its_limit_if_the_driver_does_not_answer, ANY_FAKE) {
    main_thread = pthread_self();
    primary();
    OK(fatrt_set_exit_timeout(0));
    fake->before_call = block_other_threads;
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    fake->before_call = NULL;
    OK(fatrt_set_exit_timeout(10000));
}

TEST(shutdown_that_times_out_keeps_the_context, FAKE) {
    start_persistent_kernel();
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    ck_assert(fake->retains == 1 && fake->abandoned == 0);
}

TEST(releases_are_prompt_again_after_a_timeout_and_a_restart, ANY_FAKE) {
    start_persistent_kernel();
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    OK(fatrt_event_destroy(new_event(primary())));
    ck_assert(fake->live[FAKE_EVENT] == 0 && stats().excused_calls == 0);
}

static void unload_in_hook(void *module) {
    OK(fatrt_module_unload(*(fatrt_module *)module));
}

/* The driver's unload would wait for the kernel. */
TEST(hook_s_unload_is_put_off_behind_a_persistent_kernel, ANY_FAKE) {
    fatrt_module module = load_kernels(primary());
    OK(fatrt_teardown_add(unload_in_hook, &module, FATRT_NO_MODULE, NULL));
    start_persistent_kernel();
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    EXPECT(fatrt_module_unload(module), FATRT_ERROR_INVALID_HANDLE);
    ck_assert_uint_eq(stats().loaded_modules, 2);
}

TEST(persistent_kernel_on_hip_does_not_keep_cuda_s_modules, FAKE_HIP) {
    fatrt_context on_cuda;
    void *cuda = dlopen(built("tests/fake/libcuda.so.1"), RTLD_NOW);
    ck_assert(cuda);
    const struct fake_control *fake_cuda = dlsym(cuda, "fake_control");
    OK(fatrt_context_primary(FATRT_BACKEND_CUDA, 0, &on_cuda));
    OK(fatrt_module_preload(kernels_module(), on_cuda));
    ck_assert_int_eq(fake_cuda->live[FAKE_LIBRARY], 1);
    start_persistent_kernel();
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    ck_assert(fake_cuda->live[FAKE_LIBRARY] == 0 && stats().loaded_modules == 1);
}

static void launch_in_hook(void *earlier_work) {
    OK(fatrt_stream_wait(*(fatrt_stream *)earlier_work));
    start_persistent_kernel();
}

/* With `_i`, the wait before the hooks gives up, and its work ends during the hook. */
TEST_EACH(shutdown_notices_work_that_a_hook_has_started, ANY_FAKE, 2) {
    fatrt_stream stream = new_stream(primary());
    OK(fatrt_set_exit_timeout(0));
    OK(fatrt_teardown_add(launch_in_hook, &stream, FATRT_NO_MODULE, NULL));
    launch_slow(kernels_module(), primary(), stream, _i ? 400 : 0);
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    ck_assert_uint_eq(stats().loaded_modules, 1);
}

static _Atomic int helper_calls;

static void check_signal_mask(void) {
    sigset_t blocked;
    bool is_helper = !pthread_equal(pthread_self(), main_thread);
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    CHECK(sigismember(&blocked, SIGUSR1) == is_helper, "a thread has the wrong signal mask");
    helper_calls += is_helper;
}

TEST(helper_thread_takes_none_of_the_program_s_signals, FAKE_HIP) {
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    main_thread = pthread_self();
    primary();
    fake->before_call = check_signal_mask;
    OK(fatrt_shutdown());
    ck_assert_int_gt(helper_calls, 0);
}

TEST_EACH(setting_that_cannot_be_read_fails_the_first_use, ANY_BACKEND, 4) {
    static const char *const rows[][3] = {{"FATRT_EXIT_TIMEOUT_MS", "30s", "milliseconds"},
                                          {"FATRT_EXIT_TIMEOUT_MS", "-1", "milliseconds"},
                                          {"FATRT_EXIT_TIMEOUT_MS", "4294967296", "milliseconds"},
                                          {"FATRT_INIT", "soon", "early or lazy"}};
    fatrt_context context;
    setenv(rows[_i][0], rows[_i][1], 1);
    EXPECT(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS(rows[_i][0]);
    ERROR_CONTAINS(rows[_i][2]);
    unsetenv(rows[_i][0]);
    primary();
}

static void use_from_log(fatrt_log_level level, const char *message, void *callback) {
    text_add(&seen, "%d %s|", (int)level, message);
    EXPECT(fatrt_teardown_end(), FATRT_ERROR_INVALID_ARGUMENT); /* logged to nobody */
    OK(fatrt_callback_remove(*(fatrt_callback *)callback));
}

TEST(log_callback_may_call_in_and_remove_itself, ANY_BACKEND) {
    static fatrt_callback callback;
    OK(fatrt_log_add(FATRT_LOG_ERROR, use_from_log, &callback, FATRT_NO_MODULE, &callback));
    primary();
    EXPECT(fatrt_stream_wait(FATRT_DEFAULT_STREAM), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("fatrt_stream_wait: the stream handle is null");
    EXPECT(fatrt_event_wait((fatrt_event){0}), FATRT_ERROR_INVALID_HANDLE);
    ck_assert_str_eq(seen.chars, "1 fatrt_stream_wait: the stream handle is null.|");
}
