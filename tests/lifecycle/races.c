/* What one thread may do while another is stopped inside a call. */
#include "tests/support/task.h"

#include <unistd.h>

static fatrt_context context;
static fatrt_module module;
static fatrt_kernel kernel;
static fatrt_buffer buffer, variable;
static fatrt_stream stream;
static fatrt_event event;
static fatrt_unit unit;

/* The unit has no image, and finds its kernels in the one before it. */
static void make_objects(void) {
    struct span image = read_file(kernels_path());
    fatrt_unit first;
    context = primary();
    module = load_kernels(context);
    kernel = kernel_of(module, context, "empty");
    buffer = new_buffer(context, sizeof(int));
    stream = new_stream(context);
    event = new_event(context);
    OK(fatrt_module_variable(module, context, "bias", &variable));
    OK(fatrt_unit_open(FATRT_NO_UNIT, "first", &first));
    OK(fatrt_unit_add_image(first, image.data, image.size, NULL));
    OK(fatrt_unit_commit(first, context));
    OK(fatrt_unit_open(first, "second", &unit));
    OK(fatrt_unit_commit(unit, context));
}

static fatrt_status fill_buffer(void) {
    return fatrt_buffer_fill_async(buffer, 0, 0, sizeof(int), stream);
}

static fatrt_status fill_variable(void) {
    return fatrt_buffer_fill_async(variable, 0, 0, sizeof(int), stream);
}

static fatrt_status record_event(void) {
    return fatrt_event_record(event, stream);
}

static fatrt_status launch_kernel(void) {
    fatrt_launch launch = one_thread(stream, NULL, 0);
    return fatrt_kernel_launch(kernel, context, &launch);
}

static fatrt_status preload_module(void) {
    return fatrt_module_preload(module, context);
}

static fatrt_status search_unit(void) {
    fatrt_kernel found;
    return fatrt_unit_kernel(unit, context, "set", &found);
}

static fatrt_status free_buffer(void) {
    return fatrt_buffer_free(buffer);
}

static fatrt_status destroy_stream(void) {
    return fatrt_stream_destroy(stream);
}

static fatrt_status destroy_event(void) {
    return fatrt_event_destroy(event);
}

static fatrt_status unload_module(void) {
    return fatrt_module_unload(module);
}

static fatrt_status undo_unit(void) {
    return fatrt_unit_undo(unit);
}

static const struct {
    task_body *use, *release;
} pairs[] = {{fill_buffer, free_buffer},     {launch_kernel, destroy_stream},
             {record_event, destroy_event},  {preload_module, unload_module},
             {launch_kernel, unload_module}, {fill_variable, unload_module},
             {search_unit, undo_unit}};

TEST_EACH(release_waits_for_a_call_that_is_inside_the_driver, ANY_FAKE, COUNT_OF(pairs)) {
    struct task user;
    struct task releaser;
    make_objects();
    ck_assert(task_run_to_driver_call(&user, pairs[_i].use, 1));
    ck_assert(task_run_until_blocked(&releaser, pairs[_i].release));
    OK(task_finish(&user));
    OK(task_finish(&releaser));
    EXPECT(pairs[_i].use(), FATRT_ERROR_INVALID_HANDLE);
}

TEST_EACH(shutdown_releases_nothing_while_a_call_is_inside_the_driver, ANY_FAKE, 2) {
    struct task user;
    make_objects();
    long allocations = fake->live[FAKE_MEMORY];
    ck_assert(task_run_to_driver_call(&user, _i ? launch_kernel : fill_buffer, 1));
    OK(fatrt_set_exit_timeout(0));
    EXPECT(fatrt_shutdown(), FATRT_ERROR_TIMEOUT);
    ck_assert(fake->live[FAKE_MEMORY] == allocations && fake->live[FAKE_STREAM] == 1);
    ck_assert_uint_eq(stats().loaded_modules, 2);
    OK(task_finish(&user));
    OK(fatrt_set_exit_timeout(60000));
    OK(fatrt_shutdown());
    ck_assert(fake->live[FAKE_MEMORY] == 0 && fake->live[FAKE_STREAM] == 0);
}

static void exit_during_a_call(int in_launch) {
    static struct task user;
    allow_leaks();
    make_objects();
    module = kernels_module(); /* which the exit unregisters */
    kernel = kernel_of(module, context, "empty");
    OK(fatrt_set_exit_timeout(0));
    CHECK(task_run_to_driver_call(&user, in_launch ? launch_kernel : preload_module, 1),
          "the call did not reach the driver");
    alarm(20);
}

TEST_EACH(exit_does_not_wait_for_a_call_that_never_leaves_the_driver, ANY_FAKE, 2) {
    ENDS(in_child(exit_during_a_call, _i), 0, "");
}

static void clean_up_in_child(int unused) {
    (void)unused;
    alarm(20);
    OK(free_buffer());
    OK(fatrt_shutdown());
    _exit(0); /* a sanitizer's exit handler would look for the parent's threads */
}

TEST(child_does_not_wait_for_a_call_of_its_parent, ANY_FAKE) {
    struct task user;
    make_objects();
    ck_assert(task_run_to_driver_call(&user, fill_buffer, 1));
    ENDS(in_child(clean_up_in_child, 0), 0, "");
    OK(task_finish(&user));
}

static void pause_in_hook(void *unused) {
    (void)unused;
    task_pause();
}

static void start_shutdown(struct task *task) {
    make_objects();
    OK(fatrt_teardown_add(pause_in_hook, NULL, FATRT_NO_MODULE, NULL));
    ck_assert(task_run_to_pause(task, fatrt_shutdown));
    OK(fatrt_set_exit_timeout(0)); /* for later shutdowns */
}

TEST(second_shutdown_releases_nothing_while_the_first_runs_a_hook, HOST | ANY_FAKE) {
    struct task first;
    start_shutdown(&first);
    EXPECT(fatrt_shutdown(), FATRT_ERROR_BUSY);
    OK(fill_buffer());
    OK(task_finish(&first));
    EXPECT(fill_buffer(), FATRT_ERROR_SHUT_DOWN);
}

TEST(child_does_not_wait_for_a_shutdown_of_its_parent, HOST | ANY_FAKE) {
    struct task parent;
    start_shutdown(&parent);
    ENDS(in_child(clean_up_in_child, 0), 0, "");
    OK(task_finish(&parent));
}

enum {
    NO_SUCH_CALL = 42
};

static bool in_own_context;
static cuda_context own_context;

static fatrt_context open_context(void) {
    fatrt_context own = {0};
    if (own_context)
        OK(fatrt_context_from_native(FATRT_BACKEND_CUDA, own_context, &own));
    return own_context ? own : primary();
}

static fatrt_status use_first(void) {
    context = open_context();
    return fatrt_module_kernel(kernels_module(), context, "set", &kernel);
}

/* One thread stops at a driver call of its first use, and another makes a whole first use. */
static void overtake_first_use(int call) {
    struct task slower;
    fatrt_context_info info = {.struct_size = sizeof info};
    if (in_own_context) {
        RAW(cuInit(0));
        RAW(cuCtxCreate_v4(&own_context, NULL, 0, 0));
    }
    if (!task_run_to_driver_call(&slower, use_first, call)) {
        OK(task_finish(&slower));
        exit(NO_SUCH_CALL);
    }
    fatrt_context ours = open_context();
    fatrt_kernel set = kernel_of(kernels_module(), ours, "set");
    stream = new_stream(ours);
    buffer = new_buffer(ours, sizeof(int));
    OK(task_finish(&slower));
    OK(fatrt_context_describe(context, &info));
    CHECK(context.id == ours.id && kernel.id == set.id, "the threads got different handles");
    CHECK(info.generation == 1 && stats().contexts == 1, "the context was opened twice");
    CHECK(stats().loaded_modules == 1, "the module was kept twice");
    OK(launch_set(kernel, context, stream, address_of(buffer), 1));
    CHECK(read_int(buffer) == 101, "wrong result");
}

static void overtake_at_each_call(void) {
    int call = 1;
    for (const struct outcome *outcome;
         (outcome = in_child(overtake_first_use, call))->status != NO_SUCH_CALL; call++)
        CHECK(outcome->status == 0 && !outcome->output[0], "call %d: status %d: %.1000s", call,
              outcome->status, outcome->output);
    ck_assert_int_gt(call, 10);
}

TEST(first_use_may_be_overtaken_at_each_driver_call, ANY_FAKE) {
    overtake_at_each_call();
}

TEST(first_use_of_an_own_context_may_be_overtaken_at_each_driver_call, FAKE) {
    in_own_context = true;
    overtake_at_each_call();
}
