/* Tests that a typed launch's cached kernel stays right. */
#include "tests/support/test.h"

#include <dlfcn.h>
#include <pthread.h>

static int typed_set(fatrt_context context, int value) {
    fatrt_buffer out = new_buffer(context, sizeof(int));
    OK(kernels_launch_set(context, FATRT_LAUNCH(.grid = {1}, .block = {1}), address_of(out),
                          value));
    int result = read_int(out);
    OK(fatrt_buffer_free(out));
    return result;
}

static void *set_on_thread(void *result) {
    *(int *)result = typed_set(primary(), *(int *)result);
    return NULL;
}

TEST(threads_race_to_the_first_typed_launch, HOST | ANY_FAKE) {
    pthread_t threads[4];
    int results[] = {0, 1, 2, 3};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, set_on_thread, &results[i]);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        ck_assert_int_eq(results[i], 100 + (int)i);
    }
}

TEST(typed_launch_follows_backends_and_restarts, ANY_FAKE) {
    fatrt_context host;
    ck_assert_int_eq(typed_set(primary(), 1), 101);
    OK(fatrt_context_primary(FATRT_BACKEND_HOST, 0, &host));
    ck_assert_int_eq(typed_set(host, 2), 102);
    OK(fatrt_shutdown());
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    ck_assert_int_eq(typed_set(primary(), 3), 103);
}

TEST(typed_launch_works_after_a_reset, FAKE) {
    ck_assert_int_eq(typed_set(primary(), 1), 101);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    ck_assert_int_eq(typed_set(primary(), 2), 102);
}

TEST(typed_launch_of_an_unregistered_module_fails, HOST | FAKE) {
    const fatrt_launch *one = FATRT_LAUNCH(.grid = {1}, .block = {1});
    OK(kernels_launch_empty(primary(), one));
    OK(kernels_unregister());
    EXPECT(kernels_launch_empty(primary(), one), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(kernels_launch_slow(primary(), one, 0), FATRT_ERROR_INVALID_HANDLE);
}

TEST(typed_launch_refuses_a_second_list_of_arguments, HOST) {
    EXPECT(
        kernels_launch_slow(primary(), FATRT_LAUNCH(.grid = {1}, .block = {1}, .arg_count = 1), 0),
        FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("takes its arguments from the call");
    EXPECT(kernels_launch_empty(primary(), NULL), FATRT_ERROR_INVALID_ARGUMENT);
}

/* Both plugins have a module named `kernels`, and the first is global. */
TEST(each_plugin_launches_its_own_kernel_each_time_it_is_loaded, HOST) {
    QUIETLY(
        "echo 'int run(void) { int out = 0; fatrt_context c; fatrt_context_primary(0, 0, &c); "
        "kernels_launch_set(c, FATRT_LAUNCH(.grid = {1}, .block = {1}), &out, 1); return out; }'"
        " >p.c && $CC -fPIC -I$ROOT/include -include $BUILD/tests/kernels.h -c p.c && "
        "for n in 100 200; do $CC -shared p.o $BUILD/tests/kernels_$n.o %s -o $n.so; done",
        runtime_flags(true));
    for (int round = 0; round < 2; round++) {
        void *plugins[] = {dlopen("./100.so", RTLD_NOW | RTLD_GLOBAL),
                           dlopen("./200.so", RTLD_NOW)};
        for (int i = 0; i < 2; i++) {
            ck_assert(plugins[i]);
            ck_assert_int_eq(((int (*)(void))dlsym(plugins[i], "run"))(), 101 + 100 * i);
        }
        ck_assert(dlclose(plugins[1]) == 0 && dlclose(plugins[0]) == 0);
    }
}

TEST(first_typed_launch_on_a_stream_leaves_device_0_alone, FAKE) {
    fatrt_context second;
    fake->busy_devices = 1;
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 1, &second));
    fatrt_buffer out = new_buffer(second, sizeof(int));
    OK(kernels_launch_set(FATRT_DEFAULT_CONTEXT,
                          FATRT_LAUNCH(.grid = {1}, .block = {1}, .stream = new_stream(second)),
                          address_of(out), 1));
    ck_assert_int_eq(read_int(out), 101);
}
