/* The registry, loading at run time, and what is said when an image will not do. */
#include "tests/support/test.h"

#include <fatrt/embedded.h>

static fatrt_status load_text(const char *text, const fatrt_load_options *options) {
    fatrt_module module;
    return fatrt_module_load(primary(), text, strlen(text), options, &module);
}

static fatrt_status load_image(fatrt_context context, const char *name, fatrt_module *module) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("IMAGES"), name);
    fatrt_load_options options = FATRT_STRUCT(fatrt_load_options, .name = name);
    return fatrt_module_load_file(context, path, &options, module);
}

TEST(registry_lists_modules_without_starting_a_backend, ANY_BACKEND) {
    fatrt_module modules[3];
    fatrt_module_info info = {.struct_size = sizeof info};
    const char *name = NULL;
    size_t count = 0;
    OK(fatrt_module_list(modules, 3, &count));
    ck_assert(count == 1 && modules[0].id == kernels_module().id && modules[1].id == 0);
    OK(fatrt_module_describe(modules[0], &info));
    ck_assert_str_eq(info.name, "kernels");
    ck_assert(info.origin == FATRT_MODULE_EMBEDDED && !info.is_loaded && info.image_bytes > 0);
    ck_assert(info.kernel_count == 5 && info.variable_count == 1);
    OK(fatrt_module_kernel_name(modules[0], 4, &name));
    ck_assert_str_eq(name, "through_shared");
    OK(fatrt_module_variable_name(modules[0], 0, &name));
    ck_assert_str_eq(name, "bias");
    EXPECT(fatrt_module_kernel_name(modules[0], 5, &name), FATRT_ERROR_NOT_FOUND);
    ck_assert(!fake || fake->calls == 0);

    fatrt_module loaded = load_kernels(primary());
    OK(fatrt_module_list(modules, 3, &count));
    OK(fatrt_module_describe(loaded, &info));
    ck_assert(count == 2 && modules[1].id == loaded.id && info.is_loaded);
    OK(fatrt_module_unload(loaded));
    OK(fatrt_module_list(NULL, 0, &count));
    ck_assert_uint_eq(count, 1);
}

TEST(loaded_image_is_copied, ANY_BACKEND) {
    struct blob image = {0};
    fatrt_module module;
    blob_append(&image, read_file(kernels_path()));
    OK(fatrt_module_load(primary(), image.data, image.size, NULL, &module));
    memset(image.data, 0, image.size);
    blob_free(&image);
    OK(fatrt_shutdown());
    OK(fatrt_start(FATRT_BACKEND_DEFAULT));
    ck_assert_int_eq(run_set(module, primary(), 1), 101);
}

TEST(unload_ends_the_module_and_its_symbols, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_module module = load_kernels(context);
    fatrt_kernel kernel = kernel_of(module, context, "empty");
    fatrt_buffer variable;
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, NULL, 0);
    ck_assert_uint_eq(kernel_of(module, context, "empty").id, kernel.id);
    OK(fatrt_module_variable(module, context, "bias", &variable));
    OK(fatrt_module_unload(module));
    EXPECT(fatrt_kernel_launch(kernel, context, &launch), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("its module was unloaded");
    EXPECT(fatrt_buffer_write(variable, 0, "abc", 4), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(fatrt_module_unload(module), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(fatrt_module_unload(kernels_module()), FATRT_ERROR_INVALID_ARGUMENT);
    ck_assert_uint_eq(stats().loaded_modules, 0);
}

static int unloads_refused;

static void unload_from_log(fatrt_log_level level, const char *message, void *module) {
    (void)level;
    (void)message;
    EXPECT(fatrt_module_unload(*(fatrt_module *)module), FATRT_ERROR_BUSY);
    ++unloads_refused;
}

TEST(unload_inside_a_call_on_the_module_s_variable_is_refused, ANY_BACKEND) {
    fatrt_module module = load_kernels(primary());
    fatrt_buffer bias;
    fatrt_callback callback;
    OK(fatrt_module_variable(module, primary(), "bias", &bias));
    OK(fatrt_log_add(FATRT_LOG_ERROR, unload_from_log, &module, FATRT_NO_MODULE, &callback));
    EXPECT(fatrt_buffer_write(bias, 0, "too long", 8), FATRT_ERROR_INVALID_ARGUMENT);
    OK(fatrt_callback_remove(callback));
    ck_assert(unloads_refused == 1 && read_int(bias) == 100);
}

TEST(unload_returns_the_driver_s_error, FAKE) {
    fatrt_module module = load_kernels(primary());
    fake->fail_code = 999;
    fake->fail_countdown = 2; /* after the capture mode */
    EXPECT(fatrt_module_unload(module), FATRT_ERROR_DRIVER);
    ERROR_CONTAINS("cannot release the module");
    EXPECT(fatrt_module_unload(module), FATRT_ERROR_INVALID_HANDLE);
}

TEST(each_module_has_its_own_variables, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_module other = load_kernels(context);
    fatrt_buffer bias;
    size_t size = 0;
    OK(fatrt_module_variable(kernels_module(), context, "bias", &bias));
    OK(fatrt_buffer_size(bias, &size));
    ck_assert(size == sizeof(int) && read_int(bias) == 100);
    OK(fatrt_buffer_write(bias, 0, &(int){5}, sizeof(int)));
    ck_assert_int_eq(run_set(kernels_module(), context, 1), 6);
    ck_assert_int_eq(run_set(other, context, 1), 101);
    EXPECT(fatrt_buffer_free(bias), FATRT_ERROR_INVALID_ARGUMENT);
    ck_assert_int_eq(read_int(bias), 5);
}

TEST(missing_symbol_names_what_is_there, ANY_BACKEND) {
    fatrt_kernel kernel;
    fatrt_buffer variable;
    EXPECT(fatrt_module_kernel(kernels_module(), primary(), "shared", &kernel),
           FATRT_ERROR_NOT_FOUND);
    ERROR_CONTAINS("kernels: no kernel \"shared\" is in the image");
    ERROR_CONTAINS("It has through_shared.");
    EXPECT(fatrt_module_kernel(kernels_module(), primary(), "printf", &kernel),
           FATRT_ERROR_NOT_FOUND);
    ERROR_CONTAINS("It has empty, fault, set, slow, through_shared.");
    EXPECT(fatrt_module_variable(kernels_module(), primary(), "stdout", &variable),
           FATRT_ERROR_NOT_FOUND);
    ERROR_CONTAINS("It has bias.");
}

/* dlopen would take the second for the first, if both had the same path. */
TEST(host_image_is_not_mistaken_for_one_that_stays_mapped, HOST) {
    QUIETLY("for n in 1 2; do $CC -I$ROOT/include -shared -fPIC -Wl,-z,nodelete -DBIAS=$n "
            "$ROOT/tests/data/kernels_host.c -o $n.so; done");
    for (int bias = 1; bias <= 2; bias++) {
        fatrt_module module;
        OK(fatrt_module_load_file(primary(), bias == 1 ? "1.so" : "2.so", NULL, &module));
        ck_assert_int_eq(run_set(module, primary(), 0), bias);
        OK(fatrt_module_unload(module));
    }
}

TEST(host_image_that_cannot_be_linked_names_the_symbol, HOST) {
    fatrt_module module;
    QUIETLY(
        "echo 'void absent(void); void f(void) { absent(); }' | $CC -shared -fPIC -xc - -o a.so");
    EXPECT(fatrt_module_load_file(primary(), "a.so", NULL, &module), FATRT_ERROR_INVALID_IMAGE);
    ERROR_CONTAINS("\nundefined symbol: absent");
    EXPECT(load_image(primary(), "tiny.ptx", &module), FATRT_ERROR_NO_IMAGE);
    ERROR_CONTAINS("it has only GPU code");
}

TEST(preload_leaves_nothing_lazy, ANY_BACKEND) {
    OK(fatrt_module_preload(kernels_module(), primary()));
    ck_assert_uint_eq(stats().loaded_modules, 1);
    ck_assert(!fake || fake->lazy_functions == 0);
}

TEST(preloaded_kernel_starts_beside_a_running_one, GPU) {
    fatrt_context context = primary();
    fatrt_stream busy = new_stream(context);
    fatrt_stream other = new_stream(context);
    void *out = address_of(new_buffer(context, sizeof(int)));
    OK(fatrt_module_preload(kernels_module(), context));
    launch_slow(kernels_module(), context, busy, 1000);
    OK(launch_set(kernel_of(kernels_module(), context, "set"), context, other, out, 1));
    OK(fatrt_stream_wait(other));
    EXPECT(fatrt_stream_query(busy), FATRT_ERROR_NOT_READY);
}

TEST_WITH(no_image_says_what_there_is_and_what_to_add, CUDA, 1, "HAS_SM_90") {
    fatrt_device_info device = {.struct_size = sizeof device};
    fatrt_module module;
    struct text wanted;
    OK(fatrt_device_describe(FATRT_BACKEND_DEFAULT, 0, &device));
    text_clear(&wanted);
    text_add(
        &wanted,
        "basic_sm80.cubin: no image runs on device 0 (%s, %s): it has cubin sm_80 and no PTX.\n"
        "Add -gencode arch=compute_%s,code=%s.",
        device.name, device.target, device.target + 3, device.target);
    EXPECT(load_image(primary(), "basic_sm80.cubin", &module), FATRT_ERROR_NO_IMAGE);
    ck_assert_str_eq(fatrt_error_message(), wanted.chars);
    ck_assert_int_eq(fatrt_error_vendor_code(), 209);
    EXPECT(load_image(primary(), "lto.fatbin", &module), FATRT_ERROR_NO_IMAGE);
    ERROR_CONTAINS("it has LTO-IR sm_90 and no PTX.\nLink it first, with nvcc -dlink -dlto");
    EXPECT(load_text(".version 8.7\n.target sm_120a\n.address_size 64\n.entry k() { ret; }", NULL),
           FATRT_ERROR_NO_IMAGE);
    ERROR_CONTAINS("it has PTX sm_120a.");
    EXPECT(fatrt_module_load_file(primary(), built("tests/extras.so"), NULL, &module),
           FATRT_ERROR_NO_IMAGE);
    ERROR_CONTAINS("it has no NVIDIA code");
    ck_assert_int_eq(run_set(kernels_module(), primary(), 1), 101);
    ck_assert_uint_eq(stats().loaded_modules, 1);
}

TEST(module_may_suit_one_device_and_not_another, FAKE) {
    fatrt_context second;
    fatrt_module module;
    OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, 1, &second));
    OK(load_image(second, "basic_sm80.cubin", &module));
    EXPECT(fatrt_module_preload(module, primary()), FATRT_ERROR_NO_IMAGE);
    OK(fatrt_module_preload(module, second));
}

TEST(jit_failure_carries_the_log, CUDA) {
    fatrt_load_options options = FATRT_STRUCT(fatrt_load_options, .name = "cell 3");
    EXPECT(
        load_text(".version 7.0\n.target sm_50\n.address_size 64\n.entry k() { bogus; }", &options),
        FATRT_ERROR_JIT);
    ERROR_CONTAINS("cell 3: PTX sm_50 does not compile");
    ERROR_CONTAINS("bogus");
    ck_assert_int_eq(fatrt_error_vendor_code(), 218);
    EXPECT(load_text(".version 99.0\n.target sm_50\n.address_size 64\n.entry k() { ret; }", NULL),
           FATRT_ERROR_JIT);
    ERROR_CONTAINS("has version 99.0, which is too new for the driver");
}

static void keep_message(fatrt_log_level level, const char *message, void *text) {
    (void)level;
    text_add(text, "%s\n", message);
}

TEST(jit_options_reach_the_driver, CUDA) {
    static struct text log;
    fatrt_module module;
    fatrt_load_options options =
        FATRT_STRUCT(fatrt_load_options, .optimization = FATRT_OPTIMIZE_1, .max_registers = 40,
                     .jit_flags = FATRT_JIT_VERBOSE | FATRT_JIT_LINE_INFO);
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    OK(fatrt_log_add(FATRT_LOG_INFO, keep_message, &log, FATRT_NO_MODULE, NULL));
    OK(fatrt_module_load_file(primary(), kernels_path(), &options, &module));
    CONTAINS(log.chars, "registers");
    ck_assert_int_eq(run_set(module, primary(), 1), 101);
    if (fake)
        ck_assert(fake->jit_options[CUDA_JIT_OPTIMIZATION] == 1 + 1 &&
                  fake->jit_options[CUDA_JIT_MAX_REGISTERS] == 40 + 1 &&
                  fake->jit_options[CUDA_JIT_LINE_INFO] && !fake->jit_options[CUDA_JIT_DEBUG_INFO]);
    options.jit_flags = 64;
    EXPECT(load_text("", &options), FATRT_ERROR_UNSUPPORTED);
}

TEST_WITH(every_form_of_fatbin_runs, CUDA, 1, "IS_SM_90") {
    static const char *const names[] = {
        "mode_none.fatbin",   "mode_size.fatbin",    "mode_speed.fatbin",
        "cu124_lz4.fatbin",   "concatenated.fatbin", "debug.fatbin",
        "zero_padded.fatbin", "ptx_no_nul.fatbin",   "tiny.ptx"};
    fatrt_context context = primary();
    fatrt_buffer buffer = new_buffer(context, sizeof(int));
    void *out = address_of(buffer);
    fatrt_launch launch = one_thread(FATRT_DEFAULT_STREAM, (void *[]){(void *)&out}, 1);
    fatrt_module module;
    OK(fatrt_buffer_fill_async(buffer, 0, 0, sizeof(int), FATRT_DEFAULT_STREAM));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        OK(load_image(context, names[i], &module));
        OK(fatrt_kernel_launch(kernel_of(module, context, "add_one"), context, &launch));
        ck_assert_int_eq(read_int(buffer), i + 1);
    }
    OK(load_image(context, "cu124_sm90a.cubin", &module));
    OK(fatrt_module_variable(module, context, "shared_flag", &buffer));
    ck_assert_int_eq(read_int(buffer), fake ? 0 : 7);
}

TEST(ptx_as_people_save_it_runs, CUDA) {
    static const char *const edits[] = {"sed 's/$/\\r/'",  "(printf '\\357\\273\\277'; cat)",
                                        "head -c -1",      "(cat; printf '\\0\\0')",
                                        "iconv -t UTF-16", "(printf '// caf\\303\\251\\n'; cat)"};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        fatrt_module module;
        QUIETLY("%s <$ROOT/tests/data/kernels.ptx >edited.ptx", edits[i]);
        OK(fatrt_module_load_file(primary(), "edited.ptx", NULL, &module));
        ck_assert_int_eq(run_set(module, primary(), 2), 102);
    }
}

TEST(damaged_image_never_reaches_the_driver, FAKE) {
    struct span whole = read_file(source("tests/data/images/mode_size.fatbin"));
    struct blob zeroed = {0};
    fatrt_module module;
    blob_append(&zeroed, span_slice(whole, 0, whole.size - 100));
    blob_append_zeros(&zeroed, 4096);
    EXPECT(fatrt_module_load(primary(), whole.data, whole.size - 1, NULL, &module),
           FATRT_ERROR_INVALID_IMAGE);
    ERROR_CONTAINS("cut short");
    EXPECT(fatrt_module_load(primary(), zeroed.data, zeroed.size, NULL, &module),
           FATRT_ERROR_INVALID_IMAGE);
    blob_free(&zeroed);
    static fatrt_embedded descriptor = {.struct_size = sizeof descriptor, .name = "cut"};
    descriptor.cuda = (fatrt_bytes){whole.data, whole.size / 2};
    EXPECT(fatrt_module_preload(fatrt_embedded_module(&descriptor), primary()),
           FATRT_ERROR_INVALID_IMAGE);
    ck_assert_int_eq(fake->loads, 0);
    ck_assert_int_eq(run_set(kernels_module(), primary(), 1), 101);
}

TEST(unreadable_file_names_the_cause, ANY_BACKEND) {
    fatrt_module module;
    EXPECT(fatrt_module_load_file(primary(), "absent.ptx", NULL, &module), FATRT_ERROR_IO);
    ERROR_CONTAINS("absent.ptx: cannot read it: No such file");
    QUIETLY("truncate -s 5G huge");
    EXPECT(fatrt_module_load_file(primary(), "huge", NULL, &module), FATRT_ERROR_IO);
    ERROR_CONTAINS("4 GiB");
    EXPECT(load_text("__global__ void k() {}", NULL), FATRT_ERROR_INVALID_IMAGE);
}

static int installs;

static int count_install(void) {
    installs++;
    return 0;
}

TEST(descriptor_registers_once_and_retires_for_good, ANY_BACKEND) {
    static struct text log;
    static fatrt_embedded descriptor = {
        .struct_size = sizeof descriptor, .name = "mine", .install_destructor = count_install};
    fatrt_callback callback;
    OK(fatrt_log_add(FATRT_LOG_DEBUG, keep_message, &log, FATRT_NO_MODULE, &callback));
    fatrt_module module = fatrt_embedded_module(&descriptor);
    OK(fatrt_embedded_register(&descriptor));
    ck_assert(installs == 1 && module.id && module.id == fatrt_embedded_module(&descriptor).id);
    OK(fatrt_embedded_fini(&descriptor));
    OK(fatrt_embedded_exit(&descriptor));
    OK(fatrt_embedded_unregister(&descriptor));
    ck_assert_str_eq(log.chars, "register mine\nunregister mine\n");
    OK(fatrt_callback_remove(callback));
    EXPECT(fatrt_embedded_register(&descriptor), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(fatrt_module_preload(fatrt_embedded_module(&descriptor), primary()),
           FATRT_ERROR_INVALID_HANDLE);
    ck_assert_str_eq(log.chars, "register mine\nunregister mine\n");
}

TEST(tables_from_a_later_release_are_refused_clearly, HOST) {
    static const uint32_t tables[8] = {0x4d545246, 2};
    static fatrt_embedded descriptor = {
        .struct_size = sizeof descriptor, .name = "later", .manifest = {tables, sizeof tables}};
    EXPECT(fatrt_module_preload(fatrt_embedded_module(&descriptor), primary()),
           FATRT_ERROR_INVALID_IMAGE);
    ERROR_CONTAINS("version 2");
}

TEST(native_module_handles_come_out, CUDA) {
    void *library = NULL;
    void *module = NULL;
    void *context = NULL;
    cuda_module from_library = NULL;
    OK(fatrt_module_native(kernels_module(), primary(), FATRT_NATIVE_LIBRARY, &library));
    OK(fatrt_module_native(kernels_module(), primary(), FATRT_NATIVE_MODULE, &module));
    OK(fatrt_context_native(primary(), &context));
    RAW(cuCtxSetCurrent(context));
    RAW(cuLibraryGetModule(&from_library, library));
    ck_assert_ptr_eq(from_library, module);
}
