/* Tests what `fatrt trace` says of calls that do not return, and of late loads. */
#include "tests/support/traced.h"

#define HANG(name, modes) EACH_LINKAGE(name, "hangs", modes)

/* Starting a real driver takes a while by itself. */
static const struct outcome *blocked(const char *program, const char *scenario) {
    setenv("FAKE_LOADS_WAIT", "gpu", 0);
    setenv("BUSY_MS", mode == GPU ? "3000" : "800", 1);
    return mistake(mode == GPU ? "--hang 1" : "--hang 0.2", program, scenario);
}

HANG(load_behind_a_running_kernel_is_named_at_once, CUDA) {
    const struct outcome *outcome = blocked(program, "load");
    REPORTS(outcome, "hang", "load waits for a running kernel", "where:  first_request",
            "kernel empty on stream", "was loaded by", "kernel slow on stream",
            "called by start_server", "fatrt warm", " 1 finding in");
    CHECK(strstr(outcome->output, "remedy: load") < strstr(outcome->output, "stalled"), "%.1500s",
          outcome->output);
}

TEST(load_that_blocks_in_its_call_is_named, FAKE) {
    setenv("FAKE_LOADS_WAIT", "call", 1);
    REPORTS(blocked("$W/hangs_linked", "load"), "hang", "it is loading", "where:  first_request",
            "kernel slow on stream", "fatrt warm");
}

HANG(load_is_not_blamed_once_the_earlier_kernel_has_ended, CUDA) {
    const struct outcome *outcome = blocked(program, "slow_after_load");
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "note: slow-kernel: ");
    NEVER_SAYS(outcome, "was loaded by");
}

HANG(load_is_not_blamed_where_the_program_orders_the_streams, CUDA) {
    const struct outcome *outcome = blocked(program, "load_on_the_default_stream");
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "note: slow-kernel: ");
}

HANG(unload_behind_a_running_kernel_is_named, CUDA) {
    REPORTS(blocked(program, "unload"), "hang", "an unload waits", "where:  unload", "kernel slow");
}

HANG(free_behind_a_running_kernel_is_named, CUDA | FAKE_HIP) {
    REPORTS(blocked(program, "free_memory"), "hang", "a free waits", "where:  release_buffer",
            "kernel slow");
}

HANG(exit_that_waits_for_the_device_is_named, CUDA) {
    REPORTS(blocked(program, "at_exit"), "hang", "exit is waiting", "where:  release_buffer",
            "called by start_server");
}

HANG(kernel_that_is_merely_slow_is_a_note, CUDA | FAKE_HIP) {
    const struct outcome *outcome = blocked(program, "wait_for_it");
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "note: slow-kernel: ");
    CONTAINS(outcome->output, "kernel slow on stream");
    ENDS(shell("$FATRT report log | grep -c slow-kernel"), 0, "1\n");
}

TEST_EACH(process_that_is_ended_in_a_call_is_explained_without_a_flag, CUDA, 2) {
    setenv("FAKE_LOADS_WAIT", "gpu", 0);
    setenv("SIGNAL", _i ? "9" : "15", 1);
    SHOWS(77, "hang: ", traced("", "$W/hangs_fetched killed wrong $K"));
    const struct outcome *report = shell("$FATRT report log");
    SHOWS(1, "when the process ended: a kernel's load waits", report);
    CONTAINS(report->output, "where:  first_request (hangs_fetched) at ");
    CONTAINS(report->output, "kernel slow on stream");
}

TEST(call_that_has_returned_is_not_blamed_for_a_later_kill, FAKE) {
    setenv("FAKE_LOADS_WAIT", "call", 1);
    setenv("SIGNAL", "9", 1);
    const struct outcome *outcome = traced("", "$W/hangs_fetched killed right $K");
    ck_assert_int_eq(outcome->status, 128 + 9);
    NEVER_SAYS(outcome, "hang: ");
    CONTAINS(outcome->output, "or waited for a running kernel");
}

TEST(ranks_that_wait_for_one_rank_are_reported_as_that, UNSANITIZED(FAKE)) {
    QUIETLY(WATCHING "sed 's/entry slow/entry ncclDevKernel_slow/' $K >nccl.ptx");
    setenv("SIGNAL", "9", 1);
    setenv("SLOW_KERNEL", "ncclDevKernel_slow", 1);
    const struct outcome *outcome = traced(
        "", "W=$W sh -c 'for r in 0 2; do RANK=$r $W/hangs_fetched killed wrong nccl.ptx & done; "
            "RANK=1 $W/hangs_fetched unload right nccl.ptx; wait'");
    CONTAINS(outcome->output, "note: collective-wait: ");
    CHECK(strstr(outcome->output, "operation: rank 0, 2\n") ||
              strstr(outcome->output, "operation: rank 2, 0\n"),
          "%.1500s", outcome->output);
    CONTAINS(outcome->output,
             "  they wait for:\n    rank 1 was in no GPU call, and ended with exit 0\n");
}

TEST_EACH(library_that_waits_under_the_loader_s_lock_is_named, UNSANITIZED(FAKE), 2) {
    const char *function =
        _i ? "where:  wait_for_worker (backend.so)" : "start_backend (backend.so)";
    QUIETLY("B=\"$CC -O0 -D_GNU_SOURCE $ROOT/tests/data/trace/backend.c $LIBS\"; $B -shared -fPIC "
            "-o backend.so && "
            "$B -DHOST -rdynamic $BUILD/tests/fake/libcuda.so.1 -o host");
    setenv("WAITS_IN", _i ? "destructor" : "constructor", 1);
    const struct outcome *twin = traced("--hang 0.2", "./host");
    REPORTS_NOTHING(twin);
    CONTAINS(twin->output, "note: slow-call: a constructor or destructor of backend.so");
    REPORTS(traced("--hang 0.2", "NEEDS_LOADER=1 ./host"), "hang", "of backend.so",
            "the loader's lock", function, "query_devices (host)");
}

TEST(exit_handler_that_only_sleeps_is_a_note, UNSANITIZED(FAKE)) {
    QUIETLY("echo 'int cuInit(unsigned), usleep(unsigned), atexit(void (*)(void)); static void "
            "flush_logs(void) { usleep(700000); } "
            "int main() { return cuInit(0) || atexit(flush_logs); }' >m.c && $CC -O0 m.c "
            "$BUILD/tests/fake/libcuda.so.1 -o app");
    const struct outcome *outcome = traced("--hang .2", "./app");
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "note: slow-call: exit has not returned");
    CONTAINS(outcome->output, "flush_logs");
}

#ifdef __x86_64__
/* As in a libc that is built with frame pointers. */
TEST(thread_that_sleeps_in_a_function_with_a_frame_pointer_has_a_backtrace, UNSANITIZED(FAKE)) {
    write_file(
        "m.c",
        span_of_string("int cuInit(unsigned), atexit(void (*)(void));\n"
                       "static void sleep_here(void) { long time[40] = {0, 700000000}, call = 35;\n"
                       "__asm__ volatile(\"sub $512, %%rsp; syscall; add $512, %%rsp\" : "
                       "\"+a\"(call) : \"D\"(time), \"S\"(0L) : \"rcx\", \"r11\", \"memory\"); }\n"
                       "static void flush_logs(void) { sleep_here(); }\nint main(void) { return "
                       "cuInit(0) || atexit(flush_logs); }\n"));
    QUIETLY("$CC -O0 m.c $BUILD/tests/fake/libcuda.so.1 -o app");
    CONTAINS(traced("--hang .2", "./app")->output, "flush_logs");
}
#endif

TEST(watchdog_does_not_keep_a_process_alive, UNSANITIZED(FAKE)) {
    REPORTS_NOTHING(traced("--hang 1", "timeout 10 $W/hangs_linked leave_main right $K"));
}

TEST(time_that_is_no_number_is_refused, PLAIN) {
    static const char *const bad[] = {"soon", "0", "-1", "''", "1e3", "0.01", "9999999"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ENDS(shell("$FATRT trace --hang %s -- true", bad[i]), 2,
             "--hang takes a number of seconds");
    SHOWS(0, "no findings", shell("$FATRT trace --hang 30s -- true"));
}

HANG(late_load_is_in_the_summary_and_the_timeline, CUDA) {
    setenv("FAKE_LOADS_WAIT", "gpu", 0);
    NEVER_SAYS(traced("", "%s late_load right $K", program), "late load");
    const struct outcome *outcome = traced("", "%s late_load wrong $K", program);
    REPORTS_NOTHING(outcome);
    CONTAINS(outcome->output, "; 1 late load took ");
    CONTAINS(outcome->output, "(the longest: kernel empty of hangs_");
    CONTAINS(shell("$FATRT report --timeline t.json log")->output,
             "  late load: kernel empty of hangs_");
    QUIETLY("grep -q '\"late load\"' t.json && $FATRT report --json log | grep -q '\"from_ptx\": "
            "true'");
}
