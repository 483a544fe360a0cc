/* A plugin with an embedded module. With PLUGIN_EARLY_USE set to a pipe's descriptor, its
 * constructor writes there, pauses, and makes a first use. */
#include "tests/programs/plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

fatrt_module kernels_module(void);

static void check(fatrt_status status) {
    if (status == FATRT_OK)
        return;
    fprintf(stderr, "plugin: %s\n", fatrt_error_message());
    abort();
}

static void launch(const char *name, fatrt_stream stream, void *const *args) {
    fatrt_context context;
    fatrt_kernel kernel;
    fatrt_launch request = FATRT_STRUCT(fatrt_launch, .grid = {1, 1, 1}, .block = {1, 1, 1},
                                        .stream = stream, .args = args);
    check(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    check(fatrt_module_kernel(kernels_module(), context, name, &kernel));
    check(fatrt_kernel_launch(kernel, context, &request));
}

static void leave_litter(fatrt_context context) {
    fatrt_stream stream;
    fatrt_event event;
    fatrt_module module;
    fatrt_buffer variable;
    check(fatrt_stream_create(context, 0, &stream));
    check(fatrt_event_create(context, 0, &event));
    check(fatrt_module_load_file(context, getenv("PLUGIN_IMAGE"), NULL, &module));
    check(fatrt_module_variable(module, context, "bias", &variable));
}

static int run(int value, int litter) {
    fatrt_context context;
    fatrt_buffer buffer;
    void *out = NULL;
    check(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    check(fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, 1 << 20, &buffer));
    check(fatrt_buffer_address(buffer, &out));
    launch("set", FATRT_DEFAULT_STREAM, (void *[]){(void *)&out, &value});
    check(fatrt_buffer_read(buffer, 0, &value, sizeof value));
    if (litter)
        leave_litter(context);
    else
        check(fatrt_buffer_free(buffer));
    return value;
}

static void launch_slow(void *native, uint32_t milliseconds) {
    fatrt_context context;
    fatrt_stream stream;
    check(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context));
    check(fatrt_stream_adopt(context, native, FATRT_BORROW, &stream));
    launch("slow", stream, (void *[]){&milliseconds});
    check(fatrt_stream_destroy(stream));
}

static void hook(void *result) {
    *(int *)result = run(1, 0);
}

static void add_hook(int *result) {
    check(fatrt_teardown_add(hook, result, kernels_module(), NULL));
}

static void calling_hook(void *function) {
    (__extension__(void (*)(void)) function)();
    check(fatrt_module_describe(kernels_module(), &FATRT_STRUCT(fatrt_module_info)));
}

static void add_calling_hook(void (*function)(void)) {
    check(fatrt_teardown_add(calling_hook, __extension__(void *) function, kernels_module(), NULL));
}

__attribute__((constructor)) static void use_early(void) {
    const char *pipe = getenv("PLUGIN_EARLY_USE");
    if (!pipe || write((int)strtol(pipe, NULL, 10), "!", 1) != 1)
        return;
    usleep(200000);
    run(0, 0);
}

__attribute__((visibility("default"))) const struct plugin *plugin_calls(void) {
    static const struct plugin calls = {
        run, launch_slow, add_hook, fatrt_buffer_free, fatrt_error_message, add_calling_hook};
    return &calls;
}
