/* Tests the trace preload in a process: crashes, what it cannot see, and what it must leave
 * alone. */
#include "tests/support/traced.h"

#define PRELOAD "LD_PRELOAD=$BUILD/lib/libfatrt-trace.so "

static const struct outcome *process(const char *variables, const char *scenario) {
    return traced("", "env %s $W/process_linked %s $K", variables, scenario);
}

TEST(crash_has_its_phase_backtrace_and_last_calls, CUDA) {
    REPORTS_NOTHING(process("", "crash right"));
    REPORTS(process("", "crash wrong"), "crashed", "SIGSEGV at address 0x", "while running",
            "where:  trip (process_linked) at ", "\n          crash (", "cuMemAlloc_v2");
    REPORTS(process("CRASH_EARLY=1", "crash right"), "crashed", "during start-up", "crash_early");
    REPORTS(process("", "crash_at_exit wrong"), "crashed",
            "in the exit handler last_words (process_linked)");
    ENDS(shell(WATCHING "$FATRT trace -- $W/process_linked crash wrong"), 139, "crashed: 1 time");
}

TEST(broken_stack_is_still_a_crash, UNSANITIZED(CUDA)) {
    REPORTS(process("", "overflow wrong"), "crashed", "descend");
    REPORTS(process("", "call_unmapped wrong"), "crashed", "in the exit handler 0x",
            "cuMemAlloc_v2");
}

TEST_EACH(program_s_own_handler_still_runs, CUDA, 2) {
    static const struct {
        const char *how;
        int status;
    } endings[] = {{"exit", 42}, {"raise", 139}, {"return", 139}};
    const char *when = _i ? "wrong" : "right";
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        const struct outcome *outcome =
            shell(WATCHING "HANDLER=%s $FATRT trace -- $W/process_linked own_handler %s",
                  endings[i].how, when);
        ENDS(outcome, endings[i].status, "handled\nfatrt trace (pid ");
        CONTAINS(outcome->output, "where:  trip");
    }
    REPORTS_NOTHING(traced("", "env HANDLER=recover $W/process_linked own_handler %s", when));
}

TEST(abort_is_a_crash_though_its_handler_returns, UNSANITIZED(FAKE)) {
    REPORTS_NOTHING(process("HANDLER=return", "handled_abort right"));
    REPORTS(process("HANDLER=return", "handled_abort wrong"), "crashed", "SIGABRT", "handled\n");
}

TEST(request_to_end_is_only_a_note, FAKE) {
    ENDS(process("", "terminate wrong"), 143, "note: terminated: SIGTERM while running");
}

TEST(errno_and_dlerror_are_kept_and_no_absent_library_appears, CUDA) {
    ENDS(shell(WATCHING "$W/process_linked keep_errno_and_dlerror right"), 0, "");
    ENDS(shell(WATCHING
               "$FATRT trace -o log -- $W/process_linked keep_errno_and_dlerror right 2>/dev/null"),
         0, "");
}

TEST(per_thread_variant_stays_itself_and_a_later_form_is_left_alone, FAKE) {
    CONTAINS(process("", "variants wrong")->output, "0 600 500\n");
    ENDS(shell("grep -c 'cuStreamQuery_ptsz\\|cuMemFree in its form of CUDA 99.0' log"), 0, "2\n");
}

TEST(blind_run_is_never_called_clean, FAKE) {
    CONTAINS(process("", "crash right")->output, "fatrt trace: no findings in 3 calls");
    ENDS(shell("$FATRT report --json log | grep -c '\"clean\": true'"), 0, "1\n");
    const char *const commands[] = {"$W/process_linked go_around right",
                                    "env -u LD_PRELOAD $W/mistakes_linked double_free wrong"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *output = traced("", "%s", commands[i])->output;
        CONTAINS(output, "\n  not seen: ");
        CHECK(!strstr(output, "no findings"), "%s", output);
        ENDS(shell("$FATRT report --json log | grep -c '\"clean\": false'"), 0, "1\n");
    }
}

TEST_WITH(stripped_cudart_is_seen_through_the_pointers_that_it_asks_for, FAKE, 1, "NVCC") {
    QUIETLY("strip $BUILD/tests/trace/mistakes_static -o app");
    NEVER_SAYS(traced("", "$W/mistakes_fetched double_free right"), "not seen");
    CONTAINS(traced("", "./app double_free right")->output,
             "not seen: the registration and the refused calls of the static cudart in app, which "
             "is stripped");
    QUIETLY("grep -q 'call.cuInit' log");
}

TEST_EACH(user_s_own_preload_is_called_once_in_either_order, FAKE, 4) {
    const struct outcome *outcome =
        shell(WATCHING "%s LD_PRELOAD=%s $W/mistakes_linked double_free wrong",
              _i & 1 ? "BY_HANDLE=1" : "",
              _i & 2 ? "$W/neighbour_fetched.so:$BUILD/lib/libfatrt-trace.so"
                     : "$BUILD/lib/libfatrt-trace.so:$W/neighbour_fetched.so");
    CONTAINS(outcome->output, "the neighbour was called");
    CONTAINS(outcome->output,
             "): 1 finding in 1006 calls and 0 launches\n  double-release: 1000 times");
}

TEST(each_library_keeps_its_own_major_version_of_cudart, PLAIN) {
    QUIETLY(
        "for n in 12 13; do echo \"int cudaMalloc(void *p) { return $n; }\" >rt.c && "
        "echo \"int cudaMalloc(void *); int use$n(void) { return cudaMalloc(0) + 100; }\" >use.c "
        "&& "
        "echo \"libcudart.so.$n { global: cudaMalloc; };\" >map && "
        "$CC -shared -fPIC rt.c -Wl,-soname,libcudart.so.$n,--version-script=map -o "
        "libcudart.so.$n && "
        "$CC -shared -fPIC use.c libcudart.so.$n -Wl,-rpath,$PWD -o use$n.so || exit; done && "
        "echo 'int use12(void), use13(void); int main(void) { return use12() != 112 || use13() != "
        "113; }' >main.c && "
        "$CC main.c ./use12.so ./use13.so -o main && ./main");
    REPORTS_NOTHING(traced("", "./main"));
}

TEST(programs_without_a_gpu_run_unchanged, UNSANITIZED(PLAIN)) {
    write_file(
        "Makefile",
        span_of_string("all:\n\t@echo 'int main(void) { return 5; }' | gcc -x c - -o five\n"));
    ENDS(shell("export FATRT_TRACE_LOG=log " PRELOAD
               "; MAKEFLAGS= make -s && bash -c './five; echo $? $(echo sub)' && "
               "python3 -c 'import ctypes, subprocess; print(subprocess.call(\"./five\"), "
               "ctypes.CDLL(None).abs(-3))' && ls"),
         0, "5 sub\n5 3\nMakefile\nfive\n");
}

/* The library's own function comes first, and must not be found again. */
TEST(rtld_next_still_counts_from_its_caller, UNSANITIZED(PLAIN)) {
    QUIETLY("echo 'void *dlsym(void *, const char *); int which(void) { int (*next)(void) = "
            "dlsym((void *)-1, \"which\"); return next == which ? 1 : 10 + next(); }' >first.c && "
            "echo 'int which(void) { return 2; }' >second.c && echo 'int which(void); int "
            "main(void) { return which(); }' >main.c && "
            "$CC -shared -fPIC first.c -o first.so && $CC -shared -fPIC second.c -o second.so && "
            "$CC main.c -Wl,--no-as-needed ./first.so ./second.so -o main");
    ENDS(shell(PRELOAD "./main"), 12, "");
}

TEST(preload_alone_takes_its_settings_from_variables, FAKE) {
    const struct outcome *outcome =
        shell(WATCHING "FATRT_TRACE_GUARD=' On' FATRT_TRACE_LOG=run.%%q{RANK} RANK=3 " PRELOAD
                       "$W/mistakes_linked stale_stream wrong && test -s run.3");
    ck_assert_int_eq(outcome->status, 0);
    CONTAINS(outcome->output, "fatrt trace (rank 3, pid ");
    CONTAINS(outcome->output, "): 1 finding in 7 calls");
    CONTAINS(shell(WATCHING "echo mine >notes; FATRT_TRACE_LOG=notes " PRELOAD
                            "$W/process_linked crash right; cat notes")
                 ->output,
             "that file holds something else");
    ENDS(shell("cat notes"), 0, "mine\n");
}

TEST(preload_needs_libc_alone_and_leaves_cupti_s_slot, UNSANITIZED(PLAIN)) {
    QUIETLY("! readelf -d $BUILD/lib/libfatrt-trace.so | grep NEEDED | grep -v "
            "'libc.so\\|libdl\\|libpthread\\|ld-linux' && "
            "! grep -qi 'cuptiSubscribe\\|CUDA_INJECTION' $BUILD/lib/libfatrt-trace.so");
}

/* Descriptor 4 is a pipe whose reader has gone. */
#define NO_READER "mkfifo pipe; exec 3<>pipe 4>pipe 3<&-; "
#define MISTAKE "$W/mistakes_linked double_free wrong"

TEST(output_that_cannot_be_written_raises_no_signal, FAKE) {
    QUIETLY(WATCHING NO_READER "$FATRT trace -o log -- " MISTAKE " 2>&4");
    ENDS(shell("rm pipe; $FATRT report log"), 1, "double-release: 1000 times");
    QUIETLY(WATCHING NO_READER PRELOAD "env -i true 2>&4");
    QUIETLY(WATCHING "ulimit -f 0; " PRELOAD MISTAKE " 2>messages");
    ENDS(shell(WATCHING "(ulimit -f 0; FATRT_TRACE_LOG=log " PRELOAD MISTAKE "; echo status $?) "
                        "2>&1 | grep -o 'File too large\\|status.*'"),
         0, "File too large\nstatus 0\n");
}

TEST(finding_that_cannot_be_collected_still_fails_the_run, FAKE) {
    ENDS(traced("", "sh -c \"ulimit -f 0; exec " MISTAKE "\""), 77, "(see ulimit -f and -n)");
}

TEST(program_s_own_write_still_raises_its_signal, FAKE) {
    ENDS(shell(WATCHING NO_READER "$FATRT trace -- $W/process_linked variants wrong >&4 2>&4"), 141,
         "");
}
