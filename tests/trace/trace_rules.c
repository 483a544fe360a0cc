/* Tests the rules of `fatrt trace`. Each has a faulty program, and a correct twin that must give no
 * finding. */
#include "tests/support/traced.h"

#define ALL_LINKAGES(name, modes) EACH_LINKAGE(name, "mistakes", modes)

static void guard_saves(const char *program, const char *scenario) {
    ENDS(shell(WATCHING "$FATRT trace --guard -- %s %s wrong 2>said && grep -c ' 1 finding' said",
               program, scenario),
         0, "1\n");
}

ALL_LINKAGES(stream_destroyed_after_a_reset_is_stale, ANY_GPU) {
    REPORTS(mistake("", program, "stale_stream"), "stale-handle", "whose context is gone",
            "where:  stale_stream (mistakes_", "Reset", "called by start_over (mistakes_",
            "remedy: ");
    guard_saves(program, "stale_stream");
}

ALL_LINKAGES(stream_that_was_sound_at_the_last_launch_is_stale_after_a_reset, ANY_GPU) {
    REPORTS(mistake("", program, "stale_launch"), "stale-handle", "was given stream", "start_over");
}

ALL_LINKAGES(stale_free_is_found_when_the_new_buffer_is_used, ANY_GPU) {
    REPORTS(mistake("", program, "stale_free"), "stale-handle", "through an older handle",
            "start_over", "the new buffer is gone");
}

ALL_LINKAGES(guard_keeps_a_stale_free_from_the_new_buffer, ANY_GPU) {
    REPORTS(mistake("--guard", program, "stale_free"), "stale-handle", "the guard has kept",
            "the new buffer is intact");
}

ALL_LINKAGES(second_destroy_names_the_first, ANY_GPU) {
    REPORTS(mistake("", program, "double_destroy"), "double-release", "where:  double_destroy",
            "called by forget_event");
    guard_saves(program, "double_destroy");
}

/* The limit keeps the preload's memory bounded. The fake never reuses an event's address. */
TEST(only_the_last_32768_releases_are_remembered, FAKE) {
    setenv("LATER_RELEASES", "32767", 1);
    REPORTS(mistake("", "$W/mistakes_linked", "late_double_destroy"), "double-release",
            "called by forget_event");
    setenv("LATER_RELEASES", "32768", 1);
    REPORTS_NOTHING(traced("", "$W/mistakes_linked late_double_destroy wrong"));
}

ALL_LINKAGES(repeats_are_folded, ANY_GPU) {
    REPORTS(mistake("", program, "double_free"), "double-release", " 1 finding in",
            "double-release: 1000 times");
}

ALL_LINKAGES(stream_is_no_event, ANY_GPU) {
    REPORTS(mistake("", program, "stream_as_event"), "wrong-handle-kind", "was given stream",
            "in place of the event");
}

ALL_LINKAGES(kernel_of_an_unloaded_module_is_stale, ANY_GPU) {
    REPORTS(mistake("", program, "launch_unloaded"), "stale-handle", "kernel empty",
            "was unloaded by");
}

/* Launches take a fast path when there is no log to write them to. What the real HIP does after the
 * first finding varies. It aborts for a fault on its own thread, so the last calls vary too. */
static void expect_same_without_a_log(const char *program, const char *scenario) {
    bool calls_vary = mode == REAL_HIP && strcmp(scenario, "fault") == 0;
    QUIETLY(WATCHING
            "for log in '' -olog; do $FATRT trace $log -- %s %s wrong %s 2>&1 | "
            "sed -E '/^:0:rocdevice/d; s/0x[0-9a-f]+|(pid|process) [0-9]+//g%s%s' >said$log; done; "
            "grep -q remedy said && diff said said-olog",
            program, scenario, traced_image(), mode == REAL_HIP ? "; /remedy/q" : "",
            calls_vary ? "; /calls:/,/cause:/{/cause:/!d}" : "");
}

TEST_EACH(launches_are_judged_alike_without_a_log, FAKE | HIP, 5) {
    static const char *const scenarios[] = {"stale_launch", "launch_unloaded", "launch_in_child",
                                            "launch_destroyed", "fault"};
    expect_same_without_a_log(mode & HIP ? "$W/mistakes_hip" : "$W/mistakes_fetched",
                              scenarios[_i]);
}

TEST_WITH(cudart_s_launches_are_judged_alike_without_a_log, GPU, 4, "NVCC") {
    expect_same_without_a_log(_i % 2 ? "$W/mistakes_shared" : "$W/mistakes_static",
                              _i / 2 ? "fault" : "launch_stub");
}

ALL_LINKAGES(free_after_the_driver_s_exit_is_named, CUDA) {
    const struct outcome *outcome = mistake("", program, "late_free");
    REPORTS(outcome, "use-after-shutdown", "where:  free_at_exit", "called by set_up",
            "--early-init");
    guard_saves(program, "late_free");
}

ALL_LINKAGES(crash_shows_the_last_calls, ANY_GPU) {
    REPORTS(mistake("", program, "crash"), "crashed", "SIGSEGV while running", "crash (mistakes_",
            "  calls:  ");
}

ALL_LINKAGES(use_in_a_child_names_who_started_the_driver, ANY_GPU) {
    REPORTS(mistake("", program, "use_in_child"), "use-after-fork", "where:  in_the_child",
            "called by set_up");
    guard_saves(program, "use_in_child");
}

TEST(child_that_a_static_cudart_refuses_is_seen_by_its_query, FAKE) {
    setenv("ASK_FIRST", "1", 1);
    REPORTS(mistake("", "$W/mistakes_fetched", "use_in_child"), "use-after-fork",
            "cuCtxGetCurrent was called in a forked child", "where:  in_the_child");
}

TEST(stub_that_a_static_cudart_passes_to_the_driver_is_unregistered, FAKE) {
    REPORTS(mistake("", "$W/mistakes_fetched", "launch_stub"), "launch-unregistered",
            "set_up (mistakes_fetched) was launched", "where:  launch_stub");
}

TEST_WITH(stub_that_cudart_does_not_know_is_unregistered, GPU, 2, "NVCC") {
    REPORTS(mistake("", _i ? "$W/mistakes_shared" : "$W/mistakes_static", "launch_stub"),
            "launch-unregistered", "set_up (mistakes_s", " 1 finding in");
}

ALL_LINKAGES(first_fault_lists_the_last_kernels, ANY_GPU) {
    const struct outcome *outcome = mistake("", program, "fault");
    REPORTS(outcome, "first-fault", "kernel fault", "kernel empty", " 1 finding in");
    if (mode != REAL_HIP) /* which aborts */
        REPORTS(outcome, "first-fault", "note: after-fault: ", "a consequence of the first fault");
}

ALL_LINKAGES(missing_image_names_both_sides, ANY_GPU) {
    QUIETLY("$FATRT pack -o other $IMAGES/tiny_sm100f.cubin");
    REPORTS_NOTHING(traced("", "%s load right %s", program, traced_image()));
    if (mode & HIP)
        REPORTS(traced("", "%s load wrong $IMAGES/hip.hipfb", program), "no-image", "(gfx90a",
                "it has code object gfx1100, code object gfx90a:xnack+", "--offload-arch=gfx90a");
    else
        REPORTS(traced("", "%s load wrong other", program), "no-image", "kernel empty in ",
                "/mistakes_", "it has cubin sm_100 and no PTX", "Add -gencode");
}

ALL_LINKAGES(ptx_that_is_too_new_names_both_versions, CUDA) {
    QUIETLY("sed 's/^.version .*/.version 99.0/' $ROOT/tests/data/kernels.ptx >new.ptx");
    REPORTS(traced("", "%s load wrong new.ptx", program), "ptx-too-new", "kernel empty",
            "version 99.0\n", "the driver is /", "libcuda.so.1, for CUDA 1");
}

ALL_LINKAGES(addresses_that_pass_between_threads_are_no_finding, ANY_GPU) {
    if (mode == REAL_HIP) /* where each stream takes milliseconds */
        setenv("ROUNDS", "100", 1);
    REPORTS_NOTHING(traced("", "%s threads right %s", program, traced_image()));
    REPORTS_NOTHING(traced("--guard", "%s threads right %s", program, traced_image()));
}

TEST(modules_that_pile_up_are_a_note, ANY_FAKE) {
    const char *program = mode & HIP ? "mistakes_hip" : "mistakes_linked";
    CHECK(!strstr(traced("", "$W/%s pile_up right %s", program, traced_image())->output, "piling"),
          "the twin has a note");
    const struct outcome *outcome = traced("", "$W/%s pile_up wrong %s", program, traced_image());
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output,
             mode & HIP ? "note: modules-piling-up: mistakes_hip has loaded 2048 modules"
                        : "note: modules-piling-up: mistakes_linked has loaded 2048 modules");
}

TEST(slow_compilation_is_a_note, FAKE) {
    QUIETLY("{ cat $ROOT/tests/data/kernels.ptx; echo '// laborious'; } >slow.ptx");
    const struct outcome *outcome = traced("", "$W/mistakes_linked load wrong slow.ptx");
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "note: slow-jit: cuLibraryGetKernel took ");
    NEVER_SAYS(outcome, "library-time");
    CONTAINS(shell("$FATRT report log")->output, "note: library-time: mistakes_linked: ");
}

TEST(pools_and_reserved_ranges_outlast_a_reset, CUDA) {
    REPORTS_NOTHING(traced("", "$W/process_linked other_allocators right"));
    REPORTS_NOTHING(traced("--guard", "$W/process_linked other_allocators right"));
}

TEST(ipc_memory_is_known, FAKE) {
    REPORTS(mistake("", "$W/process_linked", "share_memory"), "double-release", "IPC memory");
}

/* On the real cudart, which registers with or without a GPU, and on HIP. */
#define REGISTRATION(name)                                                                         \
    static void name(const char *linkage);                                                         \
    TEST_WITH(name##_on_cudart, PLAIN | GPU, 2, "NVCC") {                                          \
        QUIETLY("$FATRT pack -o image $ROOT/tests/data/kernels.ptx");                              \
        name(_i ? "static" : "shared");                                                            \
    }                                                                                              \
    TEST(name##_on_hip, HIP) {                                                                     \
        QUIETLY("cp $IMAGES/kernels_100.hipfb image");                                             \
        name("hip");                                                                               \
    }                                                                                              \
    static void name(const char *linkage)

static const struct outcome *misregister(const char *options, const char *linkage,
                                         const char *plugin, const char *scenario) {
#define REGISTRATIONS "$W/registrations_%s %s %s image"
    QUIETLY("cp $BUILD/tests/trace/registrations_%s.so plugin.so", plugin);
    REPORTS_NOTHING(traced(options, REGISTRATIONS, linkage, scenario, "right"));
    return traced(options, REGISTRATIONS, linkage, scenario, "wrong");
}

REGISTRATION(launch_before_registration_names_the_stub) {
    REPORTS(misregister("", linkage, linkage, "launch_early"), "launch-unregistered",
            "stub (registrations_", "launch_early");
}

REGISTRATION(launch_after_unregistration_names_who_did_that) {
    REPORTS(misregister("", linkage, linkage, "launch_late"), "launch-unregistered", "kernel empty",
            "called by withdraw");
}

REGISTRATION(stub_that_is_registered_twice_is_named) {
    REPORTS(misregister("", linkage, linkage, "register_twice"), "duplicate-kernel",
            "kernel empty");
}

REGISTRATION(template_kernel_may_repeat_in_one_file_only) {
    if (strcmp(linkage, "static") == 0) { /* each file has a runtime of its own */
        REPORTS_NOTHING(misregister("", linkage, linkage, "share_template"));
        return;
    }
    REPORTS(misregister("", linkage, linkage, "share_template"), "duplicate-kernel",
            ".so registers kernel");
}

REGISTRATION(guard_keeps_a_second_unregistration_back) {
    REPORTS(misregister("--guard", linkage, linkage, "unregister_twice"), "double-release",
            "fat binary", " 1 finding in");
}

REGISTRATION(library_closed_without_unregistering_is_named) {
    REPORTS(misregister("", linkage, linkage, "close_plugin"), "unmapped-while-registered",
            ".so was closed with 1 module", "where:  close_plugin");
}

TEST_WITH(stub_of_a_static_cudart_is_foreign_to_a_shared_one, PLAIN | GPU, 1, "NVCC") {
    QUIETLY("$FATRT pack -o image $ROOT/tests/data/kernels.ptx");
    REPORTS(misregister("", "shared", "static", "launch_foreign"), "two-runtimes", "kernel empty",
            "in ./plugin.so");
}

TEST_WITH(stub_of_a_stripped_static_cudart_is_foreign_too, PLAIN | GPU, 1, "NVCC") {
    QUIETLY(WATCHING "$FATRT pack -o image $K && strip $W/registrations_static.so -o plugin.so");
    REPORTS(traced("", "$W/registrations_shared launch_foreign wrong image"), "two-runtimes",
            "plugin_stub", "in ./plugin.so");
}

TEST_WITH(stub_of_a_static_cudart_is_foreign_to_another, PLAIN | GPU, 1, "NVCC") {
    QUIETLY("$FATRT pack -o image $ROOT/tests/data/kernels.ptx");
    REPORTS(misregister("", "static", "static", "launch_foreign"), "two-runtimes", "kernel empty",
            "/registrations_static, which", "in ./plugin.so");
}

/* What the compilers really emit. `fatrt cc` is the remedy that the finding gives. */
#define LINK_USER                                                                                  \
    "$NVCC -cudart %s -Xlinker -rpath=$CUDA_LIBDIR $ROOT/tests/data/order/user.cpp kernel.o"

static void launch_from_a_global_constructor(const char *cudart) {
    QUIETLY("$NVCC -c $ROOT/tests/data/order/kernel.cu && " LINK_USER
            " -o wrong && $FATRT cc " LINK_USER " -o right",
            cudart, cudart);
    REPORTS(traced("", "./wrong"), "launch-unregistered", "count_launch",
            "this global constructor runs before", "fatrt cc");
    REPORTS_NOTHING(traced("", "./right"));
}

TEST_WITH(launch_from_a_global_constructor_is_named, COMPILERS | GPU, 1, "NVCC") {
    launch_from_a_global_constructor("shared");
}

TEST_WITH(launch_from_a_global_constructor_is_named_on_a_static_cudart, COMPILERS | GPU, 1,
          "NVCC") {
    launch_from_a_global_constructor("static");
}

TEST_WITH(compiled_kernel_without_an_image_is_one_finding, GPU, 2, "NVCC") {
    QUIETLY("echo '__global__ void k() {} int main() { k<<<1, 1>>>(); }' >k.cu && "
            "sm=${HAS_SM_90:+75} && sm=${sm:-90} && "
            "$NVCC -cudart %s -Xlinker -rpath=$CUDA_LIBDIR -arch=compute_$sm -code=sm_$sm k.cu",
            _i ? "shared" : "static");
    REPORTS(traced("", "./a.out"), "no-image", "kernel k() in ", "it has cubin sm_", "Add -gencode",
            " 1 finding in");
}
