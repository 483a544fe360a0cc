/* What fatrt assumes of each version of HIP. The same expectations run against the fake and the
 * real ones. Those for HIP 7 come from its source. */
#include "tests/support/test.h"

#include <signal.h>
#include <unistd.h>

/* A probe prints what it sees to a copy of stdout, since HIP prints messages of its own. */
static int answer_file;

static void say(int value) {
    dprintf(answer_file, "%d ", value);
}

static struct {
    cuda_module module;
    cuda_stream stream;
    cuda_event event;
    int *value; /* pinned */
} made;

static void make(void) {
    RAW(cuInit(0));
    RAW(cuModuleLoadData(&made.module, read_file(kernels_path()).data));
    ck_assert(!raw_hip.hipStreamCreateWithFlags(&made.stream, HIP_STREAM_NON_BLOCKING) &&
              !raw_hip.hipEventCreateWithFlags(&made.event, 0) &&
              !raw_hip.hipHostMalloc((void **)&made.value, sizeof(int), 0));
    *made.value = 0;
}

static cuda_function function_named(const char *name) {
    cuda_function function = NULL;
    ck_assert_int_eq(raw_hip.hipModuleGetFunction(&function, made.module, name), 0);
    return function;
}

static int launch(const char *name, unsigned threads) {
    return raw_hip.hipModuleLaunchKernel(function_named(name), 1, 1, 1, threads, 1, 1, 0,
                                         made.stream, (void *[]){(void *)&made.value, &(int){1}},
                                         NULL);
}

static void say_load(const void *image) {
    cuda_module module = NULL;
    say(raw_hip.hipModuleLoadData(&module, image));
}

static void load_other_target(void) {
    QUIETLY("$FATRT pack --compress none -o image $IMAGES/hip_gfx942.hsaco");
    say_load(read_file("image").data);
}

static void load_spirv(void) {
    say_load(read_file(source("tests/data/images/hip_spirv.hipfb")).data);
}

static void load_version_5(void) {
    say_load(read_file(source("tests/data/images/kernels_v5.hipfb")).data);
}

static void load_version_6(void) {
    say_load(read_file(source("tests/data/images/kernels_v6.hipfb")).data);
}

static void load_compressed_2(void) {
    QUIETLY("$FATRT pack --compress zstd -o image %s", kernels_path());
    say_load(read_file("image").data);
}

static void load_compressed_3(void) {
    say_load(read_file(source("tests/data/images/kernels_v3.ccob")).data);
}

static void trap(void) {
    launch("fault", 1);
    say(raw_hip.hipDeviceSynchronize());
    say(raw_hip.hipGetDevice(&(int){0}));
}

static void exceed_launch_bounds(void) {
    say(launch("empty", 512));
    say(raw_hip.hipDeviceSynchronize());
}

static void succeed_after_a_failure(void) {
    say(raw_hip.hipModuleGetFunction(&(cuda_function){0}, made.module, "absent"));
    raw_hip.hipGetDevice(&(int){0});
    say(raw_hip.hipGetLastError());
}

static void query_destroyed_stream(void) {
    say(raw_hip.hipStreamDestroy(made.stream));
    say(raw_hip.hipStreamQuery(made.stream));
}

static void ask_about_freed_memory(void) {
    void *base = NULL;
    say(raw_hip.hipMemGetAddressRange(&base, &(size_t){0}, made.value) || base != made.value);
    say(raw_hip.hipHostFree(made.value));
    say(raw_hip.hipMemGetAddressRange(&base, &(size_t){0}, made.value) != 0);
}

/* Whether each still works: memory, a stream, and a module's kernel. */
static void use_after_reset(void) {
    void *memory = NULL;
    ck_assert(!raw_hip.hipMalloc(&memory, 1) && !raw_hip.hipDeviceReset());
    say(raw_hip.hipPointerGetAttribute(&(uint64_t){0}, HIP_BUFFER_ID, memory));
    say(raw_hip.hipStreamQuery(made.stream));
    made.stream = NULL;
    say(launch("empty", 1));
}

static void use_pool_after_reset(void) {
    void *memory = NULL;
    if (hip_is_before(6, 0)) /* fatrt does not use its pools */
        return;
    say(raw_hip.hipMallocAsync(&memory, 1, made.stream));
    ck_assert(!raw_hip.hipDeviceReset());
    say(raw_hip.hipPointerGetAttribute(&(uint64_t){0}, HIP_BUFFER_ID, memory));
}

/* Says the value, which is 0 if the launch has not run. */
static void end_capture(void) {
    cuda_graph graph = NULL;
    say(raw_hip.hipStreamEndCapture(made.stream, &graph));
    raw_hip.hipDeviceSynchronize();
    say(*made.value);
}

static void capture_launch(void) {
    RAW(cuStreamBeginCapture_v2(made.stream, 0));
    say(launch("set", 1));
    end_capture();
}

static void capture_cooperative_launch(void) {
    __typeof__(raw_hip.hipModuleLaunchCooperativeKernel) cooperative =
        raw_hip.hipModuleLaunchCooperativeKernel;
    if (!cooperative || (fake && hip_is_before(5, 5)))
        return;
    cuda_function set = function_named("set");
    RAW(cuStreamBeginCapture_v2(made.stream, 0));
    say(cooperative(set, 1, 1, 1, 1, 1, 1, 0, made.stream,
                    (void *[]){(void *)&made.value, &(int){1}}));
    end_capture();
}

static void wait_during_capture(void) {
    cuda_stream other = NULL;
    ck_assert(!raw_hip.hipStreamCreateWithFlags(&other, HIP_STREAM_NON_BLOCKING) &&
              !raw_hip.hipEventRecord(made.event, other) && !raw_hip.hipDeviceSynchronize());
    RAW(cuStreamBeginCapture_v2(made.stream, 0));
    RAW(cuThreadExchangeStreamCaptureMode(&(int){HIP_CAPTURE_RELAXED}));
    say(raw_hip.hipStreamSynchronize(other));
    say(raw_hip.hipStreamQuery(other));
    say(raw_hip.hipEventSynchronize(made.event));
    say(raw_hip.hipEventQuery(made.event));
    end_capture();
}

#define ABORTS "SIGABRT"
#define CRASHES "SIGSEGV"
#define ALWAYS(answer) {answer, answer, answer, answer, answer}

static const struct {
    void (*probe)(void);
    const char *answers[HIP_VERSION_COUNT];
} rows[] = {/* 5.2, 6.0, 6.1, 6.3, 7.0 */
            {load_other_target, {ABORTS, "1 ", "209 ", "209 ", "200 "}},
            {load_spirv, {ABORTS, "1 ", "209 ", "209 ", "0 "}},
            {load_version_5, {"303 ", "0 ", "0 ", "0 ", "0 "}},
            {load_version_6, {"303 ", "303 ", "209 ", "0 ", "0 "}},
            {load_compressed_2, {CRASHES, CRASHES, CRASHES, "0 ", "0 "}},
            {load_compressed_3, {"218 ", "218 ", "218 ", "1 ", "0 "}},
            {trap, {ABORTS, ABORTS, ABORTS, ABORTS, "719 719 "}},
            {exceed_launch_bounds, ALWAYS("719 0 ")},
            {succeed_after_a_failure, {"500 0 ", "500 0 ", "500 0 ", "500 0 ", "500 500 "}},
            {query_destroyed_stream, ALWAYS("0 709 ")},
            {ask_about_freed_memory, ALWAYS("0 0 1 ")},
            {use_after_reset, ALWAYS("1 709 0 ")},
            {use_pool_after_reset, {"", "0 1 ", "0 1 ", "0 1 ", "0 1 "}},
            {capture_launch, {"0 0 101 ", "0 0 0 ", "0 0 0 ", "0 0 0 ", "0 0 0 "}},
            {capture_cooperative_launch, {"", "0 0 101 ", "0 0 101 ", "0 0 101 ", "0 0 0 "}},
            {wait_during_capture,
             {"0 0 0 0 0 0 ", "900 900 900 0 0 0 ", "0 0 0 0 0 0 ", "0 0 0 0 0 0 ",
              "0 0 0 0 0 0 "}}};

static void run_probe(int row) {
    allow_leaks();
    answer_file = dup(STDOUT_FILENO);
    ck_assert(freopen("/dev/null", "w", stdout) && freopen("/dev/null", "w", stderr));
    make();
    rows[row].probe();
    _exit(0);
}

HIP_TEST_EACH(hip_answers_as_its_version_does, COUNT_OF(rows)) {
    const char *answer = rows[_i].answers[hip_version_index()];
    const struct outcome *outcome = in_child(run_probe, _i);
    const char *got = outcome->status == 128 + SIGABRT   ? ABORTS
                      : outcome->status == 128 + SIGSEGV ? CRASHES
                      : outcome->status                  ? "failed"
                                                         : outcome->output;
    CHECK(strcmp(got, answer) == 0, "row %d: status %d, \"%s\"", _i, outcome->status, got);
}
