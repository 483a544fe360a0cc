/* Tests how `fatrt trace` explains a failed call. Each rule has a faulty program and a silent twin.
 */
#include "tests/support/traced.h"

#define FAILURE(name, modes) EACH_LINKAGE(name, "failures", modes)

/* The twin must not have the note, and the wrong way has it once and no finding. */
static const struct outcome *noted(const char *program, const char *scenario, const char *note) {
    NEVER_SAYS(traced("", "%s %s right %s", program, scenario, traced_image()), note);
    const struct outcome *outcome = traced("", "%s %s wrong %s", program, scenario, traced_image());
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, note);
    CHECK(!strstr(strstr(outcome->output, note) + 1, note), "twice: %.1500s", outcome->output);
    return outcome;
}

FAILURE(call_that_is_in_no_table_is_explained_once, ANY_GPU) {
    const struct outcome *outcome = noted(program, "other_call", "note: failed-call: ");
    CONTAINS(outcome->output, "101");
    CONTAINS(outcome->output, "where:  other_call (failures_");
    CONTAINS(outcome->output, "failed-call: 3 times");
}

FAILURE(failure_becomes_a_finding_if_the_process_gives_up, ANY_GPU) {
    ENDS(traced("", "%s give_up right %s", program, traced_image()), 3, "no findings");
    REPORTS(traced("", "%s give_up wrong %s", program, traced_image()), "exit-after-failure",
            "status 3", "101", "where:  give_up");
}

FAILURE(missing_kernel_has_the_nearest_names, ANY_GPU) {
    const struct outcome *outcome = noted(program, "lookup", "note: kernel-not-found: ");
    CONTAINS(outcome->output, "no kernel thru_shared in ");
    CONTAINS(outcome->output, "where:  lookup");
    if (mode & CUDA)
        CONTAINS(outcome->output,
                 "5 kernels, and the nearest names are:\n          through_shared\n");
}

FAILURE(launch_beyond_a_limit_names_the_limit, ANY_GPU) {
    REPORTS(mistake("", program, "too_many_threads"), "invalid-launch", "kernel empty",
            "2048 threads, and the device allows 1024", " 1 finding in");
    REPORTS(mistake("", program, "empty_grid"), "invalid-launch", "the grid's x is 0");
    if (mode != REAL_HIP) /* which does not refuse it in every version */
        REPORTS(mistake("", program, "too_much_shared"), "invalid-launch", "100000 bytes",
                mode & HIP ? "the device allows 65536" : "set to allow 49152");
}

FAILURE(invalidated_capture_names_both_threads_calls, CUDA | FAKE_HIP) {
    REPORTS(mistake("", program, "capture"), "capture-invalidated", "Free", "900",
            "where:  trim_cache", "another thread began", "called by capture", " 1 finding in");
}

TEST_EACH(thread_without_a_context_is_one_finding, CUDA, 2) {
    REPORTS(mistake("", _i ? "$W/failures_fetched" : "$W/failures_linked", "no_context"),
            "no-context", "cuMemAlloc", "where:  prefetch", "no-context: 20 times");
}

/* cudart gives each thread a context, after a call of its own has failed for lack of one. */
TEST_WITH(cudart_s_own_first_try_is_no_finding, GPU, 3, "NVCC") {
    static const char *const copies[] = {"cp $W/failures_shared app", "cp $W/failures_static app",
                                         "strip $W/failures_static -o app"};
    QUIETLY(WATCHING "%s", copies[_i]);
    const struct outcome *outcome = traced("", "./app no_context wrong $K");
    REPORTS_NOTHING(outcome);
    NEVER_SAYS(outcome, "note: ");
    CHECK(!strstr(outcome->output, "stripped") == (_i < 2), "%.1500s", outcome->output);
}

FAILURE(variable_that_is_set_too_late_names_both_calls, ANY_GPU) {
    const struct outcome *outcome = noted(program, "late_variable", "note: late-variable: ");
    CONTAINS(outcome->output, "CUDA_VISIBLE_DEVICES is now \"-1\", but it was not set");
    CONTAINS(outcome->output, "where:  hide_devices");
    CONTAINS(outcome->output, "called by set_up");
}

FAILURE(jit_that_is_turned_off_is_named, CUDA) {
    REPORTS(traced("", "CUDA_DISABLE_PTX_JIT=1 CUDA_CACHE_DISABLE=1 %s lookup right $K", program),
            "jit-disabled", "CUDA_DISABLE_PTX_JIT turns the JIT off", " 1 finding in");
}

FAILURE(hidden_devices_are_named_once, CUDA) {
    NEVER_SAYS(traced("", "%s start right", program), "note: ");
    const struct outcome *outcome = traced("", "CUDA_VISIBLE_DEVICES=none %s start right", program);
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "CUDA_VISIBLE_DEVICES is \"none\"");
    CONTAINS(outcome->output, "start-failed: 1 time");
    REPORTS(traced("", "CUDA_VISIBLE_DEVICES=none %s start_or_give_up right", program),
            "exit-after-failure", "(100)");
}

TEST(driver_that_does_not_start_is_named_with_how_it_was_found, FAKE) {
    static const char *const rows[][3] = {
        {"FAKE_INIT_CODE=803", "does not go with",
         "fake/libcuda.so.1, for CUDA 13.0, found through LD_LIBRARY_PATH"},
        {"FAKE_INIT_CODE=804 LD_LIBRARY_PATH=$PWD/compat", "does not go with",
         "of a compatibility package, found through LD_LIBRARY_PATH"},
        {"FAKE_INIT_CODE=34", "the toolkit's stub", "off the search path"},
        {"FAKE_INIT_CODE=802", "NVSwitch", "nvidia-fabricmanager"}};
    QUIETLY("mkdir compat && cp $BUILD/tests/fake/libcuda.so.1 compat");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        REPORTS(traced("", "%s $W/failures_linked start_or_give_up right", rows[i][0]),
                "exit-after-failure", rows[i][1], rows[i][2]);
}

TEST_EACH(search_path_of_a_file_is_told_from_the_variable, FAKE, 2) {
    QUIETLY("mkdir own && cp $BUILD/tests/fake/libcuda.so.1 own && echo 'int cuInit(unsigned); int "
            "main() { return cuInit(0); }' >m.c && "
            "$CC m.c own/libcuda.so.1 -Wl,-rpath,'$ORIGIN/own',--%s-new-dtags -o app",
            _i ? "enable" : "disable");
    REPORTS(traced("", "FAKE_INIT_CODE=803 %s ./app", _i ? "LD_LIBRARY_PATH=" : ""),
            "exit-after-failure", "own/libcuda.so.1",
            _i ? "found through the RUNPATH of app" : "found through the RPATH of app");
}

TEST_WITH(old_or_missing_driver_is_named_beside_cudart, UNSANITIZED(PLAIN), 2, "NVCC") {
    const char *program = _i ? "$W/failures_shared" : "$W/failures_static";
    QUIETLY("echo 'int cuInit() { return 0; } int cuDriverGetVersion(int *v) { *v = 11040; return "
            "0; }' >d.c && "
            "$CC -shared -fPIC d.c -o libcuda.so.1");
    REPORTS(traced("", "LD_LIBRARY_PATH=$PWD %s start_or_give_up right", program),
            "exit-after-failure", "(35)",
            "libcuda.so.1, for CUDA 11.4, found through LD_LIBRARY_PATH",
            _i ? "cudart is /" : "cudart is linked into /", "where:  start_or_give_up");
}

TEST(out_of_memory_at_the_start_under_address_sanitizer_has_its_cure, UNSANITIZED(FAKE)) {
    QUIETLY("echo 'int cuInit(unsigned); int main() { return cuInit(0); }' >m.c && "
            "$CC m.c $BUILD/tests/fake/libcuda.so.1 -o plain && $CC -fsanitize=address m.c "
            "$BUILD/tests/fake/libcuda.so.1 -o checked");
    REPORTS(traced("", "FAKE_INIT_CODE=2 ./checked"), "exit-after-failure", "protect_shadow_gap=0");
    NEVER_SAYS(traced("", "FAKE_INIT_CODE=2 ./plain"), "protect_shadow_gap");
}

TEST(entry_point_without_its_v2_is_named, CUDA) {
    QUIETLY("$CC $ROOT/tests/data/trace/binding.c $LIBS -o binding");
    REPORTS_NOTHING(traced("", "./binding cuMemAlloc_v2"));
    REPORTS(traced("", "./binding cuMemAlloc"), "old-entry-point", "look up cuMemAlloc_v2");
}

TEST_WITH(call_that_is_in_no_table_is_seen_in_a_forked_child, GPU, 2, "NVCC") {
    REPORTS(mistake("", _i ? "$W/failures_shared" : "$W/failures_static", "other_call_in_child"),
            "use-after-fork", "cudaSetDevice was called", "where:  pick_device",
            "called by set_up");
}

FAILURE(worker_that_outlives_exit_is_told_to_be_joined, CUDA) {
    const struct outcome *outcome = mistake("", program, "exit_with_worker");
    REPORTS(outcome, "use-after-shutdown", "where:  work_until_exit", "join the worker threads");
    NEVER_SAYS(outcome, "early-init");
}

FAILURE(guard_keeps_a_second_free_from_the_next_buffer, ANY_GPU) {
    REPORTS(mistake("--guard", program, "free_allocate_free"), "double-release",
            "the guard has kept", "the new buffer is intact");
}

FAILURE(guard_outlasts_a_thousand_stale_buffers, CUDA | FAKE_HIP) {
    REPORTS(mistake("--guard", program, "many_stale_frees"), "stale-handle",
            "stale-handle: 1000 times", "the new buffer is intact");
}

TEST_WITH(failure_under_python_has_the_script_s_line, UNSANITIZED(FAKE), 1, "PYTHON") {
    write_file(
        "job.py",
        span_of_string(
            "import ctypes\ndriver = ctypes.CDLL('libcuda.so.1')\ndriver.cuInit(0)\n"
            "def load():\n    driver.cuMemAlloc_v2(ctypes.byref(ctypes.c_uint64()), 8)\nload()\n"));
    REPORTS(traced("", "$($PYTHON -c 'import sys; print(sys.executable)') job.py"), "no-context",
            "where:  load (", "job.py:5)\n", "job.py:6)\n");
}

#define LINK_CUDART "$NVCC -cudart %s -Xlinker -rpath=$CUDA_LIBDIR "

TEST_WITH(kernel_that_only_the_host_pass_saw_is_named, COMPILERS | GPU, 2, "NVCC") {
    QUIETLY("printf 'template <class T> __global__ void fill(T) {}\\nint main(int n, char **) { "
            "fill<<<1, 1>>>(1);\\n"
            "#ifndef __CUDA_ARCH__\\nif (n > 1) fill<<<1, 1>>>(1.0);\\n#endif\\n}' >k.cu "
            "&& " LINK_CUDART "k.cu",
            _i ? "shared" : "static");
    REPORTS_NOTHING(traced("", "./a.out"));
    REPORTS(traced("", "./a.out wrong"), "kernel-not-found", "fill<double>", "only the host pass");
}

TEST_WITH(code_that_was_device_linked_twice_names_both_files, COMPILERS | GPU, 2, "NVCC") {
    const char *cudart = _i ? "shared" : "static";
    QUIETLY("echo '__global__ void k() {} extern \"C\" void solve() { k<<<1, 1>>>(); }' >s.cu && "
            "echo 'void solve(void); int main() { solve(); }' >m.c && $NVCC -rdc=true -Xcompiler "
            "-fPIC -c s.cu && " LINK_CUDART
            "-shared -Xcompiler -fPIC s.o -o libs.so && " LINK_CUDART
            "m.c s.o -Xlinker --no-as-needed,-rpath=$PWD -L. -ls -o twice && "
            "$CC m.c -Wl,-rpath=$PWD -L. -ls -o once",
            cudart, cudart);
    REPORTS_NOTHING(traced("", "./once"));
    REPORTS(traced("", "./twice"), "launch-unregistered",
            "device-linked twice, into both twice and libs.so");
}
