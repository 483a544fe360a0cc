/* Runs the sessions in tests/data/repl/sessions, which do what CUDA courses teach. In those files a
 * line that starts with "= " is what the input before it prints. */
#include "tests/repl/session.h"

/* Those that depend most on the preload come first. */
static const char *const lessons[] = {"lambdas",
                                      "constant_memory",
                                      "managed_variables",
                                      "device_variables",
                                      "templates",
                                      "undo",
                                      "curand",
                                      "hello",
                                      "vector_add",
                                      "unified_memory",
                                      "reduction",
                                      "tiled_product",
                                      "cublas",
                                      "thrust",
                                      "cooperative_groups",
                                      "cub",
                                      "streams",
                                      "graphs",
                                      "tensor_cores",
                                      "histogram",
                                      "textures",
                                      "function_pointers",
                                      "reset",
                                      "wild_write"};

enum {
    LESSONS_WITHOUT_GPU = 7
};

static void run(const char *directory, const char *name, const char *launcher) {
    QUIETLY("sed '/^= /d' " DATA "%s/%s.txt >inputs && sed -n 's/^= //p' " DATA
            "%s/%s.txt >wanted && test -s wanted",
            directory, name, directory, name);
    const struct outcome *outcome = session_from(launcher, "cat inputs");
    CHECK(outcome->status == 0, "%s: %.1500s", name, outcome->output);
}

/* A busy GPU may show a fault only during the next input, which is then a suspect too. */
static void expect_wanted_output(void) {
    QUIETLY("grep . out | grep -v '^Or another input launched it' | diff wanted -");
}

TEST_WITH(lesson_gives_the_right_results, GPU, 2 * COUNT_OF(lessons), "CLANG_REPL") {
    run("sessions", lessons[_i / 2], _i % 2 ? REPL "-Xcc -O2 -Xcc -Wno-pass-failed" : REPL);
    expect_wanted_output();
}

TEST_WITH(lesson_compiles_and_links, COMPILERS, LESSONS_WITHOUT_GPU, "CLANG_REPL") {
    run("sessions", lessons[_i], REPL);
    QUIETLY("grep -q '^launch _Z' out && ! grep 'fatrt:\\|rror:\\|unregistered' out");
    expect_valid_images();
}

TEST(every_lesson_is_listed, PLAIN) {
    ck_assert_int_eq(strtol(shell("ls " DATA "sessions | wc -l")->output, NULL, 10),
                     COUNT_OF(lessons));
}

TEST_WITH(lambdas_outside_functions_keep_their_own_bodies, COMPILERS, 1, "CLANG_REPL") {
    run(".", "lambdas", REPL);
    expect_wanted_output();
}

TEST_WITH(every_kind_of_function_pointer_works_across_inputs, COMPILERS | GPU, 2, "CLANG_REPL") {
    QUIETLY("sed -n 's/^= //p' " DATA "indirect_calls.txt >wanted");
    session_from(_i ? REPL "-Xcc -O2 -Xcc -g" : REPL,
                 "sed '/^= /d' " DATA "prelude.txt " DATA "indirect_calls.txt");
    if (mode == GPU) {
        expect_wanted_output();
        return;
    }
    QUIETLY("! grep 'fatrt:\\|rror:\\|unregistered' out");
    expect_valid_images();
    ENDS(shell("cat images/* | sed -n 's/^\\tcall \\(([a-z0-9]*), \\)*%%/%%/p' | cut -d, -f1 | "
               "sort -u"),
         0, "%fatrt_callee\n");
}

/* In these files a line that starts with "! " has statements, which for nvcc go into main. */
TEST_WITH(session_prints_what_nvcc_s_program_does, GPU, 4, "CLANG_REPL_AND_SM_90") {
    QUIETLY("cp " DATA "programs/%s.txt lines && (grep -v '^! ' lines; echo 'int main() {'; "
            "sed -n 's/^! //p' lines; echo '}') >program.cu && "
            "$CUDA_HOME/bin/nvcc -w --extended-lambda -arch=native program.cu -o program && "
            "./program >wanted && grep -q ' : 0 0$' wanted",
            _i / 2 ? "objects" : "language");
    session_from(_i % 2 ? REPL "-Xcc -O2" : REPL, "sed 's/^! //' lines");
    expect_wanted_output();
}

/* call<Kept> is first used in an input that is undone, and stays valid. */
TEST_WITH(redefinition_replaces_what_was_undone_or_failed, COMPILERS, 1, "CLANG_REPL") {
    run(".", "redefinitions", REPL);
    QUIETLY("grep '^[0-9]' out | diff wanted -");
}
