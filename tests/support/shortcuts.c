/* Helpers for steps that many tests take, and the wrappers that make fatrt's allocations fail. */
#include "tests/support/test.h"

#include "util/process/deadline.h"
#include <errno.h>

_Atomic long allocation_countdown, allocation_count;

static bool allocation_fails(void) {
    allocation_count++;
    return allocation_countdown > 0 && --allocation_countdown == 0;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return allocation_fails() ? NULL : __real_##name arguments;                                \
    }

typedef int comparison(const void *, const void *);

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *old, size_t size), (old, size))
WRAP(tsearch, (const void *key, void **root, comparison *compare), (key, root, compare))

void allow_leaks(void) {
    unsetenv("FAKE_STRICT");
    if (fake)
        fake->strict = false;
}

void expect_no_leaks(void) {
    if (!fake || !fake->strict)
        return;
    long left = fake->abandoned + fake->retains;
    for (size_t i = 0; i < FAKE_KINDS; i++)
        left += fake->live[i];
    CHECK(left == 0, "%ld objects of the driver's were not released", left);
}

long number_setting(const char *name, long fallback) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : fallback;
}

bool has_sm_90(void) {
    const char *value = getenv("HAS_SM_90");
    return value && value[0];
}

int64_t milliseconds_now(void) {
    return clock_now() / MILLISECOND;
}

fatrt_context primary(void) {
    fatrt_context context;
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    return context;
}

fatrt_kernel kernel_of(fatrt_module module, fatrt_context context, const char *name) {
    fatrt_kernel kernel;
    OK(fatrt_module_kernel(module, context, name, &kernel));
    return kernel;
}

fatrt_buffer new_buffer(fatrt_context context, size_t size) {
    fatrt_buffer buffer;
    OK(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, size, &buffer));
    return buffer;
}

fatrt_stream new_stream(fatrt_context context) {
    fatrt_stream stream;
    OK(fatrt_stream_create(context, FATRT_STREAM_NON_BLOCKING, &stream));
    return stream;
}

fatrt_event new_event(fatrt_context context) {
    fatrt_event event;
    OK(fatrt_event_create(context, 0, &event));
    return event;
}

void *address_of(fatrt_buffer buffer) {
    void *address = NULL;
    OK(fatrt_buffer_address(buffer, &address));
    return address;
}

int read_int(fatrt_buffer buffer) {
    int value = 0;
    OK(fatrt_buffer_read(buffer, 0, &value, sizeof value));
    return value;
}

fatrt_stats stats(void) {
    fatrt_stats now = {.struct_size = sizeof now};
    OK(fatrt_get_stats(&now));
    return now;
}

const char *kernels_path(void) {
    return mode == HOST ? built("tests/kernels_100.so")
           : mode & HIP ? source("tests/data/images/kernels_100.hipfb")
                        : source("tests/data/kernels.ptx");
}

const char *lookup_path(void) {
    return mode == HOST ? built("samples/lookup_host.so")
           : mode & HIP ? built("tests/lookup.hipfb")
                        : source("samples/assert/lookup.ptx");
}

fatrt_module load_kernels(fatrt_context context) {
    fatrt_module module;
    OK(fatrt_module_load_file(context, kernels_path(), NULL, &module));
    return module;
}

fatrt_launch one_thread(fatrt_stream stream, void *const *args, size_t arg_count) {
    return FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1}, .stream = stream,
                        .args = args, .arg_count = arg_count);
}

fatrt_status launch_set(fatrt_kernel set, fatrt_context context, fatrt_stream stream, void *out,
                        int value) {
    void *args[] = {(void *)&out, &value};
    fatrt_launch launch = one_thread(stream, args, 2);
    return fatrt_kernel_launch(set, context, &launch);
}

int run_set(fatrt_module module, fatrt_context context, int value) {
    fatrt_buffer out = new_buffer(context, sizeof value);
    OK(launch_set(kernel_of(module, context, "set"), context, FATRT_DEFAULT_STREAM, address_of(out),
                  value));
    int stored = read_int(out);
    OK(fatrt_buffer_free(out));
    return stored;
}

void launch_slow(fatrt_module module, fatrt_context context, fatrt_stream stream,
                 uint32_t milliseconds) {
    void *args[] = {&milliseconds};
    fatrt_launch launch = one_thread(stream, args, 1);
    OK(fatrt_kernel_launch(kernel_of(module, context, "slow"), context, &launch));
}

void launch_fault(fatrt_context context) {
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, NULL, 0);
    OK(fatrt_kernel_launch(kernel_of(kernels_module(), context, "fault"), context, &launch));
}

const int *device_file_error;

int __real_access(const char *path, int how);
int __wrap_access(const char *path, int how);

int __wrap_access(const char *path, int how) {
    if (!device_file_error || !after_prefix(path, "/dev/"))
        return __real_access(path, how);
    errno = *device_file_error;
    return errno ? -1 : 0;
}
