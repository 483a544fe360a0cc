/* A stream's destruction beside another thread's call, on the versions of HIP that crash then. */
#include "tests/support/task.h"

#include "util/process/deadline.h"

static fatrt_context context;
static fatrt_kernel kernel;
static fatrt_buffer buffer;
static fatrt_stream stream, other_stream;
static fatrt_event event;

enum {
    HIP_6_0 = 1, /* indices for fake_hip_become */
    HIP_6_3 = 3
};

static void make_objects(int version) {
    fake_hip_become(version);
    context = primary();
    kernel = kernel_of(kernels_module(), context, "empty");
    buffer = new_buffer(context, sizeof(int));
    event = new_event(context);
}

static fatrt_stream blocking_stream(void) {
    fatrt_stream made;
    OK(fatrt_stream_create(context, 0, &made));
    return made;
}

static fatrt_status destroy_stream(void) {
    return fatrt_stream_destroy(stream);
}

static fatrt_status read_buffer(void) {
    return fatrt_buffer_read(buffer, 0, &(int){0}, sizeof(int));
}

static fatrt_status fill_buffer(void) {
    return fatrt_buffer_fill_async(buffer, 0, 0, sizeof(int), other_stream);
}

static fatrt_status launch_kernel(void) {
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, NULL, 0);
    return fatrt_kernel_launch(kernel, context, &launch);
}

static fatrt_status record_event(void) {
    return fatrt_event_record(event, FATRT_DEFAULT_STREAM);
}

static fatrt_status wait_for_event(void) {
    return fatrt_stream_wait_event(FATRT_DEFAULT_STREAM, event);
}

static fatrt_status wait_for_context(void) {
    return fatrt_context_wait(context);
}

static task_body *const uses[] = {read_buffer,  fill_buffer,    launch_kernel,
                                  record_event, wait_for_event, wait_for_context};

/* The first body stops at each of its driver calls in turn, and the second runs meanwhile. Returns
 * how often the second had to wait. The fake crashes if the two overlap where HIP would. */
static int overtake_at_each_call(task_body *first, task_body *second) {
    int waits = 0;
    bool paused = true;
    for (long call = 1; paused; call++) {
        struct task slower;
        struct task faster;
        stream = blocking_stream();
        paused = task_run_to_driver_call(&slower, first, call);
        waits += task_run_until_blocked(&faster, second);
        OK(task_finish(&slower));
        OK(task_finish(&faster));
    }
    return waits;
}

TEST_EACH(destruction_never_overlaps_a_call_on_the_default_stream, FAKE_HIP, 2 * COUNT_OF(uses)) {
    make_objects(_i % 2 ? HIP_6_0 : HIP_6_3);
    ck_assert_int_gt(overtake_at_each_call(destroy_stream, uses[_i / 2]), 0);
    overtake_at_each_call(uses[_i / 2], destroy_stream);
    ck_assert_int_eq(fake->live[FAKE_STREAM], 0);
}

/* Stops `body` in the first driver call that keeps a destruction from reaching HIP. That leaves one
 * spare, a non-blocking stream. */
static void pause_at_the_gate(struct task *task, task_body *body) {
    long before = fake->live[FAKE_STREAM];
    for (long call = 1;; call++) {
        fatrt_stream probe = new_stream(context);
        ck_assert(task_run_to_driver_call(task, body, call));
        OK(fatrt_stream_destroy(probe));
        if (fake->live[FAKE_STREAM] > before)
            return;
        OK(task_finish(task));
    }
}

TEST(spare_streams_are_reused_by_kind_and_released_at_shutdown, FAKE_HIP) {
    struct task waiter;
    make_objects(HIP_6_3);
    pause_at_the_gate(&waiter, wait_for_context);
    long blocking = fake->blocking_streams;
    for (int i = 0; i < 10; i++)
        OK(fatrt_stream_destroy(blocking_stream()));
    ck_assert_int_eq(fake->blocking_streams, blocking + 1);
    ck_assert_int_eq(fake->live[FAKE_STREAM], 2);
    OK(task_finish(&waiter));
    OK(fatrt_shutdown());
    ck_assert_int_eq(fake->live[FAKE_STREAM], 0);
}

TEST(adopted_stream_is_not_reused_and_goes_with_the_next_destruction, FAKE_HIP) {
    struct task waiter;
    cuda_stream native = NULL;
    make_objects(HIP_6_3);
    pause_at_the_gate(&waiter, wait_for_context);
    ck_assert_int_eq(raw_hip.hipStreamCreateWithFlags(&native, 0), 0);
    OK(fatrt_stream_adopt(context, native, FATRT_OWN, &stream));
    OK(destroy_stream());
    stream = blocking_stream();
    ck_assert_int_eq(fake->live[FAKE_STREAM], 3);
    OK(task_finish(&waiter));
    OK(destroy_stream());
    ck_assert_int_eq(fake->live[FAKE_STREAM], 1);
}

TEST(spare_stream_is_forgotten_at_a_reset, FAKE_HIP) {
    struct task waiter;
    make_objects(HIP_6_3);
    pause_at_the_gate(&waiter, wait_for_context);
    OK(task_finish(&waiter));
    OK(fatrt_event_destroy(event));
    RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(fatrt_stream_wait(new_stream(context)));
    ck_assert(fake->live[FAKE_STREAM] == 1 && fake->stale_uses == 0);
}

TEST(call_goes_on_beside_a_destruction_that_does_not_end, FAKE_HIP) {
    struct task destroyer;
    make_objects(HIP_6_0);
    other_stream = blocking_stream();
    int64_t longest = 0;
    bool paused = true;
    for (long call = 1; paused; call++) {
        stream = blocking_stream();
        paused = task_run_to_driver_call(&destroyer, destroy_stream, call);
        int64_t start = clock_now();
        OK(fill_buffer());
        longest = clock_now() - start > longest ? clock_now() - start : longest;
        OK(task_finish(&destroyer));
    }
    ck_assert_int_gt(longest, 100 * MILLISECOND); /* so it did find the destruction under way */
}

static atomic_bool stop;
static atomic_long destroyed;

static void *use_short_lived_streams(void *unused) {
    for (; !stop; destroyed++) {
        fatrt_stream own = blocking_stream();
        OK(fatrt_buffer_fill_async(buffer, 0, 7, sizeof(int), own));
        OK(fatrt_stream_destroy(own));
    }
    return unused;
}

static void *use_default_stream(void *unused) {
    fatrt_event own = new_event(context);
    while (!stop) {
        OK(fatrt_event_record(own, FATRT_DEFAULT_STREAM));
        OK(fatrt_event_wait(own));
    }
    return unused;
}

HIP_TEST(threads_destroy_streams_while_others_use_the_default_stream) {
    pthread_t threads[12];
    context = primary();
    buffer = new_buffer(context, sizeof(int));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(!pthread_create(&threads[i], NULL,
                              i % 2 ? use_short_lived_streams : use_default_stream, NULL),
              "no thread");
    do
        usleep(fake ? 100000 : 1000000);
    while (!destroyed);
    stop = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        CHECK(!pthread_join(threads[i], NULL), "no join");
    ck_assert_int_eq(read_int(buffer), 0x07070707);
}
