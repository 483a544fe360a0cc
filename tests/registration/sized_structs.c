/* Tests each public struct that states its size, with callers from older and newer headers. */
#include "tests/support/test.h"

#include <fatrt/compiled.h>
#include <fatrt/embedded.h>
#include <fatrt/inspect.h>

#include <sys/mman.h>
#include <unistd.h>

enum {
    GROWTH = 24 /* bytes that a newer header adds */
};

/* The struct as a caller with that `struct_size` has it. The page after it faults. */
static void *resized(const void *whole, size_t whole_size, size_t size) {
    size_t page = (size_t)getpagesize();
    uint8_t *pages =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages != MAP_FAILED && mprotect(pages + page, page, PROT_NONE) == 0);
    size_t *copy = memcpy(pages + page - size, whole, size < whole_size ? size : whole_size);
    *copy = size;
    return copy;
}

static fatrt_status describe_device(void *info) {
    return fatrt_device_describe(FATRT_BACKEND_DEFAULT, 0, info);
}

static fatrt_status describe_context(void *info) {
    return fatrt_context_describe(primary(), info);
}

static fatrt_status describe_module(void *info) {
    return fatrt_module_describe(kernels_module(), info);
}

static fatrt_status get_stats(void *info) {
    return fatrt_get_stats(info);
}

static fatrt_status list_resource(void *info) {
    size_t count = 0;
    return fatrt_resource_list(info, 1, &count);
}

static fatrt_status parse_gpu(void *info) {
    return fatrt_gpu_parse("sm_90", info);
}

static fatrt_status get_occupancy(void *info) {
    return fatrt_kernel_occupancy(kernel_of(kernels_module(), primary(), "empty"), primary(), 1, 0,
                                  info);
}

static const struct {
    const char *name;
    size_t size;
    fatrt_status (*fill)(void *info);
} outputs[] = {
#define OUTPUT_ROW(type, fill) {#type, sizeof(type), fill}
    OUTPUT_ROW(fatrt_device_info, describe_device),
    OUTPUT_ROW(fatrt_context_info, describe_context),
    OUTPUT_ROW(fatrt_module_info, describe_module),
    OUTPUT_ROW(fatrt_stats, get_stats),
    OUTPUT_ROW(fatrt_resource_info, list_resource),
    OUTPUT_ROW(fatrt_occupancy, get_occupancy),
    OUTPUT_ROW(fatrt_gpu_info, parse_gpu)};

TEST_EACH(output_of_any_size_gets_what_fits_and_then_zeros, HOST, COUNT_OF(outputs)) {
    size_t whole[128] = {outputs[_i].size};
    uint8_t stale[sizeof whole];
    memset(stale, 0xa5, sizeof stale);
    fatrt_buffer buffer = new_buffer(primary(), 4);
    OK(outputs[_i].fill(whole));
    ck_assert(!span_is_zero(span_from(SPAN_OF(&whole), sizeof(size_t))));
    for (size_t size = sizeof size; size <= outputs[_i].size + GROWTH; size += sizeof size) {
        size_t *info = resized(stale, sizeof stale, size);
        OK(outputs[_i].fill(info));
        CHECK(info[0] == size && memcmp(info + 1, whole + 1, size - sizeof size) == 0,
              "a %s of %zu bytes differs", outputs[_i].name, size);
    }
    whole[0] = 0;
    EXPECT(outputs[_i].fill(whole), FATRT_ERROR_INVALID_ARGUMENT);
    OK(fatrt_buffer_free(buffer));
}

TEST(resources_are_listed_at_the_caller_s_stride, HOST) {
    fatrt_buffer buffers[] = {new_buffer(primary(), 4), new_buffer(primary(), 4)};
    for (size_t words = 2; words <= (sizeof(fatrt_resource_info) + GROWTH) / 8; words++) {
        size_t count = 0;
        uint64_t *rows = resized(&count, sizeof count, 2 * words * 8);
        rows[0] = words * 8;
        OK(fatrt_resource_list((fatrt_resource_info *)rows, 2, &count));
        ck_assert(rows[1] == buffers[0].id && rows[words] == rows[0] &&
                  rows[words + 1] == buffers[1].id);
    }
    OK(fatrt_buffer_free(buffers[0]));
    OK(fatrt_buffer_free(buffers[1]));
}

/* Uses the struct at each size from `needed`, and then with a field that this release lacks.
 * `use` checks that the fields up to `needed` had their effect. */
static void try_sizes(struct span whole, size_t needed, fatrt_status (*use)(const void *given)) {
    for (size_t size = needed; size <= whole.size + GROWTH; size += sizeof size)
        OK(use(resized(whole.data, whole.size, size)));
    uint8_t *newer = resized(whole.data, whole.size, whole.size + GROWTH);
    newer[whole.size + GROWTH - 1] = 1;
    EXPECT(use(newer), FATRT_ERROR_UNSUPPORTED);
    *(size_t *)newer = 0;
    EXPECT(use(newer), FATRT_ERROR_INVALID_ARGUMENT);
}

static fatrt_status launch_empty(const void *launch) {
    return fatrt_kernel_launch(kernel_of(kernels_module(), primary(), "empty"), primary(), launch);
}

TEST(launch_may_be_shorter_or_longer, HOST) {
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, NULL, 0);
    try_sizes(SPAN_OF(&launch), offsetof(fatrt_launch, cluster), launch_empty);
}

static void expect_name(fatrt_module module, const char *name) {
    fatrt_module_info info = {.struct_size = sizeof info};
    OK(fatrt_module_describe(module, &info));
    ck_assert_str_eq(info.name, name);
}

static fatrt_status load_named(const void *options) {
    fatrt_module module;
    fatrt_status status = fatrt_module_load_file(primary(), kernels_path(), options, &module);
    if (status == FATRT_OK)
        expect_name(module, "named");
    OK(fatrt_module_unload(module));
    return status;
}

TEST(load_options_may_be_shorter_or_longer, HOST) {
    fatrt_load_options options = {.name = "named"};
    try_sizes(SPAN_OF(&options), offsetof(fatrt_load_options, optimization), load_named);
}

static void *vendor_handle;

static void unregister(fatrt_vendor_handle handle) {
    *handle = handle;
}

static fatrt_status register_compiled(const void *compiled) {
    fatrt_status status = fatrt_compiled_register(compiled);
    vendor_handle = NULL;
    fatrt_compiled_unregister(&vendor_handle, 0);
    ck_assert((vendor_handle != NULL) == (status == FATRT_OK));
    return status;
}

/* Each of its fields was in the first release, and the last is needed. */
TEST(compiled_module_may_be_longer_and_a_shorter_one_is_refused, HOST) {
    fatrt_compiled compiled = {.name = "named", .handle = &vendor_handle, .unregister = unregister};
    try_sizes(SPAN_OF(&compiled), sizeof compiled, register_compiled);
    EXPECT(register_compiled(resized(&compiled, sizeof compiled, sizeof compiled - 8)),
           FATRT_ERROR_INVALID_ARGUMENT);
}

/* The same holds for a descriptor, whose unknown fields are ignored. */
TEST(descriptor_may_be_longer_and_a_shorter_one_is_refused, HOST) {
    fatrt_embedded whole = {.name = "named"};
    fatrt_embedded *newer = resized(&whole, sizeof whole, sizeof whole + GROWTH);
    memset(newer + 1, 1, GROWTH);
    expect_name(fatrt_embedded_module(newer), "named");
    OK(fatrt_embedded_unregister(newer));
    EXPECT(fatrt_embedded_register(resized(&whole, sizeof whole, sizeof whole - 8)),
           FATRT_ERROR_INVALID_ARGUMENT);
}

static fatrt_status check_tiny(const void *options) {
    fatrt_file *file = NULL;
    fatrt_check *check = NULL;
    OK(fatrt_file_open(source("tests/data/images/tiny.ptx"), 0, &file));
    fatrt_status status = fatrt_check_open(file, options, &check);
    ck_assert(status != FATRT_OK || fatrt_check_describe(check)->jit == 1);
    fatrt_check_close(check);
    fatrt_file_close(file);
    return status;
}

TEST(check_options_may_be_shorter_or_longer, PLAIN) {
    fatrt_check_options options = {.gpu = "sm_90"};
    try_sizes(SPAN_OF(&options), offsetof(fatrt_check_options, driver_version), check_tiny);
    EXPECT(check_tiny(resized(&options, sizeof options, sizeof(size_t))),
           FATRT_ERROR_INVALID_ARGUMENT);
}

static const char *const gpus[] = {"sm_90"};
static const char *const excludes[] = {"excluded"};

static fatrt_status prune_multi(const void *options) {
    fatrt_file *file = NULL;
    fatrt_prune *prune = NULL;
    OK(fatrt_file_open(source("tests/data/images/multi.fatbin"), 0, &file));
    fatrt_status status = fatrt_prune_open(file, options, &prune);
    ck_assert(status != FATRT_OK || fatrt_prune_describe(prune)->dropped > 0);
    fatrt_prune_close(prune);
    fatrt_file_close(file);
    return status;
}

TEST(prune_options_may_be_shorter_or_longer, PLAIN) {
    fatrt_prune_options options = {.gpus = gpus, .gpu_count = 1};
    try_sizes(SPAN_OF(&options), offsetof(fatrt_prune_options, name), prune_multi);
}

/* Neither file exists, so the errors count the paths that were not excluded. */
static fatrt_status summarize_missing(const void *options) {
    fatrt_summary *summary = NULL;
    fatrt_status status =
        fatrt_summary_open((const char *[]){"missing", "excluded"}, 2, options, &summary);
    const fatrt_summary_options *given = options;
    bool has_search = given->struct_size > offsetof(fatrt_summary_options, search);
    if (status == FATRT_OK)
        ck_assert_uint_eq(fatrt_summary_describe(summary)->error_count,
                          has_search && given->search ? 1 : 2);
    fatrt_summary_close(summary);
    return status;
}

static fatrt_status summarize_with_search(const void *search) {
    fatrt_summary_options options =
        FATRT_STRUCT(fatrt_summary_options, .gpus = gpus, .gpu_count = 1, .search = search);
    return summarize_missing(&options);
}

static fatrt_status summarize_with_check(const void *check) {
    fatrt_summary_options options =
        FATRT_STRUCT(fatrt_summary_options, .gpus = gpus, .gpu_count = 1, .check = check);
    return summarize_missing(&options);
}

static fatrt_status search_excluded(const void *options) {
    return fatrt_search(excludes, 1, options);
}

TEST(search_and_summary_options_may_be_shorter_or_longer, PLAIN) {
    fatrt_search_options search = {.excludes = excludes, .exclude_count = 1};
    fatrt_summary_options summary = {.gpus = gpus, .gpu_count = 1};
    try_sizes(SPAN_OF(&search), offsetof(fatrt_search_options, on_file), search_excluded);
    try_sizes(SPAN_OF(&search), offsetof(fatrt_search_options, on_file), summarize_with_search);
    try_sizes(SPAN_OF(&(fatrt_check_options){0}), sizeof(size_t), summarize_with_check);
    try_sizes(SPAN_OF(&summary), offsetof(fatrt_summary_options, check), summarize_missing);
}

static void note_size(const fatrt_fault *fault, void *size) {
    *(size_t *)size = fault->struct_size;
}

/* The library owns the last three, so a caller learns from their size which fields it may read. */
TEST(fault_states_its_size, FAKE) {
    size_t size = 0;
    allow_leaks();
    OK(fatrt_fault_add(note_size, &size, FATRT_NO_MODULE, NULL));
    launch_fault(primary());
    EXPECT(fatrt_context_wait(primary()), FATRT_ERROR_FAULT);
    ck_assert_uint_eq(size, sizeof(fatrt_fault));
}

static int note_native_size(const fatrt_native *native, void *size) {
    *(size_t *)size = native->struct_size;
    return 0;
}

TEST(native_handles_state_their_size, FAKE) {
    size_t size = 0;
    OK(fatrt_native_call(primary(), FATRT_DEFAULT_STREAM, FATRT_NO_KERNEL, note_native_size,
                         &size));
    ck_assert_uint_eq(size, sizeof(fatrt_native));
}

TEST(host_block_states_its_size, HOST) {
    fatrt_module module;
    int difference = -1;
    void *args[] = {&(int *){&difference}};
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, args, 1);
    QUIETLY("echo 'FATRT_HOST_KERNEL(measure) { *FATRT_HOST_ARG(0, int *) = block->struct_size - "
            "sizeof *block; }' | $CC -I$ROOT/include -include fatrt/host.h -shared -fPIC -xc - -o "
            "measure.so");
    OK(fatrt_module_load_file(primary(), "measure.so", NULL, &module));
    OK(fatrt_kernel_launch(kernel_of(module, primary(), "measure"), primary(), &launch));
    OK(fatrt_context_wait(primary()));
    ck_assert_int_eq(difference, 0);
    OK(fatrt_module_unload(module));
}

TEST(each_struct_that_states_its_size_is_tested_here, PLAIN) {
    QUIETLY("cd $ROOT && grep -h -B1 'size_t struct_size;' include/fatrt/*.h | grep -o "
            "'fatrt_[a-z_]*' | sed s/fatrt_host_block/host_block_states_its_size/ | while read "
            "name; do grep -qw $name " __FILE__ " || echo $name; done");
}
