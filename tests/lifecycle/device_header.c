/* fatrt/device.h, through each compiler, and the text that the host makes of its record. */
#include "lifecycle/fault/assert_record.h"
#include "tests/support/test.h"

#include <dlfcn.h>
#include <fatrt/host.h>
#include <math.h>
#include <signal.h>

#define SOURCE " -I$ROOT/include $ROOT/tests/data/asserts.cu -o image"
#define CLANG_CUDA                                                                                 \
    "$CLANG -x cuda --cuda-device-only -nogpuinc -nogpulib --cuda-path=$CUDA_HOME -w -S "          \
    "--offload-arch=sm_80 "
#define CLANG_HIP "$CLANG -x hip --cuda-device-only -nogpuinc -nogpulib --no-gpu-bundle-output "

static const char *const nvidia_builds[] = {
    "$NVCC -arch=native -cubin -DNDEBUG" SOURCE, "$NVCC -arch=native -cubin -G" SOURCE,
    "$CC -I$CUDA_INCLUDE $ROOT/tests/programs/nvrtc_compile.c -L$CUDA_LIBDIR -lnvrtc "
    "-Wl,-rpath,$CUDA_LIBDIR -o nvrtc && ./nvrtc ptx -I$ROOT/include <$ROOT/tests/data/asserts.cu "
    ">image",
    CLANG_CUDA "-O2" SOURCE};

static void build(int which) {
    if (mode == HOST)
        QUIETLY("cp $BUILD/tests/asserts.so image");
    else
        QUIETLY("%s", nvidia_builds[which]);
}

/* Returns what the kernel left in the first word. */
static int fail_in(const char *name, uint32_t blocks, uint32_t threads, int argument) {
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    fatrt_buffer buffer;
    fatrt_module module;
    OK(fatrt_buffer_alloc(context, FATRT_MEMORY_PINNED, sizeof(int[4]), &buffer));
    OK(fatrt_module_load_file(context, "image", NULL, &module));
    int *out = address_of(buffer);
    fatrt_launch launch = one_thread(stream, (void *[]){(void *)&out, &argument}, 2);
    launch.grid.x = blocks;
    launch.block.x = threads;
    *out = 0;
    fatrt_status status = fatrt_kernel_launch(kernel_of(module, context, name), context, &launch);
    EXPECT(status ? status : fatrt_stream_wait(stream), FATRT_ERROR_FAULT);
    return mode == HOST ? *out : 0;
}

static void fail_at_a_barrier(int which) {
    build(which);
    int last_block = fail_in("one_fails", 4, 256, 77);
    ERROR_CONTAINS(mode == HOST ? "asserts_host.c:" : which == 2 ? "input.cu:" : "asserts.cu:");
    ERROR_CONTAINS(mode == HOST ? "in one_fails, block (2, 0, 0)"
                                : "in one_fails, block (2, 0, 0), thread (77, 0, 0)");
    ERROR_CONTAINS("!= culprit` failed: thread 77 weighs 1.50 at 0xfedcba9876\n");
    ck_assert_int_eq(last_block, mode == HOST);
}

TEST(failure_ends_a_host_launch, HOST) {
    fail_at_a_barrier(0);
}

TEST_WITH(one_thread_fails_while_its_peers_wait_at_a_barrier, GPU, 3, "NVCC") {
    fail_at_a_barrier(_i);
}

TEST_WITH(one_thread_fails_in_code_from_clang, GPU, 1, "CLANG") {
    fail_at_a_barrier(3);
}

static void check_record(const fatrt_fault *fault, void *unused) {
    char wanted[64];
    (void)unused;
    snprintf(wanted, sizeof wanted, "%u %u %u", fault->block.x, fault->thread.x,
             fault->block.x * 1000 + fault->thread.x);
    printf("%s", strcmp(fault->text, wanted) == 0 && strcmp(fault->function, "all_fail") == 0 &&
                         strcmp(fault->condition, "limit < 0") == 0
                     ? "whole"
                     : fault->message);
}

static void fail_everywhere(int unused) {
    (void)unused;
    OK(fatrt_fault_add(check_record, NULL, FATRT_NO_MODULE, NULL));
    fail_in("all_fail", 400, 250, 0);
}

TEST_WITH(hundred_thousand_failures_leave_one_whole_record, GPU, 1, "NVCC") {
    build(0);
    for (int run = 0; run < 20; run++)
        ENDS(in_child(fail_everywhere, 0), 0, "whole");
}

static void fail_bounds(int index) {
    build(0);
    fail_in("bounded", 1, 1, index);
    ERROR_CONTAINS(mode == HOST ? "asserts_host.c:19: in bounded," : "asserts.cu:38: in bounded,");
    ERROR_CONTAINS(index < 0 ? "`0 <= index < 4` failed: index -1 is out of bounds for size 4"
                             : "`0 <= index < 4` failed: index 4 is out of bounds for size 4");
}

TEST_EACH(bounds_check_gives_index_and_bound_on_the_host, HOST, 2) {
    fail_bounds(_i ? -1 : 4);
}

TEST_WITH(bounds_check_gives_index_and_bound, GPU, 2, "NVCC") {
    fail_bounds(_i ? -1 : 4);
}

static void launch_unarmed_on_the_gpu(int index) {
    cuda_context context = NULL;
    cuda_module module = NULL;
    cuda_function function = NULL;
    RAW(cuInit(0));
    RAW(cuCtxCreate_v4(&context, NULL, 0, 0));
    RAW(cuModuleLoadData(&module, read_file("image").data));
    RAW(cuModuleGetFunction(&function, module, "bounded"));
    RAW(cuLaunchKernel(function, 8, 1, 1, 64, 1, 1, 0, NULL, (void *[]){&(int *){NULL}, &index},
                       NULL));
    int code = raw.cuCtxSynchronize();
    printf("%d", code);
}

static void launch_unarmed_on_the_host(int index) {
    void *library = dlopen(built("tests/asserts.so"), RTLD_NOW);
    fatrt_host_kernel kernel = (fatrt_host_kernel)dlsym(library, "fatrt_host_kernel_bounded");
    signal(SIGILL, SIG_DFL); /* a sanitizer has handlers */
    signal(SIGTRAP, SIG_DFL);
    kernel(NULL, (void *[]){&(int *){NULL}, &index});
}

#define UNARMED "failed: index %lld is out of bounds for size %lld\n  with 9\n  with 4\n"

TEST_WITH(unarmed_assertion_prints_and_traps, GPU, 1, "NVCC") {
    build(0);
    const struct outcome *outcome = in_child(launch_unarmed_on_the_gpu, 9);
    CONTAINS(outcome->output, UNARMED "719");
}

TEST(unarmed_assertion_prints_and_traps_on_the_host, PLAIN) {
    const struct outcome *outcome = in_child(launch_unarmed_on_the_host, 9);
    ck_assert(outcome->status == 128 + SIGILL || outcome->status == 128 + SIGTRAP);
    CONTAINS(outcome->output, UNARMED);
}

TEST_WITH(two_files_of_one_module_share_the_channel, PLAIN, 1, "NVCC") {
    QUIETLY("sed 's/void \\([a-z_]*\\)(/void \\1_too(/' $ROOT/tests/data/asserts.cu >other.cu && "
            "$NVCC -arch=sm_80 -I$ROOT/include -dc other.cu $ROOT/tests/data/asserts.cu && "
            "$NVCC -arch=sm_80 -dlink -cubin other.o asserts.o -o image");
    ENDS(shell("readelf -sW image 2>&1 | grep -c ' fatrt_assert_channel$'"), 0, "1\n");
}

TEST_WITH(amd_code_publishes_and_fences_before_it_traps, PLAIN, 2, "AMD_TOOLS") {
    QUIETLY(CLANG_HIP "-O2 --offload-arch=%s" SOURCE, _i ? "gfx1100" : "gfx90a");
    ENDS(shell("$LLVM_OBJDUMP -d --no-show-raw-insn image | "
               "awk -f $ROOT/tests/programs/amd_protocol.awk"),
         0, "ok\n");
}

static const char *filled(const char *format, unsigned kind, unsigned long long bits,
                          bool in_signal) {
    static struct text out;
    struct fatrt_assert_record record = {
        .kinds = {(unsigned char)kind}, .values = {bits}, .strings = "text"};
    snprintf(record.format, sizeof record.format, "%s", format);
    text_clear(&out);
    assert_record_text(&record, in_signal, &out);
    return out.chars;
}

static unsigned long long bits_of(double number) {
    unsigned long long bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

#define LIKE_PRINTF(format, kind, value, bits)                                                     \
    (snprintf(wanted, sizeof wanted, format, value),                                               \
     CHECK(strcmp(filled(format, kind, bits, false), wanted) == 0, "%s gave \"%s\", not \"%s\"",   \
           format, filled(format, kind, bits, false), wanted))

TEST(formats_are_filled_like_printf_s, PLAIN) {
    static const char *const integers[] = {"%d",   "%5d|", "%-5d|", "%05d", "%+d",   "% i",
                                           "%.4d", "%x",   "%08X",  "%o",   "%%%d%%"};
    static const char *const floats[] = {"%f", "%.2f", "%9.1f|", "%-9.1f|", "%+08.2f", "%e", "%g"};
    static const int values[] = {0, 7, -42, INT32_MAX, INT32_MIN};
    char wanted[128];
    for (size_t v = 0; v < COUNT_OF(values); v++) {
        for (size_t i = 0; i < COUNT_OF(integers); i++)
            LIKE_PRINTF(integers[i], FATRT_ASSERT_INT32, values[v], (unsigned long long)values[v]);
        for (size_t i = 0; i < COUNT_OF(floats); i++)
            LIKE_PRINTF(floats[i], FATRT_ASSERT_DOUBLE, values[v] / 8.0, bits_of(values[v] / 8.0));
    }
    LIKE_PRINTF("%llu", FATRT_ASSERT_UINT64, ~0ULL, ~0ULL);
    LIKE_PRINTF("%-6.3s|", FATRT_ASSERT_STRING, "text", 0);
    LIKE_PRINTF("%c", FATRT_ASSERT_INT32, 'x', 'x');
    ck_assert_str_eq(filled("%f", FATRT_ASSERT_DOUBLE, bits_of(-1234.5), true), "-1.23450e+03");
    ck_assert_str_eq(filled("%f", FATRT_ASSERT_DOUBLE, bits_of(INFINITY), true), "inf");
}

TEST(bad_format_or_record_does_no_harm, PLAIN) {
    ck_assert_str_eq(filled("%n %s %s", FATRT_ASSERT_INT32, 5, false), "%n 5 %s");
    ck_assert_str_eq(filled("%s", FATRT_ASSERT_POINTER, 0x10, false), "0x10");
    ck_assert_str_eq(filled("[%s]", FATRT_ASSERT_STRING, 1ULL << 40, false), "[]");
    ck_assert_str_eq(filled("%d", FATRT_ASSERT_DOUBLE, bits_of(1.5), false), "1.5");
    ck_assert_str_eq(filled("\033[2J 100%", 0, 0, false), "?[2J 100%");
    ck_assert_uint_eq(strlen(filled("%999999999999d", FATRT_ASSERT_INT32, 1, false)), 99);
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct fatrt_assert_record noise;
        struct fatrt_assert_record record;
        struct text out;
        for (size_t i = 0; i < sizeof noise; i++)
            ((char *)&noise)[i] = "\1\3\5\7%%%%dsf.9-#\377"[rand_r(&seed) % 16];
        text_clear(&out);
        CHECK(assert_record_take(&noise, &record), "it is not ready");
        assert_record_describe(&record, round % 2, &out);
        CONTAINS(out.chars, "): assertion `");
    }
}
