/* Tests the files, lines and names in findings, and the backtraces of calls to bad addresses. */
#include "tests/support/traced.h"

#define DATA "$ROOT/tests/data/trace/"
#define HEADERS " -D_GNU_SOURCE -I$ROOT -I$ROOT/include "
#define DRIVER " $BUILD/tests/fake/libcuda.so.1 $LIBS "
#define PLUGIN "$CC -g -O0 -shared -fPIC" HEADERS DATA "places_plugin.c "
#define ALONE "LD_PRELOAD=$BUILD/lib/libfatrt-trace.so FATRT_TRACE_LOG=log "
#define ON_FAKE UNSANITIZED(FAKE)

static void build(const char *flags) {
    QUIETLY("$CC -g -O2 %s" HEADERS DATA "places.c -o app" DRIVER, flags);
}

/* `before`, and then the place of the line that has this comment. The last four results are valid.
 */
static const char *at(const char *before, const char *file, const char *comment) {
    static struct text results[4];
    static size_t count;
    struct text *result = &results[count++ % COUNT_OF(results)];
    text_clear(result);
    text_add(result, "tests/data/trace/%s", file);
    const char *text = (const char *)read_file(source(result->chars)).data;
    text_clear(result);
    text_add(result, "/* %s */", comment);
    const char *mark = strstr(text, result->chars);
    size_t line = 1;
    ck_assert_ptr_nonnull(mark);
    for (; text < mark; text++)
        line += *text == '\n';
    text_clear(result);
    text_add(result, "%s at %s/tests/data/trace/%s:%zu", before, getenv("ROOT"), file, line);
    return result->chars;
}

static void expect_lines(const char *output) {
    CONTAINS(output, at("free_twice (app)", "places.c", "inlining call"));
    CONTAINS(output, at(", in inlined drop", "places.c", "inlined free"));
    CONTAINS(output, at("called by free_twice (app)", "places.c", "first free"));
    CONTAINS(output, at("main (app)", "places.c", "scenario"));
}

static void expect_no_lines(const struct outcome *outcome) {
    ENDS(outcome, 1, "where:  free_twice (app)\n");
    CONTAINS(outcome->output, "called by free_twice (app)\n");
}

TEST_EACH(finding_has_lines_as_it_is_printed, ON_FAKE, 5) {
    static const char *const flags[] = {"", "-gdwarf-4 -no-pie", "-gz", "-gsplit-dwarf",
                                        "-Wl,--build-id=none"};
    build(flags[_i]);
    const char *output = traced("", "./app free_twice")->output;
    expect_lines(output);
    ck_assert_ptr_null(strstr(strstr(output, "where:") + 1, "where:"));
}

TEST_WITH(clang_s_debug_data_gives_lines, ON_FAKE, 1, "CLANG") {
    QUIETLY("$CLANG -g -O2" HEADERS DATA "places.c -o app" DRIVER);
    expect_lines(traced("", "./app free_twice")->output);
}

TEST(report_adds_lines_to_a_log_of_the_preload_alone, ON_FAKE) {
    build("");
    CONTAINS(shell(WATCHING ALONE "./app free_twice")->output, "where:  free_twice (app)\n");
    expect_lines(shell("$FATRT report log")->output);
    expect_lines(shell("$FATRT report --json log")->output);
    expect_lines(shell("$FATRT report --timeline t log >/dev/null; cat t")->output);
}

TEST(long_temporary_directory_still_gives_lines, ON_FAKE) {
    build("");
    expect_lines(shell(WATCHING "export TMPDIR=$PWD/$(printf %%0200d 0); mkdir $TMPDIR; "
                                "$FATRT trace -- ./app free_twice")
                     ->output);
}

TEST(finding_is_printed_plain_when_the_command_cannot_be_asked, ON_FAKE) {
    build("");
    REPORTS(traced("", "sh -c 'rm ${FATRT_TRACE_COLLECTOR%%/*}/printer && exec ./app free_twice'"),
            "double-release", "where:  free_twice (app)\n");
}

/* The printer is the other child of `fatrt trace`. */
TEST(stopped_command_does_not_hold_a_finding_back, ON_FAKE) {
    build("");
    REPORTS(traced("",
                   "sh -c 'for status in $(grep -ls \"^PPid:.$PPID\\$\" /proc/[0-9]*/status); do "
                   "pid=${status#/proc/}; pid=${pid%%/*}; [ $pid = $$ ] || printer=$pid; done; "
                   "kill -STOP $printer && ./app free_twice; kill -CONT $printer'"),
            "double-release", "where:  free_twice (app)\n");
}

/* libdw itself opens the .dwo file, and waits for the FIFO's writer. */
TEST(debug_data_that_never_arrives_only_costs_its_lines, ON_FAKE) {
    build("-gsplit-dwarf");
    QUIETLY("name=$(ls *.dwo) && rm $name && mkfifo $name");
    REPORTS(traced("", "./app call_null"), "crashed", "run_callback (app)\n");
}

TEST_EACH(separate_debug_file_is_used_only_if_it_matches, ON_FAKE, 2) {
    const char *id = _i ? "-Wl,--build-id=none" : "-Wl,--build-id";
    QUIETLY("$CC -g -O0 %s" HEADERS DATA "places.c -o other" DRIVER, id);
    build(id);
    QUIETLY("mkdir .debug && objcopy --only-keep-debug app .debug/app.debug && "
            "objcopy --strip-all --add-gnu-debuglink=.debug/app.debug app");
    REPORTS(traced("", "./app free_twice"), "double-release",
            at("(app)", "places.c", "inlining call"), ", in free_twice, in inlined drop");
    const struct outcome *outcome = shell("cp other .debug/app.debug; $FATRT report log");
    ENDS(outcome, 1, "(app)\n");
    ck_assert_ptr_null(strstr(outcome->output, "places.c"));
}

TEST_EACH(file_that_is_rebuilt_or_gone_gives_no_line, ON_FAKE, 2) {
    build(_i ? "-Wl,--build-id=none" : "-Wl,--build-id");
    expect_lines(traced("", "./app free_twice")->output);
    build(_i ? "-O1 -Wl,--build-id=none" : "-O1 -Wl,--build-id");
    expect_no_lines(shell("$FATRT report log"));
    expect_no_lines(shell("rm app; $FATRT report log"));
    expect_no_lines(shell("mkfifo app; timeout 5 $FATRT report log"));
}

TEST(damaged_debug_data_does_not_stop_the_report, ON_FAKE) {
    build("");
    expect_lines(traced("", "./app free_twice")->output);
    ENDS(shell("cp app whole; for part in info abbrev line rnglists; do "
               "objcopy --dump-section .debug_$part=part whole /dev/null || continue; "
               "{ head -c 40 part; tail -c +41 part | tr '\\000-\\020' '\\377'; } >damaged; "
               "objcopy --update-section .debug_$part=damaged whole app; "
               "$FATRT report log | grep -q 'where:  free_twice (app)' || exit; done; echo read"),
         0, "read\n");
}

/* The linker leaves the long function's debug data at address 0, where it covers the others. */
TEST(discarded_function_lends_no_line, ON_FAKE) {
    QUIETLY("{ echo 'volatile int n; void unused(void) {'; yes 'n++;' | head -n 3000; echo '}'; "
            "} >unused.h");
    build("-include unused.h -ffunction-sections -Wl,--gc-sections -pie -fPIE");
    const struct outcome *outcome = traced("", "./app free_twice");
    REPORTS(outcome, "double-release", "where:  free_twice (app)");
    ck_assert_ptr_null(strstr(outcome->output, "unused.h"));
}

TEST(library_with_a_relative_name_has_lines_after_chdir, ON_FAKE) {
    build("");
    QUIETLY(PLUGIN "-o plugin.so");
    REPORTS(traced("", "./app free_in_plugin"), "double-release",
            at("where:  release (plugin.so)", "places_plugin.c", "plugin's free"));
}

TEST(user_s_frame_is_shown_under_a_dozen_of_a_framework, ON_FAKE) {
    build("");
    QUIETLY("mkdir site-packages && ln -s site-packages/plugin.so . && " PLUGIN
            "-DDEPTH=10 -o site-packages/plugin.so");
    REPORTS(traced("", "./app free_in_plugin"), "double-release",
            at("\n          ...\n          main (app)", "places.c", "scenario"));
    ENDS(shell("$FATRT report log | grep -c 'release_deeply (plugin.so)'"), 0, "4\n");
}

TEST_EACH(library_that_is_replaced_while_loaded_gives_no_line, ON_FAKE, 2) {
    const char *id = _i ? "-Wl,--build-id=none" : "-Wl,--build-id";
    build("");
    QUIETLY(PLUGIN "%s -o plugin.so && " PLUGIN "%s -Drelease=newer -o new.so", id, id);
    const struct outcome *outcome = traced("", "./app free_in_plugin");
    REPORTS(outcome, "double-release", "where:  +0x", " (plugin.so)\n");
}

TEST(earlier_call_from_a_closed_library_takes_no_line_from_its_successor, ON_FAKE) {
    build("");
    QUIETLY(PLUGIN "-o plugin.so && " PLUGIN "-Wl,--build-id=md5 -o second.so");
    const struct outcome *outcome = traced("", "./app free_in_two_plugins");
    REPORTS(outcome, "double-release",
            at("where:  release (second.so)", "places_plugin.c", "plugin's free"));
    CONTAINS(strstr(outcome->output, "cause:"), "plugin.so");
    ck_assert_ptr_null(strstr(outcome->output, "called by release (second.so) at"));
}

TEST_EACH(call_to_an_address_without_code_has_its_caller, ON_FAKE, 3) {
    static const char *const scenarios[] = {"call_null", "call_data", "call_null_with_handler"};
    build("");
    REPORTS(traced("", "./app %s", scenarios[_i]), "crashed",
            at("(in no loaded file)\n          run_callback (app)", "places.c", "bad call"),
            at("main (app)", "places.c", "scenario"));
}

TEST(crash_in_a_closed_library_names_it_and_who_closed_it, ON_FAKE) {
    static const char cause[] = "plugin.so was at that address until it was unloaded by dlclose, "
                                "called by closed_symbol (app)";
    build("");
    QUIETLY(PLUGIN "-o plugin.so");
    REPORTS(traced("", "./app call_closed"), "crashed",
            at("where:  on_done (plugin.so)", "places_plugin.c", "callback"),
            at("run_callback (app)", "places.c", "bad call"), at(cause, "places.c", "close"));
    REPORTS(traced("", "./app read_closed"), "crashed", "where:  read_closed (app)", cause);
}

TEST(crash_shows_both_ends_of_a_long_demangled_name, ON_FAKE) {
    QUIETLY("$CXX -O0 " DATA "places_names.cpp -o app" DRIVER);
    REPORTS(traced("", "./app"), "crashed", "where:  void elementwise<padding_for_the_name<0>, ",
            "padding_for_the_name<159>, telling_functor>(...) (app)");
    ENDS(shell("$FATRT report log"), 1, "telling_functor>(...) (app)");
    QUIETLY("$FATRT report --json log | grep -qE '\"_Z11elementwise[[:alnum:]_]{1024}'");
}

TEST_WITH(launch_is_placed_in_the_user_s_function, COMPILERS, 2, "NVCC") {
    static const char *const forms[] = {"plain launch", "unmangled launch", "internal launch",
                                        "generic launch"};
    QUIETLY("$NVCC -g -O%d -cudart shared -Xlinker -rpath,$CUDA_LIBDIR " DATA
            "places_launch.cu -o app",
            2 * _i);
    const char *output = traced("", "./app")->output;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        CONTAINS(output, at("where:  too_early() (app)", "places_launch.cu", forms[i]));
}
