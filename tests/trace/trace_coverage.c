/* Tests which processes `fatrt trace` watches, and what its logs record of their command lines. */
#include "tests/support/traced.h"

static void expect_clean(const struct outcome *outcome) {
    CHECK(outcome->status == 0 && strstr(outcome->output, "no findings"), "%d: %.1500s",
          outcome->status, outcome->output);
    ENDS(shell("$FATRT report --json log | grep -c '\"clean\": true' && $FATRT report log >said"),
         0, "1\n");
}

static void expect_unwatched(const struct outcome *outcome, const char *text) {
    ENDS(outcome, 77, text);
    ENDS(shell("$FATRT report log"), 1, text);
    ENDS(shell("$FATRT report --json log"), 1, "\"clean\": false");
}

TEST(program_that_was_watched_and_used_no_gpu_is_clean, UNSANITIZED(PLAIN)) {
    expect_clean(traced("", "true"));
    expect_clean(traced("", "sh -c 'ls >listed; env -i ./absent 2>said; sleep 0.2 & exit 0'"));
    expect_clean(traced("", "sh -c 'env -i /sbin/ldconfig -p >listed'"));
    ENDS(shell("bash -c '$FATRT trace --error-exitcode 9 -- true 2> >(cat >said)'"), 0, "");
}

TEST(empty_or_damaged_log_does_not_pass, PLAIN) {
    ENDS(shell(": >log && $FATRT report log"), 1, "no process has written to the log");
    ENDS(shell("head -n 1 $ROOT/tests/data/stored/0.1/trace.log >log && printf @fatrt >>log && "
               "$FATRT report log"),
         1, "the damaged lines");
}

TEST(child_that_drops_the_preload_is_named_beside_a_watched_one, UNSANITIZED(FAKE)) {
    static const char *const droppers[] = {"env -u LD_PRELOAD",
                                           "LD_PRELOAD=", "env -u FATRT_TRACE_COLLECTOR"};
    for (size_t i = 0; i < COUNT_OF(droppers); i++)
        expect_unwatched(traced("",
                                "env W=$W K=$K sh -c '$W/process_linked crash right $K && %s "
                                "$W/mistakes_linked double_free right'",
                                droppers[i]),
                         "/mistakes_linked: it was started without");
}

TEST(every_way_to_start_a_program_is_seen, UNSANITIZED(PLAIN)) {
    static const char *const ways[] = {"execve", "execv",  "execvp",      "execvpe",     "execl",
                                       "execle", "execlp", "fexecve",     "execveat",    "system",
                                       "popen",  "vfork",  "posix_spawn", "posix_spawnp"};
    QUIETLY("$CC -D_GNU_SOURCE $ROOT/tests/data/trace/launcher.c -o launcher");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        const struct outcome *kept = traced("", "./launcher %s keep", ways[i]);
        CONTAINS(kept->output, "one two\n");
        expect_clean(kept);
        expect_unwatched(traced("", "./launcher %s drop", ways[i]), "without the preload");
    }
}

TEST(static_program_is_named_as_the_command_or_as_a_child, UNSANITIZED(PLAIN)) {
    QUIETLY("echo 'int system(const char *); int main(int n, char **v) { return n > 9 && "
            "system(*v); }' >s.c && $CC -static s.c -o alone && echo \"#!$PWD/alone\" >script && "
            "chmod +x script");
    expect_unwatched(traced("", "./alone"), "the process ./alone: the preload did not start");
    expect_unwatched(traced("", "./alone 1 2 3 4 5 6 7 8 9 2>&1"), "the process ./alone: ");
    expect_unwatched(traced("", "sh -c './alone; true'"), "./alone: it is linked statically");
    expect_unwatched(traced("", "env ./script"), "./script: it is linked statically");
}

TEST(process_that_outlives_the_command_is_named, UNSANITIZED(PLAIN)) {
    expect_unwatched(traced("", "sh -c 'sleep 60 >said 2>&1 & echo $! >pid'"),
                     "the rest of the process sleep (pid ");
    QUIETLY("kill $(cat pid)");
}

TEST(driver_that_was_reached_around_the_preload_does_not_pass, FAKE) {
    expect_unwatched(traced("", "$W/process_linked go_around right"), "RTLD_DEEPBIND");
}

TEST_WITH(stripped_static_cudart_is_not_called_clean, UNSANITIZED(PLAIN), 1, "NVCC") {
    QUIETLY("echo 'int main() { return 0; }' >m.cu && $NVCC m.cu && strip a.out");
    CONTAINS(traced("", "./a.out")->output, "the static cudart in a.out, which is stripped");
}

TEST(preload_alone_names_the_child_that_drops_it, UNSANITIZED(PLAIN)) {
    CONTAINS(
        shell("FATRT_TRACE_LOG=log LD_PRELOAD=$BUILD/lib/libfatrt-trace.so env -i true")->output,
        "not seen: the process /");
    ENDS(shell("$FATRT report log"), 1, "true: it was started without the preload");
}

TEST(guard_setting_that_cannot_be_read_is_refused, PLAIN) {
    ENDS(shell("FATRT_TRACE_GUARD=enabled $FATRT trace -- true"), 2, "FATRT_TRACE_GUARD takes 1");
}

TEST(odd_install_path_and_tmpdir_work_or_are_refused, UNSANITIZED(FAKE)) {
    setenv("ODD", "it's `touch no` \033[2J%p", 1);
    QUIETLY(
        "for d in \"$ODD\" '$LIB'; do mkdir -p \"$d/bin\" \"$d/lib\" && cp $FATRT \"$d/bin\" && "
        "cp $BUILD/lib/libfatrt-trace.so \"$d/lib\" || exit; done");
    ENDS(shell(WATCHING "TMPDIR=$PWD/$ODD \"$ODD/bin/fatrt\" trace --error-exitcode 9 -- env "
                        "$W/process_linked crash right 2>&1 && ! ls no 2>/dev/null"),
         0, "fatrt trace: no findings in 3 calls and 0 launches\n");
    ENDS(shell("\"$ODD/bin/fatrt\" trace --error-exitcode 9 -- env -u LD_LIBRARY_PATH true"), 9,
         "without the preload");
    ENDS(shell("'$LIB/bin/fatrt' trace -- true"), 2, "the loader cannot preload");
}

TEST(arguments_stay_out_of_the_log_which_is_private, FAKE) {
    static const char *const rows[][2] = {{"./app crash right --api-key=secret", "./app"},
                                          {"./python3.12 crash right secret", "./python3.12 crash"},
                                          {"./sh crash right secret", "./sh crash"}};
    QUIETLY("for name in app python3.12 sh; do cp $BUILD/tests/trace/process_linked $name; done; "
            "touch crash");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        REPORTS_NOTHING(traced("", "%s", rows[i][0]));
        QUIETLY("$FATRT report --json --timeline t.json log >r.json; ! grep secret log ?.json && "
                "grep -q '\"command\": \"%s\"' r.json",
                rows[i][1]);
    }
    ENDS(shell("stat -c %%a log"), 0, "600\n");
}

TEST_WITH(interpreter_s_script_is_found_among_its_options, UNSANITIZED(FAKE), 1, "PYTHON") {
    static const char *const rows[][2] = {{"-u -X dev 'my job.py' --key secret", " my job.py"},
                                          {"-um job secret", " -m job"},
                                          {"-mjob secret", " -m job"},
                                          {"-c 'import job # secret' job.py", ""},
                                          {"- secret <job.py", ""}};
    write_file("job.py", span_of_string("import ctypes, os\nos.chdir('/')\n"
                                        "ctypes.CDLL('libcuda.so.1').cuInit(0)\n"));
    QUIETLY(
        "cp job.py 'my job.py' && ln -s $($PYTHON -c 'import sys; print(sys.executable)') python");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        REPORTS_NOTHING(traced("", "./python %s", rows[i][0]));
        QUIETLY(
            "! grep secret log && $FATRT report --json log | grep -q '\"command\": \"./python%s\"'",
            rows[i][1]);
    }
}

TEST(arguments_in_a_log_of_release_0_1_stay_out_of_the_report, PLAIN) {
    ENDS(
        shell(
            "for c in './app --key secret' 'python3 train.py secret' 'python -c secret'; do "
            "printf '@fatrt-trace/1\\t%%s\\t1\\t1\\tprocess\\t1\\t1\\th\\t\\t%%s\\n' ${#c} \"$c\"; "
            "done >log; $FATRT report --json log | grep -o '\"command[^,]*' | cut -d'\"' -f4"),
        0, "./app\npython3 train.py\npython\n");
}
