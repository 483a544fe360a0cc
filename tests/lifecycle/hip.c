/* What is HIP's alone, in every version. The other suites run on HIP too. */
#include "fatbin/format/amd/bundle.h"
#include "tests/support/test.h"

static fatrt_status load_image(int device, const char *name, fatrt_module *module) {
    fatrt_context context;
    char path[4096];
    fatrt_load_options options = FATRT_STRUCT(fatrt_load_options, .name = name);
    snprintf(path, sizeof path, "%s/%s", getenv("IMAGES"), name);
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, device, &context));
    return fatrt_module_load_file(context, path, &options, module);
}

static int current_device(void) {
    int device = -1;
    ck_assert_int_eq(raw_hip.hipGetDevice(&device), 0);
    return device;
}

TEST_EACH(hip_is_the_default_only_with_a_device, FAKE_HIP, 3) {
    static const struct {
        int devices, init_code;
        fatrt_status status;
        const char *result;
    } rows[] = {{2, 0, FATRT_OK, "hip"},
                {0, 0, FATRT_OK, "host"},
                {2, 35, FATRT_ERROR_DRIVER, "HIP failed to start"}};
    fatrt_device_info info = {.struct_size = sizeof info};
    unsetenv("FATRT_BACKEND");
    fake->device_count = rows[_i].devices;
    fake->init_code = rows[_i].init_code;
    EXPECT(fatrt_device_describe(FATRT_BACKEND_DEFAULT, 0, &info), rows[_i].status);
    CONTAINS(rows[_i].status ? fatrt_error_message() : fatrt_backend_name(info.backend),
             rows[_i].result);
}

/* The runner hides any device that the machine has. */
TEST_WITH(sample_says_why_the_real_hip_is_unusable_and_runs_on_the_host, PLAIN, 1, "HIP_INCLUDE") {
    const struct outcome *outcome = shell("env -u FATRT_BACKEND $BUILD/samples/saxpy");
    ck_assert_int_eq(outcome->status, 0);
    CONTAINS(outcome->output, "\nthe hip backend is unusable: HIP ");
    CONTAINS(outcome->output, " sees no device");
    CONTAINS(outcome->output, "\nok: backend=host\n");
    ENDS(shell("FATRT_BACKEND=hip $BUILD/samples/saxpy"), 1, " sees no device");
}

TEST_WITH(our_declarations_match_hip_s_header, PLAIN, 1, "HIP_INCLUDE") {
    QUIETLY("$CXX -std=c++17 -fsyntax-only -I$ROOT -idirafter $HIP_INCLUDE -D__HIP_PLATFORM_AMD__ "
            "-w $ROOT/tests/programs/vendor_headers.cpp");
}

TEST(copy_of_hip_that_is_already_loaded_is_preferred, FAKE_HIP) {
    QUIETLY(
        "echo 'int hipGetDeviceCount(int *n) { *n = 0; return 100; } "
        "int hipRuntimeGetVersion(int *v) { *v = 60100000; return 0; }' >six.c && "
        "$CC -shared -fPIC six.c -Wl,-soname,libamdhip64.so.6 -o libamdhip64.so.6 && "
        "$CC -I$ROOT/include -I$BUILD/samples $ROOT/samples/saxpy/main.c $BUILD/samples/saxpy.c "
        "$BUILD/lib/libfatrt.a $LIBS -Wl,--no-as-needed,-rpath,$PWD libamdhip64.so.6 -o sample");
    ENDS(shell("./sample"), 1, "HIP 6.1 sees no device");
}

TEST(each_device_gets_its_own_image_and_the_current_one_is_kept, FAKE_HIP) {
    fatrt_device_info info = {.struct_size = sizeof info};
    fatrt_context second;
    fatrt_context current;
    fatrt_buffer bias;
    OK(fatrt_device_describe(FATRT_BACKEND_HIP, 1, &info));
    ck_assert(strcmp(info.target, "gfx1100") == 0 && info.warp_size == 32);
    OK(fatrt_context_primary(FATRT_BACKEND_HIP, 1, &second));
    OK(fatrt_module_variable(kernels_module(), second, "bias", &bias));
    OK(fatrt_buffer_write(bias, 0, &(int){5}, sizeof(int)));
    ck_assert_int_eq(run_set(kernels_module(), second, 1), 6);
    ck_assert_int_eq(current_device(), 0);
    ck_assert_int_eq(raw_hip.hipSetDevice(1), 0);
    ck_assert_int_eq(run_set(kernels_module(), primary(), 1), 101);
    OK(fatrt_context_current(FATRT_BACKEND_HIP, &current));
    ck_assert_uint_eq(current.id, second.id);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    ck_assert_int_eq(read_int(bias), 5);
    OK(fatrt_shutdown());
    ck_assert_int_eq(current_device(), 1);
}

TEST(current_device_serves_as_a_first_use, HIP) {
    fatrt_context context;
    fatrt_context again;
    void *native = NULL;
    OK(fatrt_context_current(FATRT_BACKEND_DEFAULT, &context));
    OK(fatrt_context_native(context, &native));
    OK(fatrt_context_from_native(FATRT_BACKEND_HIP, native, &again));
    ck_assert(context.id == primary().id && again.id == context.id);
    EXPECT(fatrt_context_from_native(FATRT_BACKEND_HIP, &again, &again), FATRT_ERROR_CONTEXT_LOST);
}

TEST(reset_is_noticed_even_if_the_marker_s_address_is_handed_out_again, HIP) {
    fatrt_buffer old = new_buffer(primary(), 1);
    void *theirs[2] = {0};
    RAW(cuDevicePrimaryCtxReset_v2(0));
    ck_assert(!raw_hip.hipMalloc(&theirs[0], 1) && !raw_hip.hipMalloc(&theirs[1], 1));
    OK(fatrt_buffer_free(old));
    OK(fatrt_shutdown());
    ck_assert(!raw_hip.hipFree(theirs[0]) && !raw_hip.hipFree(theirs[1]));
}

TEST(our_own_questions_leave_no_error_for_the_program, HIP) {
    run_set(kernels_module(), primary(), 1);
    ck_assert_int_eq(raw_hip.hipGetLastError(), 0);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    run_set(kernels_module(), primary(), 1);
    ck_assert_int_eq(raw_hip.hipGetLastError(), 0);
}

TEST(module_with_a_managed_variable_is_not_unloaded_after_a_reset, FAKE_HIP) {
    fatrt_module module;
    fatrt_buffer buffers[8];
    OK(load_image(1, "hip.hipfb", &module));
    RAW(cuDevicePrimaryCtxReset_v2(1));
    fatrt_context context;
    OK(fatrt_context_primary(FATRT_BACKEND_HIP, 1, &context));
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffers[i] = new_buffer(context, 4);
    OK(fatrt_module_unload(module));
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        OK(fatrt_buffer_free(buffers[i]));
    ck_assert_uint_eq(stats().excused_calls, 1);
}

#define NO_IMAGE_ON(device)                                                                        \
    "hip.hipfb: no image runs on device 0 (" device                                                \
    "): it has code object gfx1100, code object gfx90a:xnack+.\nAdd --offload-arch=gfx90a."

TEST(no_image_names_the_targets_and_never_reaches_hip, HIP) {
    fatrt_module module;
    EXPECT(load_image(0, "hip.hipfb", &module), FATRT_ERROR_NO_IMAGE);
    ck_assert_str_eq(fatrt_error_message(),
                     fake ? NO_IMAGE_ON("Fake GPU 0, gfx90a:sramecc+:xnack-")
                          : NO_IMAGE_ON("Stand-in gfx90a, gfx90a:sramecc-:xnack-"));
    EXPECT(load_image(0, "hip_gfx942.hsaco", &module), FATRT_ERROR_NO_IMAGE);
    EXPECT(load_image(0, "tiny.ptx", &module), FATRT_ERROR_NO_IMAGE);
    ERROR_CONTAINS("it has no AMD code");
    struct span whole = read_file(kernels_path());
    EXPECT(fatrt_module_load(primary(), whole.data, whole.size - 1, NULL, &module),
           FATRT_ERROR_INVALID_IMAGE);
    ck_assert(!fake || fake->loads == 0);
}

TEST(loose_code_object_loads, HIP) {
    struct bundle_reader reader = bundle_read(read_file(kernels_path()));
    struct image image;
    struct text why;
    fatrt_module module;
    text_clear(&why);
    do
        ck_assert(bundle_next(&reader, &image, &why));
    while (strcmp(image.target.processor, "gfx90a") != 0);
    OK(fatrt_module_load(primary(), image.payload.data, image.payload.size, NULL, &module));
    ck_assert_int_eq(run_set(module, primary(), 1), 101);
}

TEST(refused_launch_is_no_fault, HIP) {
    fatrt_context context = primary();
    fatrt_kernel bounded = kernel_of(kernels_module(), context, "empty");
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, NULL, 0);
    launch.block.x = 512;
    EXPECT(fatrt_kernel_launch(bounded, context, &launch), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("it allows 256 threads");
    launch.block.x = 256;
    launch.grid.x = 1 << 24;
    EXPECT(fatrt_kernel_launch(bounded, context, &launch), FATRT_ERROR_INVALID_ARGUMENT);
    launch.cluster = launch.grid = (fatrt_dim3){2, 1, 1};
    EXPECT(fatrt_kernel_launch(bounded, context, &launch), FATRT_ERROR_UNSUPPORTED);
    launch.cluster.x = 1;
    OK(fatrt_kernel_launch(bounded, context, &launch));
}

TEST(fault_ends_every_device_and_outlasts_a_restart, FAKE_HIP) {
    fatrt_context second;
    fatrt_buffer buffer;
    fatrt_context first = primary();
    OK(fatrt_context_primary(FATRT_BACKEND_HIP, 1, &second));
    launch_fault(second);
    EXPECT(fatrt_context_wait(second), FATRT_ERROR_FAULT);
    OK(fatrt_shutdown());
    OK(fatrt_start(FATRT_BACKEND_HIP));
    EXPECT(fatrt_buffer_alloc(first, FATRT_MEMORY_DEVICE, 0, &buffer), FATRT_ERROR_FAULT);
    ERROR_CONTAINS("hipErrorLaunchFailure (719)");
}

TEST(hip_s_own_objects_are_adopted, HIP) {
    fatrt_context context = primary();
    struct native_module *native_module = NULL;
    struct native_stream *native_stream = NULL;
    void *memory = NULL;
    fatrt_module module;
    fatrt_stream stream;
    fatrt_buffer buffer;
    ck_assert(!raw_hip.hipMalloc(&memory, 4) &&
              !raw_hip.hipStreamCreateWithFlags(&native_stream, 0));
    RAW(cuModuleLoadData(&native_module, read_file(kernels_path()).data));
    EXPECT(fatrt_module_adopt(context, native_module, FATRT_NATIVE_LIBRARY, FATRT_OWN, &module),
           FATRT_ERROR_UNSUPPORTED);
    OK(fatrt_module_adopt(context, native_module, FATRT_NATIVE_MODULE, FATRT_OWN, &module));
    OK(fatrt_stream_adopt(context, native_stream, FATRT_OWN, &stream));
    OK(fatrt_buffer_adopt(context, FATRT_MEMORY_DEVICE, memory, 4, FATRT_OWN, &buffer));
    OK(launch_set(kernel_of(module, context, "set"), context, stream, memory, 1));
    ck_assert_int_eq(read_int(buffer), 101);
    OK(fatrt_shutdown());
    for (size_t kind = 0; fake && kind < FAKE_KINDS; kind++)
        ck_assert_int_eq(fake->live[kind], 0);
}
