/* Tests the commands under interrupts and resource limits, beside another run, and on files that
 * shrink or are mostly padding. */
#include "tests/support/test.h"

#include <signal.h>

#define LOG "$ROOT/tests/data/stored/0.1/trace.log"
#define HOOKED "LD_PRELOAD=$PWD/at_call.so "
#define MAIN "echo 'int main(void) { return 0; }' >main.c"

static void build_hook(void) {
    QUIETLY("$CC -D_GNU_SOURCE -shared -fPIC $ROOT/tests/programs/at_call.c -o at_call.so $LIBS");
}

/* The tests may have been started in the background, or under nohup. */
static void use_default_action(int number) {
    ck_assert(signal(number, SIG_DFL) != SIG_ERR);
}

/* The last also has a temporary directory. */
static const char *const interrupted[] = {
    "embed --name k -o out/k.c $IMAGES/tiny.ptx", "pack -o out/k $IMAGES/tiny.ptx",
    "extract -o out $IMAGES/multi.fatbin",        "report --timeline out/k log",
    "prune -o out/k $IMAGES/multi.fatbin",        "cc $CC main.c $IMAGES/tiny.ptx -o out/k"};

TEST_EACH(interrupt_leaves_no_temporary_file, UNSANITIZED(PLAIN), COUNT_OF(interrupted)) {
    const int signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                           SIGALRM, SIGUSR1, SIGXCPU, SIGRTMIN};
    build_hook();
    QUIETLY("mkdir out && cp " LOG " log && " MAIN);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        use_default_action(signals[i]);
        ENDS(shell("export TMPDIR=$PWD NO_LINKS=1; AT_FCHMOD='kill -%d $PPID' " HOOKED
                   "exec $FATRT %s",
                   signals[i], interrupted[_i]),
             128 + signals[i], "");
        QUIETLY("find . -name '.fatrt*'");
    }
}

TEST(sigkill_leaves_no_part_of_a_file, UNSANITIZED(PLAIN)) {
    build_hook();
    QUIETLY("mkdir out && cp " LOG " log");
    for (size_t i = 0; i + 1 < COUNT_OF(interrupted); i++) {
        ENDS(shell("AT_FCHMOD='kill -9 $PPID' " HOOKED "exec $FATRT %s", interrupted[i]),
             128 + SIGKILL, "");
        QUIETLY("ls -A out");
    }
}

TEST(prune_copies_hard_links_where_it_can_make_none, UNSANITIZED(PLAIN)) {
    build_hook();
    QUIETLY("mkdir in && cp $IMAGES/mode_none.fatbin in/a && ln in/a in/b && NO_LINKS=1 " HOOKED
            "$FATRT prune -o out in >log && cmp out/a out/b && ! cmp -s in/b out/b");
    ENDS(shell("stat -c %%h out/a && ls -A out"), 0, "1\na\nb\n");
}

TEST(prune_keeps_a_file_that_was_replaced_while_it_worked, UNSANITIZED(PLAIN)) {
    build_hook();
    SHOWS(2, "k: it was cut short or changed",
          shell("cp $IMAGES/mode_none.fatbin k && echo rebuilt >new && AT_FCHMOD='mv new k' " HOOKED
                "$FATRT prune --in-place k"));
    ENDS(shell("cat k"), 0, "rebuilt\n");
}

TEST(ignored_signal_stays_ignored, UNSANITIZED(PLAIN)) {
    build_hook();
    QUIETLY("trap '' HUP; AT_FCHMOD='kill -HUP $PPID' " HOOKED
            "$FATRT pack -o k $IMAGES/tiny.ptx && test -s k");
}

TEST(any_interrupt_of_trace_reaches_the_command_and_leaves_no_directory, PLAIN) {
    use_default_action(SIGALRM);
    ENDS(shell("TMPDIR=$PWD $FATRT trace -- sh -c 'kill -ALRM $PPID; exec sleep 100'"),
         128 + SIGALRM, "");
    QUIETLY("ls -A");
}

#define EMBED_AS(name) "$FATRT embed --name " name " -o k.c $IMAGES/tiny.ptx"
#define NAMES_IN_PAIR "grep -oh '[a-z]*_unregister(void);' k.c k.h | uniq; find . -name '.fatrt*'"

TEST(interrupt_does_not_separate_a_source_from_its_header, UNSANITIZED(PLAIN)) {
    build_hook();
    QUIETLY(EMBED_AS("old"));
    ENDS(shell("AT_RENAME='kill $PPID' " HOOKED "exec " EMBED_AS("new")), 128 + SIGTERM, "");
    ENDS(shell(NAMES_IN_PAIR), 0, "new_unregister(void);\n");
}

/* The second run starts between the first one's renames. The shell waits for its output to close.
 */
TEST(two_embeds_to_one_output_leave_a_pair_that_matches, UNSANITIZED(PLAIN)) {
    build_hook();
    QUIETLY("AT_RENAME='" EMBED_AS("second") " & sleep 0.3' " HOOKED EMBED_AS("first"));
    ENDS(shell(NAMES_IN_PAIR), 0, "second_unregister(void);\n");
}

static const char *const readers[] = {
    "list --kernels", "list --json",        "check --gpu sm_90",    "size --by kernel",
    "extract -o out", "pack -o out.fatbin", "embed --name k -o k.o"};

/* The last cut is inside the last page, where no signal comes. */
TEST_EACH(file_that_is_cut_once_it_is_mapped_is_named_in_an_error, UNSANITIZED(PLAIN),
          COUNT_OF(readers)) {
    static const char *const sizes[] = {"0", "4096", "-8"};
    build_hook();
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ENDS(shell("cp $IMAGES/mode_none.fatbin in && AT_MMAP='truncate -s %s in' " HOOKED
                   "$FATRT %s in",
                   sizes[i], readers[_i]),
             2, "in: it was cut short or changed while it was being read\n");
}

/* The pipe holds up the listing until the file has been cut. */
TEST(file_that_is_cut_during_a_listing_gives_one_error, PLAIN) {
    ENDS(shell("yes $IMAGES/mode_none.fatbin | head -2000 | xargs cat >in; { $FATRT list --kernels "
               "in; echo $? >&2; } | { read line; : >in; cat >/dev/null; }"),
         0, "fatrt: error: in: it was cut short or changed while it was being read\n2\n");
}

#define PADDED(first, rest) "cp $IMAGES/" first " in && truncate -s 300M in && " rest

TEST_EACH(padding_does_not_become_resident, UNSANITIZED(PLAIN), 3) {
    static const char *const makers[] = {
        PADDED("mode_none.fatbin", "cat $IMAGES/mode_none.fatbin >>in"),
        PADDED("hip.hipfb", "cat $IMAGES/hip.hipfb >>in"), PADDED("tiny.ptx", "true")};
    QUIETLY("%s", makers[_i]);
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const struct outcome *outcome = shell("$FATRT %s in", readers[i]);
        CHECK(outcome->status < 2, "%s: %s", readers[i], outcome->output);
        CHECK(outcome->peak_mebibytes < 100, "%s keeps too much resident", readers[i]);
    }
}

TEST(host_data_does_not_become_resident, UNSANITIZED(PLAIN)) {
    write_file("large.s", span_of_string(".section .rodata; .zero 150 << 20\n"));
    write_file("sections.s", span_of_string(".macro add; .section .data.\\@; .zero 50000; .endm\n"
                                            ".rept 3000; add; .endr\n"));
    QUIETLY("$CC -c large.s sections.s && objcopy --add-section .nv_fatbin=$IMAGES/multi.fatbin "
            "large.o");
    const struct outcome *outcome = shell("$FATRT check --gpu sm_90 large.o sections.o");
    SHOWS(0, "large.o on sm_90: all", outcome);
    ck_assert_int_lt(outcome->peak_mebibytes, 100);
}

static const char *const writers[] = {"embed --name k -o out/k.c $IMAGES/multi.fatbin",
                                      "embed --name k -o out/k.o $IMAGES/multi.fatbin",
                                      "pack -o out/k $IMAGES/multi.fatbin",
                                      "extract -o out $IMAGES/multi.fatbin",
                                      "report --timeline out/k log >/dev/null",
                                      "cc true $IMAGES/multi.fatbin -o out/k",
                                      "list k.zip",
                                      "list --kernels $IMAGES >listing"};

static void prepare_writers(void) {
    QUIETLY("mkdir out && cp " LOG
            " log && cp $IMAGES/multi.fatbin . && $PYTHON -m zipfile -c k.zip multi.fatbin");
}

TEST_WITH(file_size_limit_is_named_and_leaves_no_file, PLAIN, 1, "PYTHON") {
    prepare_writers();
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        ENDS(shell(LIMIT_FILE_SIZE(1) "$FATRT %s", writers[i]), 2,
             "File too large (see ulimit -f)");
        QUIETLY("find out -mindepth 1");
    }
}

/* The loader needs one descriptor beyond the standard three. */
TEST_WITH(lack_of_descriptors_is_named_or_does_no_harm, UNSANITIZED(PLAIN), 1, "PYTHON") {
    size_t failures = 0;
    prepare_writers();
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        int usual = shell("rm -r out; mkdir out; $FATRT %s", writers[i])->status;
        for (int limit = 4; limit < 8; limit++) {
            const struct outcome *outcome =
                shell("rm -r out; mkdir out; exec 3>&- 4>&- 5>&- 6>&- 7>&-; sh -c 'ulimit -n %d; "
                      "exec \"$@\"' - $FATRT %s",
                      limit, writers[i]);
            if (outcome->status != usual) {
                ENDS(outcome, 2, "Too many open files (see ulimit -n)");
                failures++;
            }
            QUIETLY("find . -name '.fatrt*'");
        }
    }
    ck_assert_uint_gt(failures, 0);
}
