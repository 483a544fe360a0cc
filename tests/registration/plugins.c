/* Plugins with embedded modules, linked with the static or the shared runtime. This program has a
 * static copy of its own. */
#include "tests/programs/plugin.h"
#include "tests/support/test.h"

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

static const char *const linkages[] = {"static", "shared"};

struct opened {
    void *handle;
    const struct plugin *calls;
};

static const char *plugin_path(int linkage, int bias) {
    char name[64];
    snprintf(name, sizeof name, "tests/plugin_%s_%d.so", linkages[linkage], bias);
    return built(name);
}

static struct opened open_plugin(int linkage, int bias) {
    void *handle = dlopen(plugin_path(linkage, bias), RTLD_NOW | RTLD_GLOBAL);
    CHECK(handle, "%s", dlerror());
    const struct plugin *(*calls)(void) = dlsym(handle, "plugin_calls");
    return (struct opened){handle, calls()};
}

static void close_plugin(struct opened plugin, int linkage, int bias) {
    CHECK(dlclose(plugin.handle) == 0, "%s", dlerror());
    CHECK(!dlopen(plugin_path(linkage, bias), RTLD_NOW | RTLD_NOLOAD), "it is still loaded");
}

struct usage {
    size_t heap, device_free;
    pthread_key_t free_key;
    int free_descriptor;
};

static struct usage measure(void) {
    struct usage usage = {.heap = mallinfo2().uordblks, .free_descriptor = dup(0)};
    void *native = NULL;
    size_t total = 0;
    close(usage.free_descriptor);
    pthread_key_create(&usage.free_key, NULL);
    pthread_key_delete(usage.free_key);
    if (mode & ANY_GPU) {
        OK(fatrt_context_native(primary(), &native));
        RAW(cuCtxSetCurrent(native));
        RAW(cuMemGetInfo_v2(&usage.device_free, &total));
    }
    return usage;
}

TEST_EACH(thousand_cycles_of_two_plugins_stay_flat, ANY_BACKEND, 2) {
    enum {
        CYCLES = 1000,
        WARM_UP = 100,
        HEAP_SLACK = 16 * CYCLES /* less than the smallest block for each cycle */
    };
    struct usage before = {0};
    setenv("PLUGIN_IMAGE", kernels_path(), 1);
    primary(); /* keeps the context, which the last release would destroy */
    for (int i = 0; i < WARM_UP + (mode == REAL_HIP ? CYCLES / 10 : CYCLES); i++) {
        int bias = i % 2 ? 100 : 200;
        before = i == WARM_UP ? measure() : before;
        struct opened plugin = open_plugin(_i, bias);
        /* What a static copy's plugin leaves behind goes with that copy. */
        CHECK(plugin.calls->run(i, _i == 0) == bias + i, "wrong result in cycle %d", i);
        close_plugin(plugin, _i, bias);
    }
    struct usage after = measure();
    ck_assert_uint_eq(after.device_free, before.device_free);
    ck_assert_uint_eq(after.free_key, before.free_key);
    ck_assert_int_eq(after.free_descriptor, before.free_descriptor);
    if (!fake && mode != REAL_HIP) /* these two keep something of each module or stream */
        ck_assert_uint_le(after.heap, before.heap + HEAP_SLACK);
}

TEST_EACH(dlclose_waits_for_the_plugin_s_kernel, ANY_GPU, 2) {
    fatrt_stream stream = new_stream(primary());
    void *native = NULL;
    OK(fatrt_stream_native(stream, &native));
    setenv("FATRT_EXIT_TIMEOUT_MS", "0", 1); /* which applies to exit alone */
    struct opened plugin = open_plugin(_i, 100);
    plugin.calls->launch_slow(native, 500);
    close_plugin(plugin, _i, 100);
    OK(fatrt_stream_query(stream));
    ck_assert(!fake || fake->live[FAKE_LIBRARY] + fake->live[FAKE_MODULE] == 0);
}

TEST_EACH(dlclose_does_not_ruin_a_capture, ANY_GPU, 2) {
    void *native = NULL;
    cuda_graph graph = NULL;
    setenv("PLUGIN_IMAGE", kernels_path(), 1);
    measure();
    OK(fatrt_stream_native(new_stream(primary()), &native));
    struct opened plugin = open_plugin(_i, 100);
    plugin.calls->run(1, 1);
    RAW(cuStreamBeginCapture_v2(native, 0));
    close_plugin(plugin, _i, 100);
    RAW(cuStreamEndCapture(native, &graph));
}

TEST_EACH(hook_tied_to_a_plugin_runs_at_its_dlclose, ANY_BACKEND, 2) {
    int result = 0;
    struct opened plugin = open_plugin(_i, 200);
    plugin.calls->add_hook(&result);
    ck_assert_int_eq(plugin.calls->run(0, 0), 200);
    close_plugin(plugin, _i, 200);
    ck_assert_int_eq(result, 201);
}

TEST_EACH(copies_do_not_disturb_each_other, ANY_BACKEND, 2) {
    fatrt_buffer ours = new_buffer(primary(), sizeof(int));
    OK(fatrt_buffer_write(ours, 0, &(int){42}, sizeof(int)));
    struct opened first = open_plugin(_i, 100);
    struct opened second = open_plugin(_i, 200);
    ck_assert(first.calls->run(1, 0) == 101 && second.calls->run(1, 0) == 201);
    ck_assert_int_eq(first.calls->free_buffer(ours), FATRT_ERROR_INVALID_HANDLE);
    CONTAINS(first.calls->error_message(), "another copy of fatrt");
    dlclose(first.handle);
    ck_assert(second.calls->run(2, 0) == 202 && read_int(ours) == 42);
    OK(fatrt_shutdown());
    ck_assert_int_eq(second.calls->run(3, 0), 203);
    dlclose(second.handle);
}

static void *use_then_wait(void *barrier) {
    struct opened plugin = open_plugin(0, 100);
    plugin.calls->run(0, 0);
    dlclose(plugin.handle);
    pthread_barrier_wait(barrier);
    pthread_barrier_wait(barrier);
    return NULL;
}

TEST(thread_may_outlive_the_static_copy_that_it_used, ANY_BACKEND) {
    pthread_barrier_t barrier;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    struct opened plugin = open_plugin(0, 100);
    ck_assert(!pthread_create(&thread, NULL, use_then_wait, &barrier));
    pthread_barrier_wait(&barrier);
    close_plugin(plugin, 0, 100);
    pthread_barrier_wait(&barrier);
    ck_assert(!pthread_join(thread, NULL));
}

/* The second plugin registers after the driver has started, so its destructor comes first. */
static void exit_with_plugin_busy(int linkage) {
    void *native = NULL;
    allow_leaks();
    setenv("FATRT_EXIT_TIMEOUT_MS", "100", 1);
    OK(fatrt_stream_native(new_stream(primary()), &native));
    open_plugin(linkage, 100).calls->run(0, 0);
    open_plugin(linkage, 200).calls->launch_slow(native, mode == GPU ? 8000 : 60000);
}

TEST_EACH(exit_does_not_wait_out_a_plugin_s_persistent_kernel, ANY_GPU, 2) {
    int64_t start = milliseconds_now();
    ENDS(in_child(exit_with_plugin_busy, _i), 0, "");
    ck_assert_int_lt(milliseconds_now() - start, mode == GPU ? 8000 : 60000);
}

static void *open_second(void *unused) {
    open_plugin(1, 200);
    return unused;
}

/* This thread blocks in dlopen to start the driver, while the other holds the loader's lock and
 * starts it too. If that one waited for this one, neither would finish. */
TEST(plugin_constructor_may_make_a_first_use_while_another_thread_does, ANY_BACKEND) {
    struct opened first = open_plugin(1, 100);
    int ends[2];
    char text[16];
    pthread_t thread;
    ck_assert(!pipe(ends));
    snprintf(text, sizeof text, "%d", ends[1]);
    setenv("PLUGIN_EARLY_USE", text, 1);
    ck_assert(!pthread_create(&thread, NULL, open_second, NULL));
    ck_assert_int_eq(read(ends[0], text, 1), 1);
    ck_assert_int_eq(first.calls->run(1, 0), 101);
    ck_assert(!pthread_join(thread, NULL));
}
