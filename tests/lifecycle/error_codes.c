/* What a driver's error code proves: a sticky fault, the driver's shutdown, a fork, or nothing. */
#include "tests/support/task.h"

enum {
    NOT_INITIALIZED = 3,
    DEINITIALIZED = 4
};

/* The codes after which CUDA's documentation says that the process must restart. */
static const int sticky_codes[] = {226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911};

static fatrt_stream stream;

static void make_stream(void) {
    void *native = NULL;
    stream = new_stream(primary());
    OK(fatrt_context_native(primary(), &native));
    RAW(cuCtxSetCurrent(native));
}

static fatrt_status wait_for_stream(void) {
    return fatrt_stream_wait(stream);
}

/* The fake gives the code once and then works again, so only fatrt can remember it. */
static fatrt_status wait_that_gives(int code) {
    fake->fail_code = code;
    fake->fail_countdown = 4; /* after the id, the current context and the capture mode */
    return wait_for_stream();
}

TEST_EACH(sticky_code_fails_every_later_call, ANY_FAKE, COUNT_OF(sticky_codes)) {
    fatrt_context context = primary();
    fatrt_buffer buffer;
    allow_leaks();
    make_stream();
    EXPECT(wait_that_gives(sticky_codes[_i]), FATRT_ERROR_FAULT);
    long calls = fake->calls;
    EXPECT(wait_for_stream(), FATRT_ERROR_FAULT);
    EXPECT(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, 4, &buffer), FATRT_ERROR_FAULT);
    ck_assert_int_eq(fatrt_error_vendor_code(), sticky_codes[_i]);
    ck_assert_int_eq(fake->calls, calls);
}

static bool proves_nothing(int code) {
    for (size_t i = 0; i < COUNT_OF(sticky_codes); i++)
        if (code == sticky_codes[i])
            return false;
    return code != NOT_INITIALIZED && code != DEINITIALIZED;
}

TEST(every_other_code_fails_one_call_only, ANY_FAKE) {
    make_stream();
    for (int code = 1; code < 1100; code++) {
        if (!proves_nothing(code))
            continue;
        fatrt_status status = wait_that_gives(code);
        CHECK(status != FATRT_OK && status != FATRT_ERROR_FAULT &&
                  fatrt_error_vendor_code() == code,
              "code %d gave %s", code, fatrt_status_name(status));
        CHECK(wait_for_stream() == FATRT_OK, "code %d was remembered", code);
    }
}

TEST(first_of_two_sticky_codes_is_kept, ANY_FAKE) {
    struct task slower;
    allow_leaks();
    make_stream();
    ck_assert(task_run_to_driver_call(&slower, wait_for_stream, 1));
    EXPECT(wait_that_gives(700), FATRT_ERROR_FAULT);
    fake->fail_code = 719;
    fake->fail_countdown = 1;
    EXPECT(task_finish(&slower), FATRT_ERROR_FAULT);
    ck_assert_int_eq(fake->fail_countdown, 0);
    EXPECT(wait_for_stream(), FATRT_ERROR_FAULT);
    ck_assert_int_eq(fatrt_error_vendor_code(), 700);
}

TEST_EACH(driver_that_has_shut_down_or_was_forked_is_not_called_again, FAKE, 2) {
    fatrt_status wanted = _i ? FATRT_ERROR_FORKED : FATRT_ERROR_SHUT_DOWN;
    fatrt_context context = primary();
    fatrt_buffer buffer;
    allow_leaks();
    make_stream();
    EXPECT(wait_that_gives(_i ? NOT_INITIALIZED : DEINITIALIZED), wanted);
    long calls = fake->calls;
    EXPECT(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, 4, &buffer), wanted);
    OK(fatrt_stream_destroy(stream));
    OK(fatrt_shutdown());
    ck_assert_int_eq(fake->calls, calls);
}

TEST(devices_can_be_listed_after_a_fault, ANY_FAKE) {
    fatrt_device_info info = {.struct_size = sizeof info};
    int count = 0;
    make_stream();
    launch_fault(primary());
    EXPECT(wait_for_stream(), FATRT_ERROR_FAULT);
    OK(fatrt_device_count(FATRT_BACKEND_DEFAULT, &count));
    OK(fatrt_device_describe(FATRT_BACKEND_DEFAULT, 0, &info));
    ck_assert(count == fake->device_count && info.name[0]);
}

static void clean_up_in_child(int unused) {
    (void)unused;
    EXPECT(wait_for_stream(), FATRT_ERROR_FORKED);
    OK(fatrt_stream_destroy(stream));
}

/* A wait in a teardown scope leaves the fault unhandled, so an exit would print it. */
TEST(child_neither_returns_nor_prints_its_parent_s_fault, ANY_FAKE) {
    make_stream();
    launch_fault(primary());
    OK(fatrt_teardown_begin());
    EXPECT(wait_for_stream(), FATRT_ERROR_FAULT);
    OK(fatrt_teardown_end());
    ENDS(in_child(clean_up_in_child, 0), 0, "");
    EXPECT(wait_for_stream(), FATRT_ERROR_FAULT);
}
