/* Log callbacks, fault callbacks and teardown hooks: which are called, and how they are removed. */
#include "tests/support/task.h"

#include <malloc.h>

enum callback_kind {
    LOG,
    HOOK,
    FAULT,
    CALLBACK_KINDS
};

static _Atomic int calls;
static fatrt_callback callback;
static fatrt_module owner;

static void on_teardown(void *unused) {
    (void)unused;
    calls++;
    task_pause();
}

static void on_log(fatrt_log_level level, const char *message, void *unused) {
    (void)level;
    (void)message;
    on_teardown(unused);
}

static void on_fault(const fatrt_fault *fault, void *unused) {
    (void)fault;
    on_teardown(unused);
}

static void add_callback(enum callback_kind kind) {
    OK(kind == LOG    ? fatrt_log_add(FATRT_LOG_ERROR, on_log, NULL, owner, &callback)
       : kind == HOOK ? fatrt_teardown_add(on_teardown, NULL, owner, &callback)
                      : fatrt_fault_add(on_fault, NULL, owner, &callback));
}

static fatrt_status log_an_error(void) {
    EXPECT(fatrt_teardown_end(), FATRT_ERROR_INVALID_ARGUMENT);
    return FATRT_OK;
}

static fatrt_status meet_a_fault(void) {
    fatrt_context context = primary();
    launch_fault(context);
    EXPECT(fatrt_context_wait(context), FATRT_ERROR_FAULT);
    return FATRT_OK;
}

static task_body *const triggers[CALLBACK_KINDS] = {
    [LOG] = log_an_error, [HOOK] = fatrt_shutdown, [FAULT] = meet_a_fault};

static fatrt_status remove_callback(void) {
    return fatrt_callback_remove(callback);
}

static fatrt_status unload_owner(void) {
    return fatrt_module_unload(owner);
}

static void expect_removal_to_wait(enum callback_kind kind, task_body *removal) {
    struct task caller;
    struct task remover;
    owner = load_kernels(primary());
    add_callback(kind);
    ck_assert(task_run_to_pause(&caller, triggers[kind]));
    ck_assert(task_run_until_blocked(&remover, removal));
    OK(task_finish(&caller));
    OK(task_finish(&remover));
    ck_assert_int_eq(calls, 1);
}

TEST_EACH(removal_waits_for_a_thread_inside_the_callback, ANY_FAKE, CALLBACK_KINDS) {
    expect_removal_to_wait(_i, remove_callback);
}

TEST_EACH(unload_waits_for_a_thread_inside_the_module_s_callback, ANY_FAKE, CALLBACK_KINDS) {
    expect_removal_to_wait(_i, unload_owner);
}

TEST_EACH(callback_is_removed_with_its_module, ANY_FAKE, CALLBACK_KINDS) {
    owner = load_kernels(primary());
    add_callback(_i);
    OK(unload_owner());
    OK(triggers[_i]());
    ck_assert_int_eq(calls, _i == HOOK); /* which runs at the unload */
    EXPECT(remove_callback(), FATRT_ERROR_INVALID_HANDLE);
}

TEST_EACH(thousand_callbacks_are_all_called, ANY_FAKE, CALLBACK_KINDS) {
    for (int i = 0; i < 1000; i++)
        add_callback(_i);
    OK(triggers[_i]());
    ck_assert_int_eq(calls, 1000);
}

static void note_level(fatrt_log_level level, const char *message, void *levels) {
    (void)message;
    *(unsigned *)levels |= 1U << level;
}

TEST_EACH(each_log_callback_gets_its_own_levels, HOST, 2) {
    static const fatrt_log_level wanted[] = {FATRT_LOG_ERROR, FATRT_LOG_DEBUG};
    static unsigned levels[2];
    for (int i = 0; i < 2; i++) /* in both orders */
        OK(fatrt_log_add(wanted[i ^ _i], note_level, &levels[i ^ _i], FATRT_NO_MODULE, NULL));
    load_kernels(primary());
    log_an_error();
    ck_assert_uint_eq(levels[0], 1U << FATRT_LOG_ERROR);
    ck_assert_uint_eq(levels[1],
                      1U << FATRT_LOG_ERROR | 1U << FATRT_LOG_INFO | 1U << FATRT_LOG_DEBUG);
}

static void wait_in_hook(void *stream) {
    OK(fatrt_stream_wait(*(fatrt_stream *)stream));
    calls++;
}

TEST(hook_runs_in_a_teardown_scope_that_ends_with_the_unload, ANY_GPU) {
    fatrt_stream stream = new_stream(primary());
    owner = load_kernels(primary());
    OK(fatrt_teardown_add(wait_in_hook, &stream, owner, NULL));
    RAW(cuDevicePrimaryCtxReset_v2(0));
    OK(unload_owner());
    ck_assert_int_eq(calls, 1);
    EXPECT(fatrt_stream_wait(stream), FATRT_ERROR_CONTEXT_LOST);
}

TEST(hooks_without_a_handle_are_freed_once_they_have_run, HOST) {
    size_t settled = 0;
    for (int i = 0; i < 1100; i++) {
        OK(fatrt_teardown_add(on_teardown, NULL, FATRT_NO_MODULE, NULL));
        OK(fatrt_shutdown());
        settled = i == 100 ? mallinfo2().uordblks : settled;
    }
    size_t used = mallinfo2().uordblks;
    ck_assert_int_eq(calls, 1100);
    ck_assert_uint_le(used, settled + 1000); /* a byte for each hook */
}
