/* Tests which files `fatrt prune` visits, where it writes them, and what it reports. */
#include "tests/support/test.h"

#include <sys/xattr.h>

#define PRUNE "$FATRT prune --gpu sm_90 "
#define FATBIN "$IMAGES/multi.fatbin"
/* Makes `k`, and `small`, which is what pruning it gives. */
#define FILES                                                                                      \
    "cp " FATBIN " k && chmod 644 k && " PRUNE "-o small k >log && ! cmp -s k small && rm log"
/* All that a copy must keep but for the contents. */
#define FACTS "facts() { (cd $1 && find . -printf '%%p %%M %%n %%U %%T@ %%l\\n' | sort); }; "
#define SNAPSHOT "find . -mindepth 1 ! -name '.*shot' -printf '%%p %%i %%s %%C@\\n' | sort"

static void expect_no_change(int status, const char *message, const char *command) {
    QUIETLY(SNAPSHOT " >.snapshot");
    SHOWS(status, message, shell("%s", command));
    QUIETLY(SNAPSHOT " | diff .snapshot -");
}

TEST(bad_usage_and_outputs_that_would_lose_files_are_refused, PLAIN) {
    static const char *const rows[][2] = {
        {PRUNE "k", "-o or --in-place is missing"},
        {PRUNE "-o out --in-place k", "not both"},
        {"$FATRT prune --compile-ptx -o out k", "--compile-ptx needs --gpu"},
        {"$FATRT prune --compress gzip -o out k", "takes none, lz4 or zstd"},
        {PRUNE "-o out missing", "missing: cannot read it"},
        {PRUNE "-o out notes", "notes: it is not GPU code"},
        {PRUNE "-o out k.tar", "unpack it, prune that with --in-place"},
        {"cat k | " PRUNE "-o out -", "save it to a file first"},
        {PRUNE "-o k k", "k is an input"},
        {PRUNE "-o . k", "is an input"},
        {PRUNE "-o link/new a", "link/new is an input or lies inside one"},
        {PRUNE "-o a/new k a", "a/new is an input or lies inside one"},
        {PRUNE "-o . a", "./a is an input"},
        {PRUNE "-o out small k a/k", "two inputs would both be written to out/k"},
        {PRUNE "-o notes k", "notes exists and is not a fatbin"},
        {PRUNE "-o main.o $IMAGES/libtwo.so", "is not a program or a shared library"},
        {PRUNE "-o notes a", "notes exists and is not a directory"},
        {PRUNE "-o notes k small", "notes exists and is not a directory"},
        {PRUNE "-o b a", "b/k exists and is not a regular file"}};
    QUIETLY(FILES " && mkdir -p a/a b && cp k a && ln -s a link && ln -s ../small b/k && "
                  "echo mine >notes && cp $IMAGES/no_gpu.o main.o && tar cf k.tar k");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect_no_change(2, rows[i][1], rows[i][0]);
}

TEST(named_files_go_where_cp_would_put_them_and_stay_executable, PLAIN) {
    QUIETLY(FILES " && chmod 750 k && mkdir there d && cp k d && ln -s k link");
    QUIETLY(PRUNE "-o there k >log && " PRUNE "-o new/ k >log && " PRUNE "-o all k link d/ >log && "
                  "for f in there/k new/k all/k all/link all/d/k; do cmp small $f || exit; done");
    ENDS(shell("chmod 600 small && " PRUNE "-o small k >log && stat -c %%a there/k small"), 0,
         "750\n700\n");
}

TEST(copy_of_a_directory_is_whole_and_a_rerun_completes_it, PLAIN) {
    char value[8] = "";
    QUIETLY(FILES " && mkdir -p in/empty in/lib in/skip && cp k in/lib && ln in/lib/k in/hard && "
                  "ln in/hard in/skip/k && ln -s lib in/lib64 && ln -s gone in/dangling && "
                  "echo text >in/a.py && ln in/a.py in/b.py && : >in/none && mkfifo in/pipe && "
                  "truncate -s 1G in/sparse && tar cf in/k.tar k && chmod 4751 in/hard && "
                  "find in -exec touch -hd '2001-02-03 04:05:06.7' {} +");
    bool has_attributes = setxattr("in/a.py", "user.note", "kept", 4, 0) == 0;
    SHOWS(0, "in/k.tar: left whole", shell("chmod 555 in/lib && " PRUNE "-o out in/"));
    QUIETLY(FACTS "facts in >facts && facts out | diff facts - && cmp small out/lib/k && "
                  "cmp in/k.tar out/k.tar && cmp in/a.py out/b.py && test $(du -k out/sparse | cut "
                  "-f1) -lt 99");
    getxattr("out/a.py", "user.note", value, sizeof value - 1);
    ck_assert_str_eq(value, has_attributes ? "kept" : "");
    QUIETLY(FACTS "rm -r out/empty out/hard out/b.py && : >out/a.py && " PRUNE
                  "-o out in >log && facts out | diff facts - && cmp in/a.py out/a.py");
    SHOWS(0, "--exclude skipped in/skip\n",
          shell(PRUNE "--exclude skip -o out in && cmp k out/skip/k && cmp small out/hard"));
    QUIETLY("chmod -R u+w in out");
}

TEST(output_that_holds_other_files_keeps_its_mode, PLAIN) {
    ENDS(shell("mkdir -m 700 in && mkdir -m 755 out && cp " FATBIN " in && touch out/mine && " PRUNE
               "-o out in >log && stat -c %%a out"),
         0, "755\n");
}

TEST(in_place_keeps_links_among_the_inputs_and_writes_through_none, PLAIN) {
    char value[8] = "";
    QUIETLY(FILES
            " && mkdir in && cp k cached && ln cached in/a && ln cached in/b && cp small in/done "
            "&& cp k far && ln -s ../far in/out && ln -s a in/inside && cp k target && "
            "ln -s target named && { chown 12:34 cached 2>log; "
            "chmod 2750 cached; }");
    bool has_attributes = setxattr("cached", "user.note", "kept", 4, 0) == 0;
    QUIETLY("stat -c '%%i %%z' in/done >untouched && " PRUNE "--in-place in named target >log");
    QUIETLY("cmp k cached && cmp k far && cmp small in/a && test in/a -ef in/b && test -L named && "
            "cmp small target && stat -c '%%i %%z' in/done | diff untouched - && "
            "test \"$(stat -c '%%a %%u %%g' cached)\" = \"$(stat -c '%%a %%u %%g' in/a)\" && "
            "grep -q 'in 2 files' log && ! grep inside log && ! ls -A . in | grep fatrt");
    SHOWS(0, "in/out: not followed, since it is a symbolic link\n  it leads to the GPU code in /",
          shell("cat log"));
    getxattr("in/b", "user.note", value, sizeof value - 1);
    ck_assert_str_eq(value, has_attributes ? "kept" : "");
}

TEST(dry_run_changes_nothing_and_gives_the_real_figures, PLAIN) {
    QUIETLY(FILES " && mkdir in && cp k in");
    expect_no_change(0, "Would save ", PRUNE "--dry-run --in-place in");
    expect_no_change(0, "Would save ", PRUNE "--dry-run -o out in k");
    expect_no_change(2, "/missing: cannot write it", "TMPDIR=$PWD/missing " PRUNE "--dry-run k");
    QUIETLY(PRUNE
            "--dry-run --json in | sed 's/run\": true/run\": false/' >dry && " PRUNE
            "--in-place --json in | diff dry - && "
            "grep -q \"before.: $(wc -c <k), .size_after.: $(wc -c <small), .dropped.: 5\" dry");
}

TEST(compression_is_zstd_only_if_no_gpu_is_given, PLAIN) {
    QUIETLY("cp $IMAGES/mode_none.fatbin k && $FATRT prune --gpu sm_80 -o kept k >log && "
            "$FATRT prune --gpu sm_80 --compress lz4 -o fast k >log");
    SHOWS(0, "oldest driver for the rewritten files: CUDA ", shell("$FATRT prune -o all k"));
    ENDS(shell(
             "$FATRT list --json kept fast all | grep -o 'compression\": \"[a-z0-9]*' | cut -c16-"),
         0, "none\nlz4\nzstd\nzstd\n");
}

TEST(status_is_1_if_a_named_file_or_all_inputs_have_nothing_for_the_gpus, PLAIN) {
    QUIETLY("mkdir in && cp $IMAGES/cu129_size.fatbin $IMAGES/hip.hipfb $IMAGES/no_gpu.so in");
    SHOWS(1, "No file has code for sm_70.\n", shell("$FATRT prune --gpu sm_70 -o out in"));
    QUIETLY("diff -r in out && cp " FATBIN " in");
    SHOWS(0, "in/hip.hipfb: left whole, since it has nothing for sm_90\n",
          shell(PRUNE "--dry-run in"));
    SHOWS(1, "in 1 file.", shell(PRUNE "--dry-run in/hip.hipfb in/multi.fatbin"));
    SHOWS(1, "in/no_gpu.so: no GPU code\n", shell(PRUNE "--dry-run in/no_gpu.so in/multi.fatbin"));
}

TEST(bad_file_is_copied_whole_and_does_not_stop_the_others, PLAIN) {
    QUIETLY(FILES " && mkdir in && head -c 9000 k >in/cut && : >in/empty.so && cp k in");
    SHOWS(2, "error: in/cut: offset", shell(PRUNE "--json -o out in missing >json"));
    QUIETLY("cmp in/cut out/in/cut && test -f out/in/empty.so && cmp small out/in/k && "
            "$PYTHON -m json.tool json >log && test $(grep -c '\"failed\"' json) = 3");
    expect_no_change(2, "in/cut: offset", PRUNE "-o alone in/cut");
}

TEST(nvidia_s_library_is_left_whole_unless_asked_for, PLAIN) {
    QUIETLY("mkdir in && $CC -shared -Wl,-soname,libcublas.so.13 $IMAGES/basic.o -o "
            "in/libcublas.so.13");
    SHOWS(0, "their licence may forbid changing them. --vendor would save ",
          shell(PRUNE "-o out in && diff -r in out"));
    SHOWS(0, "in 1 file.", shell(PRUNE "--vendor -o out in && ! diff -r in out"));
}

TEST(report_on_many_files_is_short_and_has_those_that_save_most, PLAIN) {
    QUIETLY(
        "mkdir in && for i in $(seq 20); do cp $IMAGES/mode_none.fatbin in/$i; done && cp " FATBIN
        " in/z && $FATRT prune --dry-run in >log && grep -q '^in/z: ' log && "
        "grep -q 'json lists: 6 rewritten' log");
}

TEST(ptxas_is_taken_from_the_toolkit_before_the_path, PLAIN) {
    QUIETLY("mkdir -p a/bin b/bin c && for d in a/bin b/bin c; do printf '#!/bin/sh\\necho %%s "
            ">>$LOG; exit 1' $d >$d/ptxas && chmod +x $d/ptxas; done");
    ENDS(shell("export LOG=$PWD/used; unset CUDA_HOME CUDA_PATH; run() { PATH=$PWD/c " PRUNE
               "--compile-ptx --dry-run $IMAGES/mode_none.fatbin >log 2>&1; }; CUDA_HOME=$PWD/a "
               "CUDA_PATH=$PWD/b run; "
               "CUDA_HOME=$PWD CUDA_PATH=$PWD/b run; run; uniq used"),
         0, "a/bin\nb/bin\nc\n");
}

TEST(file_size_limit_leaves_no_part_of_a_file, PLAIN) {
    QUIETLY(FILES);
    expect_no_change(2, "File too large", LIMIT_FILE_SIZE(1) PRUNE "--in-place k");
    expect_no_change(2, "File too large", LIMIT_FILE_SIZE(1) PRUNE "-o new small");
}

/* From 1 MiB on, files are pruned on other threads while the walk goes on. */
TEST(large_files_keep_their_links_their_order_and_their_failures_across_threads, PLAIN) {
    QUIETLY("mkdir in && for n in a b c d e; do cp $IMAGES/multi.fatbin in/$n || exit; done && "
            "cp $IMAGES/no_gpu.so in/plain && head -c 20000 in/e >in/f && truncate -s 2M "
            "in/[abdef] in/plain && "
            "ln in/a in/z && ln in/plain in/plain2");
    SHOWS(2, "in/f: offset", shell("$FATRT prune --gpu 90 --json -o out in 2>&1 >report"));
    ENDS(shell("for n in b c d e z; do cmp out/a out/$n; done; cmp in/f out/f; cmp in/plain "
               "out/plain2; "
               "stat -c %%h out/z out/plain; test $(stat -c %%s out/a) -lt 20000 && "
               "grep -o '\"path\": \"in/[a-z]*' report | cut -d/ -f2 | xargs"),
         0, "2\n2\na b c d e f\n");
}
