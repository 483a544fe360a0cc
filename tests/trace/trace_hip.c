/* Tests what `fatrt trace` does only on HIP. trace_rules.c runs on HIP too. */
#include "tests/support/traced.h"

#define AMD "$W/amd_fetched "
#define KERNELS " $IMAGES/kernels_100.hipfb"

/* Checks the twin, and gives the outcome of the wrong way. */
static const struct outcome *amd_mistake(const char *options, const char *scenario) {
    REPORTS_NOTHING(traced(options, AMD "%s right" KERNELS, scenario));
    return traced(options, AMD "%s wrong" KERNELS, scenario);
}

HIP_TEST(last_error_is_what_it_would_have_been) {
    QUIETLY(WATCHING AMD "last_errors right" KERNELS);
    for (int i = 0; i < 3; i++) /* the program's status is 0 only if each error was the same */
        SHOWS(0, "kernel-not-found: 1 time",
              shell(WATCHING "$FATRT trace %s -- " AMD "last_errors right" KERNELS,
                    (const char *[]){"", "-o log", "--blame"}[i]));
    CONTAINS(shell("$FATRT report log")->output, "above the kernel's launch bounds");
}

TEST_EACH(missing_image_names_the_thread_s_device, FAKE_HIP, 2) {
    fake_hip_become(_i ? HIP_VERSION_COUNT - 1 : HIP_VERSION_COUNT - 2);
    REPORTS_NOTHING(traced("", AMD "load_on_a_device right $IMAGES/kernels_v5.hipfb"));
    const struct outcome *outcome =
        traced("", AMD "load_on_a_device wrong $IMAGES/kernels_v5.hipfb");
    REPORTS(outcome, "no-image", "device 1 (gfx1100)");
    ck_assert(!strstr(outcome->output, "failed"));
}

static const struct {
    const char *make;
    unsigned loads_from[2]; /* a version of HIP */
    const char *remedy;
} images[] = {{"cp $IMAGES/hip.hipfb image", {99, 0}, "--offload-arch=gfx90a"},
              {"cp $IMAGES/kernels_v6.hipfb image", {6, 3}, "-mcode-object-version="},
              {"$FATRT pack --compress zstd -o image" KERNELS, {6, 3}, "--offload-compress"},
              {"cp $IMAGES/kernels_v3.ccob image", {6, 4}, "--offload-compress"},
              {"cp $IMAGES/hip_spirv.hipfb image", {6, 4}, "Use HIP 6.4"}};

static void expect_verdict(int row, const char *command) {
    QUIETLY("%s", images[row].make);
    const struct outcome *outcome = traced("", "%s", command);
    if (hip_is_before(images[row].loads_from[0], images[row].loads_from[1]))
        REPORTS(outcome, "no-image", "(gfx90a", images[row].remedy, " 1 finding in");
    else
        REPORTS_NOTHING(outcome);
}

HIP_TEST_EACH(image_that_does_not_load_is_explained_even_if_hip_crashes, COUNT_OF(images)) {
    expect_verdict(_i, "$W/mistakes_hip load right image");
}

TEST_EACH(file_that_does_not_load_is_explained, REAL_HIP, COUNT_OF(images)) {
    expect_verdict(_i, AMD "load_file right");
}

TEST_EACH(registered_image_that_does_not_load_is_explained, HIP, COUNT_OF(images)) {
    expect_verdict(_i, "$W/registrations_hip launch_late right image");
}

TEST(compressed_bundle_without_an_image_is_named, FAKE_HIP) {
    REPORTS(traced("", "$W/mistakes_hip load wrong $IMAGES/hip_v2.ccob"), "no-image", "(gfx90a",
            "--offload-arch=gfx90a");
}

TEST(registered_kernel_without_an_image_is_named, FAKE_HIP) {
    QUIETLY("$FATRT pack --compress none -o plain $IMAGES/hip_gfx942.hsaco");
    REPORTS(traced("", "$W/registrations_hip launch_late right plain"), "no-image",
            "kernel empty in ", "it has code object gfx942", "(gfx90a");
}

HIP_TEST(fault_is_one_finding_with_the_last_kernels) {
    const struct outcome *outcome = traced("", "$W/mistakes_hip fault wrong" KERNELS);
    if (fake && hip_is_before(7, 0)) /* it aborts, but has no thread of ROCr's to do that on */
        REPORTS(outcome, "crashed", "kernel fault");
    else
        REPORTS(outcome, "first-fault", "kernel fault on stream", "--blame", " 1 finding in",
                "first-fault: 1 time");
}

TEST(abort_after_an_assertion_gives_its_message_and_one_finding, REAL_HIP) {
    const struct outcome *outcome = traced("", "$BUILD/samples/assert");
    SHOWS(77, "index 7 is out of bounds", outcome);
    CONTAINS(outcome->output, "kernel lookup on the default stream\n  remedy: ");
    CONTAINS(outcome->output, "\n  first-fault: 1 time\n");
}

TEST_EACH(hip_7_s_sticky_error_is_the_first_fault_whatever_its_code, FAKE_HIP, 4) {
    static const char *const codes[] = {"1", "218", "300", "999"};
    setenv("FAKE_TRAP_CODE", codes[_i], 1);
    REPORTS(traced("", "$W/mistakes_hip fault wrong" KERNELS), "first-fault", "kernel fault",
            "note: after-fault: ");
}

TEST(launch_by_one_of_amd_s_libraries_is_seen, REAL_HIP) {
    REPORTS(amd_mistake("", "library_launch"), "first-fault",
            "not finished:\n          kernel fault on");
}

TEST(guard_knows_every_allocator, REAL_HIP) {
    REPORTS(amd_mistake("--guard", "allocators"), "double-release", "hipFreeHost was given pinned",
            "the guard has kept", " 1 finding in");
}

TEST(guard_asks_hip_before_it_withholds_a_free, REAL_HIP) {
    REPORTS(amd_mistake("--guard", "unwatched_allocator"), "double-release", "the guard has kept",
            "double-release: 1 time");
}

TEST(pointer_from_hip_get_proc_address_is_watched, REAL_HIP) {
    REPORTS(amd_mistake("", "free_through_looked_up_pointer"), "double-release",
            "hipFree was given");
}

TEST(crash_in_an_unwatched_call_of_a_child_names_the_fork, HIP) {
    REPORTS(amd_mistake("", "unwatched_call_in_child"), "use-after-fork",
            "unwatched_call_in_child (amd_fetched)", "before it forked, in hipInit");
}

TEST(call_after_hip_s_exit_is_named, HIP) {
    REPORTS(amd_mistake("", "late_free"), "use-after-shutdown", "in the exit handler free_at_exit",
            "hipFree on device memory");
}

TEST(stream_of_another_copy_of_hip_is_named, HIP) {
    Dl_info hip;
    ck_assert(dladdr(__extension__(const void *) raw_hip.hipInit, &hip));
    QUIETLY("sed 's/libamdhip64[.]so[.]/libamdhip64-so./' %s >libamdhip64-copy.so", hip.dli_fname);
    REPORTS_NOTHING(traced("", "$W/copies_fetched"));
    REPORTS(traced("", "$W/copies_fetched mixed"), "two-runtimes",
            "which ./libamdhip64-copy.so does not know", "/libamdhip64.so");
}

/* The compilers know only the system's headers, and a program from those runs on every version. */
#define ORDER "$ROOT/tests/data/order/"

static void expect_constructor_s_launch_to_need_fatrt_cc(const char *compile) {
    QUIETLY("printf '#include \"%%s\"\\n' " ORDER "kernel.cu " ORDER
            "user.cpp >same.cu && %s -c same.cu && "
            "c++ same.o $HIP_LIBRARY -o wrong && $FATRT cc c++ same.o $HIP_LIBRARY -o right",
            compile);
    REPORTS(traced("", "./wrong"), "launch-unregistered", "count_launch",
            "this global constructor runs before", "fatrt cc");
    const struct outcome *outcome = traced("", "./right");
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "ctor=0/1 main=0/2 dtor=0/3 ");
    CONTAINS(outcome->output, " and 3 launches");
}

static void name_hip_library(void) {
    Dl_info hip;
    char flags[4096];
    ck_assert(dladdr(__extension__(const void *) raw_hip.hipInit, &hip));
    snprintf(flags, sizeof flags, "%s -Wl,--allow-shlib-undefined", hip.dli_fname);
    setenv("HIP_LIBRARY", flags, 1);
}

TEST_WITH(program_from_clang_goes_through_cc_and_trace, REAL_HIP, 1, "CLANG_HIP") {
    name_hip_library();
    expect_constructor_s_launch_to_need_fatrt_cc(
        "$CLANG_HIP --no-offload-arch=all --offload-arch=gfx90a -x hip");
}

TEST_WITH(program_from_hipcc_goes_through_cc_and_trace, REAL_HIP, 1, "HIPCC") {
    name_hip_library();
    expect_constructor_s_launch_to_need_fatrt_cc("$HIPCC --offload-arch=gfx90a");
}
