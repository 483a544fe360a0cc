/* Tests that a session has one copy of each device variable, and that __managed__ works. */
#include "tests/repl/session.h"

static const char *launcher(int optimizes) {
    return optimizes ? REPL "-Xcc -O2" : REPL;
}

TEST_WITH(later_host_code_names_a_variable, COMPILERS, 2, "CLANG_REPL") {
    ENDS(session(launcher(_i), "__constant__ int factor;\n"
                               "namespace n { __device__ int count; }\n"
                               "cudaMemcpyToSymbol(factor, buffer, 4);\n"
                               "cudaMemcpyToSymbol(n::count, buffer, 4);\n"),
         0,
         "register factor\nregister _ZN1n5countE\ncopy factor\ncopy _ZN1n5countE\n"
         "unregister\nunregister\n");
}

TEST_WITH(variable_that_clang_repeats_is_defined_once, COMPILERS, 2, "CLANG_REPL") {
    const struct outcome *outcome = session(
        launcher(_i),
        "static __device__ int a = 101; static __constant__ int b = 102; inline __device__ int c = "
        "103; template <class T> __device__ T d = 104;\n"
        "__device__ int sum() { static int e = 105; return a++ + b + c++ + d<int>++ + e++; }\n"
        "__global__ void one(int *p) { *p = sum(); } one<<<1, 1>>>(buffer);\n"
        "__global__ void two(int *p) { *p = sum() + a + b + c + d<int>; } two<<<1, 1>>>(buffer);\n"
        "cudaMemcpyToSymbol(a, buffer, 4); cudaMemcpyToSymbol(b, buffer, 4);\n");
    ck_assert_int_eq(outcome->status, 0);
    expect_valid_images();
    ENDS(shell("cat images/* | grep -v mov.b64 | grep -ow '10[1-5]' | sort | xargs"), 0,
         "101 102 103 104 105\n");
    ENDS(shell("grep '^copy\\|^launch\\|fatrt' out | cut -d'$' -f1"), 0,
         "launch _Z3onePi\nlaunch _Z3twoPi\ncopy _ZL1a\ncopy _ZL1b\n");
}

TEST_WITH(static_shared_variable_is_one_variable, COMPILERS | GPU, 2, "CLANG_REPL") {
    const struct outcome *outcome =
        session(launcher(_i),
                "static __shared__ int tens; static __device__ int &ones() { __shared__ int n; "
                "return n; }\n"
                "__device__ void put() { tens = 4; ones() = 2; }\n"
                "__global__ void k(int *p) { tens = ones() = 0; put(); *p = 10 * tens + ones(); }\n"
                "k<<<1, 1>>>(buffer); show();\n");
    if (mode == GPU) {
        ENDS(outcome, 0, "error 0 value 42\n");
        return;
    }
    expect_valid_images();
    ENDS(shell("cat images/* | grep '[.]shared [.]align' | cut -d' ' -f1"), 0, ".weak\n.weak\n");
}

/* The spy fills managed memory with bytes of 1. */
TEST_WITH(host_code_reaches_managed_memory, COMPILERS, 2, "CLANG_REPL") {
    ENDS(session(launcher(_i),
                 "__device__ __managed__ char text[4]; int first = text[0];\n"
                 "char *second = text + 1; struct { int n; char *at; } third = {0, &text[2]};\n"
                 "text[2] += 4;\n"
                 "printf(\"%d %d %d %d\\n\", first, *second, *third.at, second == &text[1]);\n"
                 "%undo\n%undo\n%undo\n%undo\n%undo\n%undo\n%undo\n%undo\n"
                 "char text[4] = {7};\n"
                 "printf(\"%d\\n\", text[0]);\n"),
         0, "register text\n1 1 5 1\nunregister\n7\n");
    expect_valid_images();
    QUIETLY("grep -q 'attribute(.managed).* text' images/*");
}

TEST_WITH(managed_variable_without_a_gpu_is_reported, COMPILERS, 1, "CLANG_REPL") {
    SHOWS(0, "fatrt: total: the GPU has not given it managed memory",
          shell("echo '__managed__ int total; total++;' | CUDA_VISIBLE_DEVICES= "
                "CUDA_PATH=$CUDA_HOME " REPL));
}
