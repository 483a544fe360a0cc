/* Long runs must not slow down or grow, and a limit of the process must be named as the cause. */
#include "tests/support/test.h"

#include <fatrt/compiled.h>

#include <malloc.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static double cpu_milliseconds(void (*work)(size_t), size_t size) {
    clock_t start = clock();
    work(size);
    return 1000.0 * (double)(clock() - start) / CLOCKS_PER_SEC;
}

/* Quadratic work takes 100 times as long. The bound leaves room for a busy machine. */
static void expect_linear(void (*work)(size_t), size_t size) {
    double small = cpu_milliseconds(work, size);
    double large = cpu_milliseconds(work, 10 * size);
    ck_assert_msg(large < 30 * small + 200, "%.0f ms, and %.0f ms at ten times the size", small,
                  large);
}

static void do_nothing(void *unused) {
    (void)unused;
}

static void ignore_message(fatrt_log_level level, const char *message, void *unused) {
    (void)level;
    (void)message;
    (void)unused;
}

static void forget_handle(fatrt_vendor_handle handle) {
    (void)handle;
}

static void unload_modules_with_callbacks(size_t count) {
    static void *handles[30000];
    static fatrt_module modules[COUNT_OF(handles) + 1];
    size_t listed = 0;
    for (size_t i = 0; i < count; i++)
        OK(fatrt_compiled_register(&FATRT_STRUCT(fatrt_compiled, .name = "m", .handle = &handles[i],
                                                 .unregister = forget_handle)));
    OK(fatrt_module_list(modules, COUNT_OF(modules), &listed));
    for (size_t i = 0; i < listed; i++) {
        OK(fatrt_teardown_add(do_nothing, NULL, modules[i], NULL));
        OK(fatrt_log_add(FATRT_LOG_ERROR, ignore_message, NULL, modules[i], NULL));
    }
    for (size_t i = 0; i < count; i++)
        OK(fatrt_compiled_unregister(&handles[i], 0));
}

TEST(unloading_modules_with_callbacks_is_linear, PLAIN) {
    expect_linear(unload_modules_with_callbacks, 3000);
}

static int loader_queries;

typedef int dladdr1_fn(const void *address, Dl_info *info, void **extra, int flags);
dladdr1_fn __wrap_dladdr1, __real_dladdr1;

int __wrap_dladdr1(const void *address, Dl_info *info, void **extra, int flags) {
    __atomic_add_fetch(&loader_queries, 1, __ATOMIC_RELAXED);
    return __real_dladdr1(address, info, extra, flags);
}

static void *inherited[100];

static void unregister_inherited(int unused) {
    (void)unused;
    loader_queries = 0;
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        OK(fatrt_compiled_unregister(&inherited[i], FATRT_COMPILED_AFTER_FINI));
    printf("%d", loader_queries);
}

/* A query searches all the object's symbols, which are more the more modules it has. */
TEST(loader_is_asked_once_about_an_object_with_many_modules, PLAIN) {
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        OK(fatrt_compiled_register(&FATRT_STRUCT(fatrt_compiled, .name = "m",
                                                 .handle = &inherited[i], .wrapper = &inherited[i],
                                                 .unregister = forget_handle)));
    ENDS(in_child(unregister_inherited, 0), 0, "1");
}

static void launch_empty(fatrt_context context) {
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, NULL, 0);
    OK(fatrt_kernel_launch(kernel_of(kernels_module(), context, "empty"), context, &launch));
}

static void launch_between_contexts(size_t count) {
    void *native = NULL;
    OK(fatrt_context_native(primary(), &native));
    for (size_t i = 0; i < count; i++) {
        cuda_context own = NULL;
        fatrt_context context;
        RAW(cuCtxCreate_v4(&own, NULL, 0, 0));
        OK(fatrt_context_current(FATRT_BACKEND_CUDA, &context));
        launch_empty(context);
        RAW(cuCtxDestroy_v2(own));
        OK(fatrt_context_from_native(FATRT_BACKEND_CUDA, native, &context));
        launch_empty(context);
    }
}

TEST(launching_after_many_contexts_is_linear, FAKE) {
    launch_empty(primary());
    expect_linear(launch_between_contexts, 2000);
}

static void restart(size_t count) {
    for (size_t i = 0; i < count; i++) {
        OK(fatrt_shutdown());
        OK(fatrt_start(FATRT_BACKEND_DEFAULT));
        launch_empty(primary());
    }
}

/* Each cycle keeps its generation, so that a stale handle can name its cause. */
TEST(restarts_are_linear_and_keep_little, UNSANITIZED(HOST)) {
    restart(10);
    size_t before = mallinfo2().uordblks;
    expect_linear(restart, 1000);
    ck_assert_uint_le(mallinfo2().uordblks - before, (size_t)11000 * 100);
}

static void set_limit(int resource, rlim_t value) {
    struct rlimit limit;
    getrlimit((__rlimit_resource_t)resource, &limit);
    limit.rlim_cur = value < limit.rlim_max ? value : limit.rlim_max;
    setrlimit((__rlimit_resource_t)resource, &limit);
}

static fatrt_status with_limit(int resource, rlim_t value, fatrt_status (*call)(void)) {
    set_limit(resource, value);
    fatrt_status status = call();
    set_limit(resource, RLIM_INFINITY);
    return status;
}

static rlim_t first_free_descriptor(void) {
    int file = dup(0);
    close(file);
    return (rlim_t)file;
}

static fatrt_status load(void) {
    return fatrt_module_preload(kernels_module(), primary());
}

TEST_EACH(lack_of_descriptors_is_not_blamed_on_the_image, HOST, 2) {
    primary();
    EXPECT(with_limit(RLIMIT_NOFILE, first_free_descriptor() + (rlim_t)_i, load), FATRT_ERROR_IO);
    ERROR_CONTAINS("ulimit -n");
    OK(load());
}

TEST(file_size_limit_is_an_error_and_no_signal, HOST) {
    EXPECT(with_limit(RLIMIT_FSIZE, 512, load), FATRT_ERROR_IO);
    ERROR_CONTAINS("ulimit -f");
    OK(load());
}

static void log_to_closed_pipe(int unused) {
    int ends[2];
    (void)unused;
    if (pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0)
        execl(built("samples/saxpy"), "saxpy", (char *)NULL);
}

TEST(log_on_a_closed_pipe_raises_no_signal, HOST) {
    setenv("FATRT_LOG", "debug", 1);
    SHOWS(0, "ok: backend=host", in_child(log_to_closed_pipe, 0));
}

static fatrt_status start(void) {
    return fatrt_start(FATRT_BACKEND_DEFAULT);
}

/* dlopen fails as if there were no driver, which would send the work to the CPU. */
TEST(lack_of_descriptors_does_not_choose_the_host, HOST) {
    unsetenv("FATRT_BACKEND");
    EXPECT(with_limit(RLIMIT_NOFILE, first_free_descriptor(), start), FATRT_ERROR_IO);
    ERROR_CONTAINS("out of file descriptors");
    OK(start());
}
