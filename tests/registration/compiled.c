/* The registry's record of the modules that a vendor's runtime holds. */
#include "tests/support/test.h"

#include <fatrt/compiled.h>

#include <pthread.h>

static void *slots[100];
static int unregistered;

static void unregister(fatrt_vendor_handle handle) {
    *handle = &unregistered;
    unregistered++;
}

static fatrt_status add(size_t slot) {
    fatrt_compiled compiled = FATRT_STRUCT(fatrt_compiled, .name = "theirs", .handle = &slots[slot],
                                           .unregister = unregister);
    return fatrt_compiled_register(&compiled);
}

/* The test kernels are the first module. */
static size_t count_modules(fatrt_module *second) {
    fatrt_module modules[2];
    size_t count = 0;
    OK(fatrt_module_list(modules, 2, &count));
    *second = modules[1];
    return count - 1;
}

TEST(compiled_module_is_described_and_not_loaded, HOST) {
    fatrt_module module;
    fatrt_module_info info = {.struct_size = sizeof info};
    fatrt_kernel kernel;
    const char *name = NULL;
    OK(add(0));
    OK(add(1));
    OK(add(0));
    for (int i = 0; i < 1000; i++)
        OK(fatrt_compiled_add_kernel(&slots[0], "k"));
    OK(fatrt_compiled_add_variable(&slots[0], "b"));
    OK(fatrt_compiled_add_variable(&slots[0], "a"));
    ck_assert_uint_eq(count_modules(&module), 2);
    OK(fatrt_module_describe(module, &info));
    ck_assert(info.origin == FATRT_MODULE_COMPILED && !info.is_loaded);
    ck_assert(info.kernel_count == 1000 && info.variable_count == 2);
    OK(fatrt_module_variable_name(module, 1, &name));
    ck_assert_str_eq(name, "a");
    EXPECT(fatrt_module_kernel_name(module, 1000, &name), FATRT_ERROR_NOT_FOUND);
    EXPECT(fatrt_module_kernel(module, primary(), "k", &kernel), FATRT_ERROR_UNSUPPORTED);
    ERROR_CONTAINS("theirs: the program's own cudart or HIP runtime holds this module");
    EXPECT(fatrt_module_unload(module), FATRT_ERROR_INVALID_ARGUMENT);
}

static fatrt_status added_while_unregistering;

static void add_kernel_in_hook(void *unused) {
    (void)unused;
    added_while_unregistering = fatrt_compiled_add_kernel(&slots[0], "k");
}

TEST(handle_is_unknown_to_the_module_s_own_hook, PLAIN) {
    fatrt_module module;
    OK(add(0));
    count_modules(&module);
    OK(fatrt_teardown_add(add_kernel_in_hook, NULL, module, NULL));
    OK(fatrt_compiled_unregister(&slots[0], 0));
    EXPECT(added_while_unregistering, FATRT_ERROR_NOT_FOUND);
}

static void expect_still_registered(void *seen) {
    *(bool *)seen = slots[0] == NULL;
}

TEST(compiled_module_unregisters_once_after_its_hooks, PLAIN) {
    fatrt_module module;
    bool hook_came_first = false;
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        OK(add(i));
    count_modules(&module);
    OK(fatrt_teardown_add(expect_still_registered, &hook_came_first, module, NULL));
    EXPECT(fatrt_compiled_unregister(&slots[0], 2), FATRT_ERROR_UNSUPPORTED);
    for (size_t i = 0; i < COUNT_OF(slots); i++) {
        OK(fatrt_compiled_unregister(&slots[i * 7 % COUNT_OF(slots)], 0));
        EXPECT(fatrt_compiled_unregister(&slots[i * 7 % COUNT_OF(slots)], 0),
               FATRT_ERROR_NOT_FOUND);
    }
    ck_assert(hook_came_first && unregistered == COUNT_OF(slots));
    ck_assert_uint_eq(count_modules(&module), 0);
    EXPECT(fatrt_compiled_add_kernel(&slots[0], "k"), FATRT_ERROR_NOT_FOUND);
}

TEST(compiled_module_needs_its_fields, PLAIN) {
    fatrt_compiled compiled = FATRT_STRUCT(fatrt_compiled, .name = "theirs", .handle = slots);
    EXPECT(fatrt_compiled_register(NULL), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_compiled_register(&compiled), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("unregister` is null");
    EXPECT(fatrt_compiled_add_variable(slots, NULL), FATRT_ERROR_INVALID_ARGUMENT);
}

TEST(compiled_module_that_finds_no_memory_leaves_nothing, PLAIN) {
    fatrt_module module;
    long failures = 0;
    count_modules(&module);
    for (allocation_countdown = 1; add(0) != FATRT_OK; allocation_countdown = ++failures + 1)
        ck_assert_uint_eq(count_modules(&module), 0);
    allocation_countdown = 0;
    ck_assert_int_ge(failures, 3);
    OK(fatrt_compiled_unregister(&slots[0], 0));
}

static void *add_on_another_thread(void *unused) {
    OK(add(2));
    OK(fatrt_compiled_add_kernel(&slots[2], "theirs"));
    OK(fatrt_compiled_add_kernel(&slots[1], "theirs"));
    return unused;
}

static void expect_kernels(size_t index, const char *const *names, size_t count) {
    fatrt_module modules[4];
    const char *name = NULL;
    size_t listed = 0;
    OK(fatrt_module_list(modules, COUNT_OF(modules), &listed));
    for (size_t i = 0; i < count; i++) {
        OK(fatrt_module_kernel_name(modules[index], i, &name));
        ck_assert_str_eq(name, names[i]);
    }
    EXPECT(fatrt_module_kernel_name(modules[index], count, &name), FATRT_ERROR_NOT_FOUND);
}

TEST(kernels_go_to_their_own_module_from_any_thread_and_in_any_order, HOST) {
    pthread_t thread;
    OK(add(0));
    OK(fatrt_compiled_add_kernel(&slots[0], "a"));
    OK(add(1));
    ck_assert(!pthread_create(&thread, NULL, add_on_another_thread, NULL) &&
              !pthread_join(thread, NULL));
    OK(fatrt_compiled_add_kernel(&slots[1], "b"));
    OK(fatrt_compiled_add_kernel(&slots[0], "c"));
    OK(fatrt_compiled_add_kernel(&slots[0], "d"));
    expect_kernels(1, (const char *[]){"a", "c", "d"}, 3);
    expect_kernels(2, (const char *[]){"theirs", "b"}, 2);
    expect_kernels(3, (const char *[]){"theirs"}, 1);
    OK(fatrt_compiled_unregister(&slots[0], 0));
    EXPECT(fatrt_compiled_add_kernel(&slots[0], "e"), FATRT_ERROR_NOT_FOUND);
    OK(add(0));
    expect_kernels(3, NULL, 0);
}
