/* Tests fatrt_module_link, with the real nvJitLink and with the driver's linker. */
#include "tests/support/test.h"

#include <dlfcn.h>

/* nvJitLink is not built with the sanitizers. */
#define LINK_TEST(name, modes, cases) TEST_WITH(name, UNSANITIZED(modes), cases, "NVJITLINK")

enum {
    NVJITLINK,
    DRIVER,
    LINKERS
};

static const char *const linkers[] = {[NVJITLINK] = "nvjitlink", [DRIVER] = "driver"};

/* The loader may not search the toolkit, so this relies on a loaded copy being found. */
static void use_linker(int linker) {
    setenv("FATRT_LINKER", linkers[linker], 1);
    if (linker == NVJITLINK)
        /* NOLINTNEXTLINE(*Taint): the path is the Makefile's. */
        CHECK(dlopen(getenv("NVJITLINK"), RTLD_NOW), "%s", dlerror());
}

static fatrt_link_input input(const char *name) {
    struct text path;
    text_clear(&path);
    text_add(&path, "tests/link/%s", name);
    struct span bytes = read_file(built(path.chars));
    return (fatrt_link_input){.name = name, .image = bytes.data, .size = bytes.size};
}

static fatrt_status link_two(const char *first, const char *second, fatrt_module *module) {
    const fatrt_link_input inputs[] = {input(first), input(second)};
    return fatrt_module_link(primary(), inputs, 2, NULL, module);
}

/* The fake does not read a cubin's initial values, so `bias` is written first. */
static void expect_linked(fatrt_module module, fatrt_context context) {
    fatrt_buffer bias;
    OK(fatrt_module_variable(module, context, "bias", &bias));
    if (mode == GPU)
        ck_assert_int_eq(read_int(bias), 100);
    OK(fatrt_buffer_write(bias, 0, &(int){40}, sizeof(int)));
    ck_assert_int_eq(run_set(module, context, 2), 42);
}

LINK_TEST(kernel_uses_the_function_and_variable_of_another_input, CUDA, LINKERS) {
    static const char *const rows[][2] = {{"caller.ptx", "library.ptx"},
                                          {"caller.ptx", "library.fatbin"},
                                          {"caller.fatbin", "library.fatbin"},
                                          {"caller.ltoir", "library.ltoir"},
                                          {"caller.ptx", "library.ltoir"}};
    size_t count = _i == NVJITLINK ? COUNT_OF(rows) : mode == GPU ? 3 : 1;
    use_linker(_i);
    for (size_t i = 0; i < count; i++) {
        fatrt_module module;
        CHECK(link_two(rows[i][0], rows[i][1], &module) == FATRT_OK, "%s and %s: %s", rows[i][0],
              rows[i][1], fatrt_error_message());
        expect_linked(module, primary());
        OK(fatrt_module_unload(module));
    }
}

LINK_TEST(arch_specific_input_is_linked_for_its_gpu, CUDA, LINKERS) {
    fatrt_device_info device = {.struct_size = sizeof device};
    fatrt_module module;
    use_linker(_i);
    OK(fatrt_device_describe(FATRT_BACKEND_CUDA, 0, &device));
    QUIETLY("sed s/sm_75/sm_90a/ $BUILD/tests/link/caller.ptx >caller.ptx");
    struct span ptx = read_file("caller.ptx");
    const fatrt_link_input inputs[] = {{.image = ptx.data, .size = ptx.size}, input("library.ptx")};
    bool is_sm_90 = strcmp(device.target, "sm_90") == 0;
    EXPECT(fatrt_module_link(primary(), inputs, 2, NULL, &module),
           is_sm_90 ? FATRT_OK : FATRT_ERROR_NO_IMAGE);
    if (is_sm_90)
        expect_linked(module, primary());
}

LINK_TEST(linked_module_outlives_its_inputs_and_a_reset, CUDA, 1) {
    fatrt_link_input inputs[] = {input("caller.ptx"), input("library.ptx")};
    fatrt_load_options options =
        FATRT_STRUCT(fatrt_load_options, .max_registers = 32, .optimization = FATRT_OPTIMIZE_0,
                     .jit_flags = FATRT_JIT_LINE_INFO | FATRT_JIT_VERBOSE);
    fatrt_module library;
    fatrt_module module;
    use_linker(NVJITLINK);
    OK(fatrt_module_load(primary(), inputs[1].image, inputs[1].size, NULL, &library));
    inputs[1] = (fatrt_link_input){.module = library};
    OK(fatrt_module_link(primary(), inputs, 2, &options, &module));
    OK(fatrt_module_unload(library));
    RAW(cuDevicePrimaryCtxReset_v2(0));
    expect_linked(module, primary());
    OK(fatrt_module_unload(module));
    EXPECT(fatrt_module_link(primary(), inputs, 2, NULL, &module), FATRT_ERROR_INVALID_HANDLE);
}

LINK_TEST(assertion_in_a_linked_module_is_reported, CUDA, 1) {
    struct span lookup = read_file(lookup_path());
    const fatrt_link_input inputs[] = {{.image = lookup.data, .size = lookup.size},
                                       input("library.ptx")};
    fatrt_module module;
    use_linker(mode == GPU ? NVJITLINK : DRIVER); /* the fake needs the channel's initial value */
    OK(fatrt_module_link(primary(), inputs, 2, NULL, &module));
    fatrt_buffer index = new_buffer(primary(), sizeof(int));
    OK(fatrt_buffer_write(index, 0, &(int){7}, sizeof(int)));
    void *address = address_of(index);
    fatrt_launch launch =
        one_thread((fatrt_stream){0}, (void *[]){(void *)&address, &(int){1}, (void *)&address}, 3);
    fatrt_kernel_launch(kernel_of(module, primary(), "lookup"), primary(), &launch);
    EXPECT(fatrt_context_wait(primary()), FATRT_ERROR_FAULT);
    ERROR_CONTAINS("index 7 is out of bounds for size 1");
}

LINK_TEST(missing_and_repeated_symbols_are_named, CUDA, LINKERS) {
    const fatrt_link_input inputs[] = {input("caller.ptx"), input("library.ptx"),
                                       input(_i == NVJITLINK ? "library.fatbin" : "library.ptx")};
    fatrt_module module;
    use_linker(_i);
    EXPECT(fatrt_module_link(primary(), inputs, 1, NULL, &module), FATRT_ERROR_JIT);
    ERROR_CONTAINS("pass_on(int) is not defined, and set in caller.ptx needs it.");
    EXPECT(fatrt_module_link(primary(), inputs, 3, NULL, &module), FATRT_ERROR_JIT);
    ERROR_CONTAINS("pass_on(int) is defined twice, in library.ptx and in library.");
    ck_assert(module.id == 0);
}

/* The fake JIT refuses PTX with the word "bogus". */
LINK_TEST(lone_image_that_needs_a_link_is_refused, CUDA, 1) {
    fatrt_module module;
    QUIETLY("{ cat $BUILD/tests/link/caller.ptx; echo // bogus; } >lone.ptx");
    EXPECT(fatrt_module_load_file(primary(), "lone.ptx", NULL, &module), FATRT_ERROR_JIT);
    ERROR_CONTAINS("pass_on(int) is not defined, and set in its PTX sm_75 needs it.");
    if (mode == GPU)
        return;
    EXPECT(fatrt_module_load_file(primary(), built("tests/link/caller.90.cubin"), NULL, &module),
           FATRT_ERROR_JIT);
    ERROR_CONTAINS("bias is not defined, and set in its cubin sm_90 needs it.");
}

TEST_WITH(input_that_cannot_be_linked_is_named, FAKE, 1, "NVJITLINK") {
    struct span whole = read_file(source("tests/data/images/basic_sm90a.cubin"));
    fatrt_link_input bad = {.image = whole.data, .size = whole.size};
    fatrt_module module;
    use_linker(DRIVER);
    EXPECT(fatrt_module_link(primary(), &bad, 1, NULL, &module), FATRT_ERROR_INVALID_IMAGE);
    ERROR_CONTAINS("input 0 is not relocatable");
    bad.size = 100;
    EXPECT(fatrt_module_link(primary(), &bad, 1, NULL, &module), FATRT_ERROR_INVALID_IMAGE);
    ERROR_CONTAINS("input 0 is unusable");
    bad.module = kernels_module();
    EXPECT(fatrt_module_link(primary(), &bad, 1, NULL, &module), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_module_link(primary(), &bad, 0, NULL, &module), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(link_two("caller.ptx", "library.80.cubin", &module), FATRT_ERROR_NO_IMAGE);
    ERROR_CONTAINS("library.80.cubin has nothing to link for device 0");
    EXPECT(link_two("caller.ptx", "library.ltoir", &module), FATRT_ERROR_UNSUPPORTED);
    ERROR_CONTAINS("library.ltoir is LTO-IR, which only nvJitLink links");
    setenv("FATRT_LINKER", "gold", 1);
    EXPECT(link_two("caller.ptx", "library.ptx", &module), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("It takes nvjitlink or driver");
}

TEST_WITH(link_survives_each_failed_allocation, FAKE, 1, "NVJITLINK") {
    const fatrt_link_input inputs[] = {input("caller.ptx"), input("library.ptx")};
    fatrt_context context = primary();
    fatrt_module module;
    use_linker(DRIVER);
    fatrt_status status = FATRT_ERROR_OUT_OF_MEMORY;
    long failures = 0;
    while (status == FATRT_ERROR_OUT_OF_MEMORY) {
        allocation_countdown = ++failures;
        status = fatrt_module_link(context, inputs, 2, NULL, &module);
    }
    long left = allocation_countdown;
    allocation_countdown = 0;
    OK(status);
    ck_assert_int_gt(left, 0);
    ck_assert_int_gt(failures, 10);
    expect_linked(module, context);
}

TEST(other_backends_refuse_a_link, HOST | FAKE_HIP) {
    fatrt_module module;
    EXPECT(fatrt_module_link(primary(), &(fatrt_link_input){.module = kernels_module()}, 1, NULL,
                             &module),
           FATRT_ERROR_UNSUPPORTED);
    ERROR_CONTAINS(mode == HOST ? "the host backend has no device linker" : "hipcc --hip-link");
}

static void run_sample(int linker) {
    SHOWS(0, "ok: linked for sm_",
          shell("FATRT_LINKER=%s LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$CUDA_LIBDIR "
                "$BUILD/samples/nvrtc",
                linkers[linker]));
}

LINK_TEST(nvrtc_sample_runs_through_nvjitlink, CUDA, 1) {
    run_sample(NVJITLINK);
}

/* The fake links no cubins. */
LINK_TEST(nvrtc_sample_runs_through_the_driver_s_linker, GPU, 1) {
    run_sample(DRIVER);
}

LINK_TEST(module_that_embed_linked_runs, CUDA, 1) {
    fatrt_module module;
    QUIETLY("L=$BUILD/tests/link; $FATRT embed --name m -o m.o $L/caller.ltoir $L/library.fatbin "
            "&& objcopy -O binary -j .nv_fatbin m.o m.fatbin");
    OK(fatrt_module_load_file(primary(), "m.fatbin", NULL, &module));
    expect_linked(module, primary());
}
