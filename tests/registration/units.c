/* Units: the inputs of an interpreter. */
#include "tests/support/test.h"

#include <malloc.h>

static struct text events;
static fatrt_unit current;

/* The test kernels, whose `set` adds the bias. */
static struct span image_with(int bias) {
    char name[64];
    snprintf(name, sizeof name,
             mode == HOST ? "tests/kernels_%d.so"
             : mode & HIP ? "tests/data/images/kernels_%d.hipfb"
                          : "tests/kernels_%d.ptx",
             bias);
    return read_file(mode & HIP ? source(name) : built(name));
}

static fatrt_unit open_with(fatrt_unit previous, struct span image) {
    OK(fatrt_unit_open(previous, "input", &current));
    if (image.size)
        OK(fatrt_unit_add_image(current, image.data, image.size, NULL));
    return current;
}

static fatrt_unit define(fatrt_unit previous, struct span image) {
    OK(fatrt_unit_commit(open_with(previous, image), primary()));
    return current;
}

static int launch_in(fatrt_unit unit) {
    fatrt_kernel set;
    fatrt_buffer out = new_buffer(primary(), sizeof(int));
    OK(fatrt_unit_kernel(unit, primary(), "set", &set));
    OK(launch_set(set, primary(), FATRT_DEFAULT_STREAM, address_of(out), 1));
    int stored = read_int(out);
    OK(fatrt_buffer_free(out));
    return stored;
}

static void note(void *what) {
    text_add(&events, "%s=%d ", (const char *)what, launch_in(current));
}

static int construct(void *what) {
    note(what);
    OK(fatrt_unit_at_exit(current, note, what));
    return strcmp(what, "bad") == 0 ? 7 : 0;
}

static size_t count_modules(void) {
    size_t count = 0;
    OK(fatrt_module_list(NULL, 0, &count));
    return count;
}

TEST(constructors_run_by_priority_after_registration_and_handlers_in_reverse, ANY_BACKEND) {
    OK(fatrt_unit_open(FATRT_NO_UNIT, "input", &current));
    OK(fatrt_unit_add_constructor(current, FATRT_PRIORITY_DEFAULT, construct, "c"));
    OK(fatrt_unit_add_constructor(current, FATRT_PRIORITY_DEFAULT, construct, "d"));
    OK(fatrt_unit_add_constructor(current, 101, construct, "b"));
    OK(fatrt_unit_add_constructor(current, FATRT_PRIORITY_REGISTRATION, construct, "a"));
    struct span image = image_with(100);
    OK(fatrt_unit_add_image(current, image.data, image.size, NULL));
    OK(fatrt_unit_commit(current, primary()));
    ck_assert_uint_eq(count_modules(), 2);
    OK(fatrt_unit_undo(current));
    ck_assert_str_eq(events.chars, "a=101 b=101 c=101 d=101 d=101 c=101 b=101 a=101 ");
    ck_assert(count_modules() == 1 && stats().loaded_modules == 0);
    EXPECT(fatrt_unit_undo(current), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("the unit was undone");
}

TEST(undoing_a_redefinition_brings_the_earlier_kernel_back, ANY_BACKEND) {
    fatrt_kernel kernel;
    fatrt_buffer bias;
    fatrt_unit first = define(FATRT_NO_UNIT, image_with(100));
    fatrt_unit empty = define(first, (struct span){0});
    fatrt_unit second = define(empty, image_with(200));
    fatrt_unit other = define(FATRT_NO_UNIT, (struct span){0});
    ck_assert(launch_in(second) == 201 && launch_in(empty) == 101);
    OK(fatrt_unit_variable(second, primary(), "bias", &bias));
    ck_assert_int_eq(read_int(bias), 200);
    EXPECT(fatrt_unit_kernel(other, primary(), "set", &kernel), FATRT_ERROR_NOT_FOUND);
    ERROR_CONTAINS("input: no kernel \"set\" is in this unit or one before it");
    EXPECT(fatrt_unit_undo(first), FATRT_ERROR_BUSY);
    OK(fatrt_unit_kernel(second, primary(), "set", &kernel));
    OK(fatrt_unit_undo(second));
    EXPECT(launch_set(kernel, primary(), FATRT_DEFAULT_STREAM, NULL, 0),
           FATRT_ERROR_INVALID_HANDLE);
    ck_assert_int_eq(launch_in(empty), 101);
    OK(fatrt_unit_variable(empty, primary(), "bias", &bias));
    ck_assert_int_eq(read_int(bias), 100);
}

TEST(later_image_of_a_unit_hides_an_earlier_one, ANY_BACKEND) {
    struct span later = image_with(200);
    OK(fatrt_unit_add_image(open_with(FATRT_NO_UNIT, image_with(100)), later.data, later.size,
                            NULL));
    OK(fatrt_unit_commit(current, primary()));
    ck_assert_int_eq(launch_in(current), 201);
}

TEST(address_may_be_used_again, ANY_BACKEND) {
    static const char stub;
    fatrt_unit owner;
    const char *name = NULL;
    fatrt_unit base = define(FATRT_NO_UNIT, (struct span){0});
    for (int bias = 100; bias <= 200; bias += 100) {
        fatrt_unit unit = open_with(base, image_with(bias));
        OK(fatrt_unit_add_address(unit, &stub, "set"));
        OK(fatrt_unit_commit(unit, primary()));
        OK(fatrt_unit_find_address(define(unit, (struct span){0}), &stub, &owner, &name));
        ck_assert(owner.id == unit.id && strcmp(name, "set") == 0 && launch_in(owner) == bias + 1);
        OK(fatrt_unit_undo(current));
        OK(fatrt_unit_undo(unit));
        EXPECT(fatrt_unit_find_address(base, &stub, &owner, &name), FATRT_ERROR_NOT_FOUND);
        ck_assert(!owner.id && !name);
    }
}

TEST(failed_commit_leaves_nothing_behind, ANY_BACKEND) {
    fatrt_unit first = define(FATRT_NO_UNIT, image_with(100));
    open_with(first, image_with(200));
    OK(fatrt_unit_add_image(current, "nonsense", 8,
                            &FATRT_STRUCT(fatrt_load_options, .name = "typo")));
    OK(fatrt_unit_add_constructor(current, 0, construct, "never"));
    EXPECT(fatrt_unit_commit(current, primary()), FATRT_ERROR_INVALID_IMAGE);
    ERROR_CONTAINS("typo: ");
    EXPECT(fatrt_unit_undo(current), FATRT_ERROR_INVALID_HANDLE);
    open_with(first, image_with(200));
    OK(fatrt_unit_add_constructor(current, 3, construct, "never"));
    OK(fatrt_unit_add_constructor(current, 2, construct, "bad"));
    OK(fatrt_unit_add_constructor(current, 1, construct, "good"));
    EXPECT(fatrt_unit_commit(current, primary()), FATRT_ERROR_CONSTRUCTOR);
    ERROR_CONTAINS("input: constructor 2 returned 7");
    ck_assert_str_eq(events.chars, "good=201 bad=201 bad=201 good=201 ");
    ck_assert(count_modules() == 2 && stats().loaded_modules == 1 && launch_in(first) == 101);
    OK(fatrt_unit_undo(first));
}

static void make_a_failing_call(void *unused) {
    (void)unused;
    EXPECT(fatrt_event_wait((fatrt_event){0}), FATRT_ERROR_INVALID_HANDLE);
    text_add(&events, "failed ");
}

TEST(failed_commit_keeps_its_message_when_an_exit_handler_fails, HOST) {
    OK(fatrt_unit_at_exit(open_with(FATRT_NO_UNIT, image_with(100)), make_a_failing_call, NULL));
    OK(fatrt_unit_add_constructor(current, 0, construct, "bad"));
    EXPECT(fatrt_unit_commit(current, primary()), FATRT_ERROR_CONSTRUCTOR);
    ERROR_CONTAINS("input: constructor 1 returned 7");
    ck_assert_str_eq(events.chars, "bad=101 bad=101 failed ");
}

TEST(undo_returns_the_driver_s_error_and_unloads_the_other_images, FAKE) {
    struct span image = image_with(100);
    OK(fatrt_unit_add_image(open_with(FATRT_NO_UNIT, image), image.data, image.size, NULL));
    OK(fatrt_unit_commit(current, primary()));
    fake->fail_code = 999;
    fake->fail_countdown = 2; /* after the capture mode */
    EXPECT(fatrt_unit_undo(current), FATRT_ERROR_DRIVER);
    ERROR_CONTAINS("cannot release the module");
    ck_assert(count_modules() == 1 && fake->live[FAKE_LIBRARY] == 0);
}

static void wait_for_stream(void *stream) {
    text_add(&events, "%s", fatrt_status_name(fatrt_stream_wait(*(fatrt_stream *)stream)));
}

TEST(exit_handler_runs_in_a_teardown_scope_that_ends_with_the_undo, ANY_GPU) {
    fatrt_stream stream = new_stream(primary());
    OK(fatrt_unit_at_exit(define(FATRT_NO_UNIT, (struct span){0}), wait_for_stream, &stream));
    RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(fatrt_unit_undo(current));
    ck_assert_str_eq(events.chars, "FATRT_OK");
    EXPECT(fatrt_stream_wait(stream), FATRT_ERROR_CONTEXT_LOST);
}

static int meddle(void *unused) {
    fatrt_unit next;
    EXPECT(fatrt_unit_undo(current), FATRT_ERROR_BUSY);
    EXPECT(fatrt_unit_commit(current, primary()), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_unit_open(current, "nested", &next), FATRT_ERROR_INVALID_ARGUMENT);
    return unused != NULL;
}

TEST(calls_in_the_wrong_state_are_refused, HOST) {
    fatrt_kernel kernel;
    open_with(FATRT_NO_UNIT, image_with(100));
    EXPECT(fatrt_unit_kernel(current, primary(), "set", &kernel), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("not committed yet");
    OK(fatrt_unit_add_constructor(current, 0, meddle, NULL));
    OK(fatrt_unit_commit(current, primary()));
    EXPECT(fatrt_unit_add_image(current, "x", 1, NULL), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_unit_add_address(current, &kernel, "k"), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_unit_add_constructor(current, 0, meddle, NULL), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("has been committed");
    OK(fatrt_unit_undo(open_with(current, image_with(200))));
    OK(fatrt_unit_undo(FATRT_NO_UNIT));
    ck_assert_uint_eq(count_modules(), 2);
}

static void print_launch(void *what) {
    printf("%s=%d ", (const char *)what, launch_in(current));
}

static void exit_with_units(int unused) {
    (void)unused;
    OK(fatrt_unit_at_exit(define(FATRT_NO_UNIT, image_with(100)), print_launch, "first"));
    OK(fatrt_unit_at_exit(define(current, image_with(200)), print_launch, "second"));
}

TEST(exit_handlers_run_at_exit_while_kernels_work, ANY_BACKEND) {
    ENDS(in_child(exit_with_units, 0), 0, "second=201 first=201 ");
}

TEST(exit_handler_runs_once_if_a_shutdown_comes_before_the_undo, ANY_BACKEND) {
    OK(fatrt_unit_at_exit(define(FATRT_NO_UNIT, image_with(100)), note, "early"));
    OK(fatrt_shutdown());
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    OK(fatrt_unit_at_exit(current, note, "late"));
    OK(fatrt_shutdown());
    OK(fatrt_unit_undo(current));
    ck_assert_str_eq(events.chars, "early=101 late=101 ");
}

static void do_nothing(void *unused) {
    (void)unused;
}

static fatrt_status cycle(fatrt_context context, struct span image) {
    fatrt_unit unit;
    fatrt_kernel set;
    fatrt_status status = fatrt_unit_open(FATRT_NO_UNIT, "input", &unit);
    status = status ? status : fatrt_unit_add_image(unit, image.data, image.size, NULL);
    status = status ? status : fatrt_unit_add_address(unit, &unit, "set");
    status = status ? status : fatrt_unit_at_exit(unit, do_nothing, NULL);
    if (status == FATRT_OK && (status = fatrt_unit_commit(unit, context)) != FATRT_OK)
        return status;
    status = status ? status : fatrt_unit_kernel(unit, context, "set", &set);
    OK(fatrt_unit_undo(unit));
    return status;
}

TEST(unit_that_finds_no_memory_leaves_nothing_behind, HOST | FAKE) {
    struct span image = image_with(100);
    fatrt_context context = primary();
    long failures = 0;
    for (;; failures++) {
        allocation_countdown = failures + 1;
        fatrt_status status = cycle(context, image);
        allocation_countdown = 0;
        if (status == FATRT_OK)
            break;
        EXPECT(status, FATRT_ERROR_OUT_OF_MEMORY);
        ck_assert(count_modules() == 1 && stats().loaded_modules == 0);
    }
    ck_assert_int_ge(failures, 10);
}

TEST(cycles_of_define_launch_and_undo_keep_the_heap_flat, HOST) {
    struct span image = image_with(100);
    size_t settled = 0;
    for (int i = 0; i < 10000; i++) {
        OK(fatrt_unit_at_exit(define(FATRT_NO_UNIT, image), do_nothing, NULL));
        CHECK(launch_in(current) == 101, "a wrong result in cycle %d", i);
        OK(fatrt_unit_undo(current));
        settled = i == 500 ? mallinfo2().uordblks : settled;
    }
    ck_assert_uint_le(mallinfo2().uordblks, settled + 9500); /* under a byte for each cycle */
}

TEST(sample_repl_defines_launches_and_undoes, HOST | GPU) {
    setenv("KIND", mode == HOST ? "so" : "ptx", 1);
    ENDS(shell(
             "cd $BUILD/samples && printf '%%s\\n' \"run answer_42.$KIND answer\" \"define "
             "answer_43.$KIND\" 'launch answer' undo 'launch answer' \"run answer_43.$KIND other\" "
             "'launch answer' | ./repl | cut -c1-6 | grep -v '^A C'"),
         0, "42\n43\n42\nerror:\nerror:\n42\n");
}
