/* Tests `fatrt repl` and its preload on the real clang-repl. */
#include "tests/repl/session.h"

#define SAME_INPUT "__global__ void fill(int *p) { *p = 42; } fill<<<1, 1>>>(buffer); show();\n"

/* The same flags, without the preload. */
static const char *stock(void) {
    QUIETLY("printf '#!/bin/sh\\nLD_PRELOAD=$(echo $LD_PRELOAD | cut -s -d: -f2) exec $CLANG_REPL "
            "\"$@\"\\n' >stock && chmod +x stock");
    return "$FATRT repl -- ./stock";
}

TEST_WITH(kernel_registers_before_the_launch_in_its_own_input, COMPILERS | GPU, 1, "CLANG_REPL") {
    ENDS(session(stock(), SAME_INPUT), 0,
         mode == GPU ? "error 400 value -1\n"
                     : "launch unregistered\nregister _Z4fillPi\nunregister\n");
    ENDS(session(REPL, SAME_INPUT), 0,
         mode == GPU ? "error 0 value 42\n" : "register _Z4fillPi\nlaunch _Z4fillPi\nunregister\n");
}

TEST_WITH(include_and_template_launch_at_once, COMPILERS | GPU, 1, "CLANG_REPL") {
    write_file("both.h", span_of_string("__global__ void fill(int *p) { *p = 42; }\n"
                                        "int done = (fill<<<1, 1>>>(buffer), show(), 1);\n"));
    ENDS(session(REPL, "#include \"both.h\"\n"
                       "template <int N> __global__ void put(int *p) { *p = N; }\n"
                       "put<3><<<1, 1>>>(buffer); show();\n"
                       "fill<<<1, 1>>>(buffer); put<3><<<1, 1>>>(buffer); show();\n"
                       "%undo\n%undo\nput<3><<<1, 1>>>(buffer); show();\n%quit\n"),
         0,
         mode == GPU ? "error 0 value 42\nerror 0 value 3\nerror 0 value 3\nerror 0 value 3\n"
                     : "register _Z4fillPi\nlaunch _Z4fillPi\nregister _Z3putILi3EEvPi\n"
                       "launch _Z3putILi3EEvPi\nlaunch _Z4fillPi\nlaunch _Z3putILi3EEvPi\n"
                       "launch _Z3putILi3EEvPi\nunregister\nunregister\n");
}

/* The undone object's destructor runs at the end, when its kernel is gone. */
TEST_WITH(undone_kernel_can_be_defined_again_and_every_ending_is_clean, COMPILERS | GPU, 3,
          "CLANG_REPL") {
    static const char *const endings[] = {"%quit\n", "", "exit(0);\n"};
    struct text inputs;
    struct text wanted;
    text_clear(&inputs);
    text_clear(&wanted);
    text_add(&inputs,
             "__global__ void k(int *p) { *p = 1; } struct Last { ~Last() { k<<<1, 1>>>(buffer); "
             "printf(\"last %%d\\n\", cudaGetLastError()); fflush(stdout); } } last;\n"
             "k<<<1, 1>>>(buffer); show();\n%%undo\n%%undo\n%%undo\n%%undo\n"
             "__global__ void k(int *p) { *p = 2; } k<<<1, 1>>>(buffer); show();\n%s",
             endings[_i]);
    text_add(&wanted, "%s%s%s",
             mode == GPU
                 ? "error 0 value 1\nerror 0 value 2\n"
                 : "register _Z1kPi\nlaunch _Z1kPi\nunregister\nregister _Z1kPi\nlaunch _Z1kPi\n",
             _i < 2 ? "last 400\n" : "", mode == GPU ? "" : "unregister\n");
    ENDS(session(REPL, inputs.chars), 0, wanted.chars);
}

TEST_WITH(every_kind_of_call_registers_first_or_is_refused, COMPILERS, 1, "CLANG_REPL") {
    ENDS(
        session(REPL,
                "__global__ void a() {} cudaFuncSetAttribute((void *)a, cudaFuncAttributeMax, 0);\n"
                "__device__ int v; cudaMemcpyToSymbol(v, buffer, 4);\n"
                "__global__ void b() {} cudaKernelNodeParams p = {(void *)b}; "
                "cudaGraphAddKernelNode(0, 0, 0, 0, &p);\n"
                "printf(\"%d \", cudaFuncSetAttribute((void *)show, cudaFuncAttributeMax, 0)); "
                "printf(\"%d \", cudaMemcpyToSymbol(buffer, buffer, 4)); printf(\"%d \", "
                "cudaPeekAtLastError()); printf(\"%d \", cudaGetLastError()); "
                "printf(\"%d\\n\", cudaGetLastError());\n"),
        0,
        "register _Z1av\nattribute _Z1av\nregister v\ncopy v\nregister _Z1bv\nnode _Z1bv\n"
        "400 13 13 13 0\nunregister\nunregister\nunregister\n");
}

TEST_WITH(preload_has_every_call_that_takes_a_stub_or_a_variable, PLAIN, 1, "CUDA_INCLUDE") {
    QUIETLY(
        "cc -E -P -I$CUDA_INCLUDE -x c $CUDA_INCLUDE/cuda_runtime_api.h | tr '\\n;' ' \\n' | grep "
        "-E "
        "'const void ?\\* ?(func|symbol|entryFunc)[A-Za-z]*[,)]|const struct cudaKernelNodeParams|"
        "struct cudaGraphNodeParams \\*' | grep -o 'cuda[A-Za-z_0-9]*(' | tr -d '(' | grep -v "
        "GetParams | sort -u >theirs");
    ck_assert_int_ge(strtol(shell("wc -l <theirs")->output, NULL, 10), 30);
    QUIETLY("nm -D --defined-only $BUILD/lib/libfatrt-repl.so | cut -d' ' -f3 | sort | comm -13 - "
            "theirs");
}

TEST_WITH(kernels_use_earlier_inputs_and_libdevice, COMPILERS | GPU, 2, "CLANG_REPL") {
    const char *inputs = (const char *)read_file(source("tests/data/repl/linked.txt")).data;
    const struct outcome *outcome = session(_i ? REPL "-Xcc -O2" : REPL, inputs);
    if (mode == GPU) {
        ENDS(outcome, 0,
             "error 0 value 17\nerror 0 value 849\nerror 0 value 10\nerror 0 value 16\n"
             "error 0 value 18\nerror 0 value 204\nerror 0 value 31\nerror 0 value 32\n");
        return;
    }
    ck_assert_int_eq(outcome->status, 0);
    ENDS(shell("grep -c '^launch _Z' out && ! grep 'fatrt\\|rror:' out"), 0, "7\n");
    expect_valid_images();
    ENDS(shell("cat images/* | grep -c 'counter = 7'"), 0, "1\n");
}

static void expect_42_without_a_report(const char *inputs) {
    const struct outcome *outcome = session(REPL, inputs);
    if (mode == GPU) {
        ENDS(outcome, 0, "error 0 value 42\n");
        return;
    }
    SHOWS(0, "launch _Z", outcome);
    QUIETLY("! grep 'fatrt\\|rror:' out");
    expect_valid_images();
}

/* A kernel that can launch a graph must itself be in one. */
TEST_WITH(function_that_the_driver_supplies_is_not_missing, COMPILERS | GPU, 1, "CLANG_REPL") {
    expect_42_without_a_report(
        "__global__ void k(int *p, cudaGraphConditionalHandle handle, cudaGraphExec_t graph) { "
        "if (handle) cudaGraphSetConditional(handle, 0); "
        "if (graph) cudaGraphLaunch(graph, cudaStreamGraphTailLaunch); *p = 42; }\n"
        "cudaStream_t stream = nullptr; cudaGraph_t graph = nullptr; cudaGraphExec_t ready = "
        "nullptr;\n"
        "cudaStreamCreate(&stream); cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); "
        "k<<<1, 1, 0, stream>>>(buffer, 0, nullptr); cudaStreamEndCapture(stream, &graph);\n"
        "cudaGraphInstantiate(&ready, graph); cudaGraphLaunch(ready, stream); show();\n");
}

TEST_WITH(cooperative_groups_have_clusters, COMPILERS | GPU, 1, "CLANG_REPL_AND_SM_90") {
    setenv("SESSION_ARCH", "sm_90", 1);
    expect_42_without_a_report(
        "#include <cooperative_groups.h>\n"
        "__global__ void __cluster_dims__(2, 1, 1) k(int *p) { __shared__ int mine; "
        "auto cluster = cooperative_groups::this_cluster(); mine = 41 + cluster.block_rank(); "
        "cluster.sync(); if (mine == 41) *p = *cluster.map_shared_rank(&mine, 1); "
        "cluster.sync(); }\n"
        "k<<<2, 1>>>(buffer); show();\n");
}

/* The template's instances are made in later inputs, and each kernel is linked with an earlier one.
 */
TEST_WITH(kernels_keep_their_cluster_size, COMPILERS | GPU, 2, "CLANG_REPL_AND_SM_90") {
    setenv("SESSION_ARCH", "sm_90", 1);
    const struct outcome *outcome = session(
        _i ? REPL "-Xcc -O2" : REPL,
        "__attribute__((annotate(\"\"), annotate(\"other\", 7))) __device__ int size() { "
        "dim3 d = __clusterDim(); return 100 * d.x + 10 * d.y + d.z; }\n"
        "enum : char { TWO = 2 }; __global__ void __cluster_dims__(1, sizeof(short), TWO) "
        "plain(int *p) { *p = size(); }\n"
        "template <int N> __global__ void __cluster_dims__(N) wide(int *p) { *p = size(); }\n"
        "plain<<<dim3(1, 2, 2), 1>>>(buffer); show();\n"
        "wide<4><<<8, 1>>>(buffer); show();\n"
        "wide<2><<<8, 1>>>(buffer); show();\n");
    if (mode == GPU) {
        ENDS(outcome, 0, "error 0 value 122\nerror 0 value 411\nerror 0 value 211\n");
        return;
    }
    expect_valid_images();
    ENDS(shell("cat images/* | sed -n 's/^.reqnctapercluster \\([0-9, ]*[0-9]\\).*/\\1/p' | sort"),
         0, "1, 2, 2\n2, 1, 1\n4, 1, 1\n");
}

TEST_WITH(kernel_does_not_run_without_its_block_size, COMPILERS, 1, "CLANG_REPL") {
    SHOWS(0, "error: clang has no __block_size__; give the sizes at the launch",
          session(REPL,
                  "__global__ void __block_size__((64, 1, 1)) k() {} k<<<1, 1>>>();\n" SAME_INPUT));
    ENDS(shell("grep ^launch out"), 0, "launch _Z4fillPi\n");
}

TEST_WITH(kernels_have_new_and_delete, COMPILERS | GPU, 2, "CLANG_REPL") {
#define NEW_AND_DELETE                                                                             \
    "struct Pair { int a, b; __device__ ~Pair() {} };\n"                                           \
    "__global__ void k(int *p) { int *one = new int(30), *none = new int[*p = 0]; "                \
    "Pair *pairs = new Pair[2]; pairs[1].b = 5; int sum = *one + pairs[1].b + !!none; "            \
    "delete one; delete[] none; delete[] pairs; *p = sum + calls; }\n"                             \
    "k<<<1, 1>>>(buffer); show();\n"
    expect_42_without_a_report(
        _i ? "__device__ int calls; __device__ long heap[4][8];\n"
             "__device__ void *operator new(size_t) { return heap[calls++]; }\n"
             "__device__ void operator delete(void *) noexcept { calls++; }\n" NEW_AND_DELETE
           : "__device__ int calls = 6;\n" NEW_AND_DELETE);
}

TEST_WITH(kernels_have_abstract_classes, COMPILERS | GPU, 1, "CLANG_REPL") {
    expect_42_without_a_report(
        "struct Shape { __device__ virtual int area() = 0; __device__ virtual ~Shape() {} "
        "__device__ virtual void never() = delete; };\n"
        "struct Box : Shape { __device__ int area() override { return 42; } };\n"
        "__global__ void k(int *p) { Shape *volatile shape = new Box; *p = shape->area(); "
        "delete shape; }\n"
        "k<<<1, 1>>>(buffer); show();\n");
}

TEST_WITH(what_cannot_be_linked_is_named, COMPILERS | GPU, 1, "CLANG_REPL") {
    const struct outcome *outcome = session(
        REPL, "__device__ int missing(int);\n"
              "__global__ void a(int *p) { *p = missing(1); } a<<<1, 1>>>(buffer); show();\n"
              "extern __device__ int n;\n"
              "__global__ void b(int *p) { *p = n; } b<<<1, 1>>>(buffer); show();\n" SAME_INPUT);
    ck_assert_int_eq(outcome->status, 0);
    CONTAINS(outcome->output, "fatrt: a(int*): its input uses missing(int), which is not defined");
    CONTAINS(outcome->output, "fatrt: b(int*): its input uses n, a variable of another");
    CONTAINS(outcome->output, "in the same input.\nerror 218 ");
    CONTAINS(outcome->output, mode == GPU ? "error 0 value 42\n" : "launch _Z4fillPi\n");
}

TEST_WITH(first_input_keeps_its_device_code, COMPILERS, 1, "CLANG_REPL") {
    ENDS(session_from(REPL, "printf '%%undo\\n__global__ void k() {}\\nk<<<1, 1>>>();\\n'"), 0,
         "error: Operation failed. No input left to undo\nregister _Z1kv\nlaunch _Z1kv\n"
         "unregister\n");
}

/* The inputs fail in the device's half, in the host's, and when they are linked. */
TEST_WITH(failed_input_does_not_spoil_the_next, COMPILERS, 1, "CLANG_REPL") {
    session(REPL,
            "__device__ int f() { return 1; } typo;\n"
            "__device__ int f() { return 2; } puts(\"ran 1\");\n"
            "__device__ int g() { return 3; } puts(\"ran wrongly\"); int h() { return g(); }\n"
            "__global__ void k(int *p) { *p = f(); } puts(\"ran 2\");\n"
            "__device__ int g() { return 4; } puts(\"ran 3\");\n"
            "int missing(); missing();\n"
            "k<<<1, 1>>>(buffer);\n");
    ENDS(shell("grep '^ran\\|^launch\\|^error' out | cut -c-16"), 0,
         "error: Parsing f\nran 1\nerror: Parsing f\nran 2\nran 3\nerror: Failed to\n"
         "launch _Z1kPi\n");
}

/* Each object's unwind table points to the first one's copy of the personality routine's address.
 */
TEST_WITH(inputs_stay_near_each_other, COMPILERS, 1, "CLANG_REPL") {
    ENDS(session(REPL "-Xcc -I" DATA, "#include <far_away.h>\n"
                                      "try { throw 1; } catch (int) { puts(\"first\"); }\n"
                                      "move_mappings_away();\n"
                                      "try { throw 2; } catch (int) { puts(\"second\"); }\n"),
         0, "first\nsecond\n");
}

TEST_WITH(lambdas_of_an_included_cell_keep_their_own_bodies, COMPILERS, 1, "CLANG_REPL") {
    write_file("a.cu", span_of_string("auto a = [] { return 1; };\nprintf(\"%d\\n\", a());\n"));
    write_file("b.cu",
               span_of_string("#line 11\n// auto c = [] {\nauto b = [] {\n    return 2;\n};\n"
                              "printf(\"%d %d\\n\", b(), __LINE__);\n"));
    ENDS(session_from(REPL, "printf '#include <stdio.h>\\n#include \"%s\"\\n#include \"%s\"\\n' "
                            "$PWD/a.cu $PWD/b.cu"),
         0, "1\n2 15\n");
}

/* A toolkit that the loader does not know, with CUDA 13's place for Thrust and CUB. */
TEST_WITH(toolkit_s_other_headers_and_libraries_are_found, COMPILERS, 1, "CLANG_REPL") {
    QUIETLY(
        "mkdir -p a,kit/lib a,kit/include && cd a,kit && ln -s $CUDA_HOME/bin $CUDA_HOME/nvvm . "
        "&& ln -s $CUDA_INCLUDE/* include && rm -f include/cccl && mkdir include/cccl && echo "
        "'extern \"C\" int answer();' >include/cccl/answer.h && cp $CUDA_LIBDIR/libcudart.so lib "
        "&& echo 'int answer(void) { return 42; }' | cc -shared -xc - -o lib/libanswer.so");
    ENDS(session(REPL "--cuda-path=a,kit",
                 "#include <answer.h>\n%lib libanswer.so\nprintf(\"%d\\n\", answer());\n"),
         0, "42\n");
}

/* An input's registration code runs twice, at the launch and after the input, and cudart must hear
 * of it once. */
TEST_WITH(traced_session_runs_alike_and_has_no_finding, UNSANITIZED(COMPILERS | GPU), 2,
          "CLANG_REPL") {
    QUIETLY(
        "printf '#!/bin/sh\\nexec $FATRT trace --error-exitcode 77 -o log -- \"$@\"\\n' >trace && "
        "printf '#!/bin/sh\\nexec ./trace $CLANG_REPL \"$@\"\\n' >traced && chmod +x trace traced");
    const struct outcome *outcome =
        session(_i ? "$FATRT repl -- ./traced" : "./trace " REPL,
                SAME_INPUT "__global__ void next(int *p) { *p = 43; } next<<<1, 1>>>(buffer); "
                           "show();\n%quit\n");
    CHECK(outcome->status == 0, "%s", outcome->output);
    CONTAINS(outcome->output, mode == GPU ? "error 0 value 42\nerror 0 value 43\n"
                                          : "register _Z4fillPi\nlaunch _Z4fillPi\n"
                                            "register _Z4nextPi\nlaunch _Z4nextPi\n"
                                            "unregister\nunregister\n");
    CONTAINS(outcome->output, mode == GPU ? "no findings in" : "nothing found");
    if (mode == GPU)
        CONTAINS(outcome->output, "2 launches");
}

TEST_WITH(compiled_program_passes_through_the_preload, COMPILERS | GPU, 1, "NVCC") {
    QUIETLY("$NVCC -cudart shared -Xlinker -rpath,$CUDA_LIBDIR $ROOT/tests/data/order/kernel.cu "
            "$ROOT/tests/data/order/user.cpp && ./a.out >alone && test -s alone && "
            "LD_PRELOAD=$BUILD/lib/libfatrt-repl.so ./a.out | cmp - alone");
}

/* A toolkit with NVIDIA's own layout, and an interpreter that prints how it was started. */
static void imitate(void) {
    QUIETLY(
        "mkdir -p 'a [kit]/lib64' 'a [kit]/include' 'a [kit]/bin' tmp && cd a* && touch "
        "lib64/libcudart.so.13 include/cuda_runtime.h bin/nvcc && cd .. && printf '#!/bin/sh\\n"
        "for a; do case $a in --cuda-path=*) ls \"${a#*=}\"/lib/libcudart.so \"${a#*=}\"/bin/nvcc "
        ">/dev/null && printf \"KIT \";; *) printf \"%%%%s \" \"$a\";; esac; done; exit 3' >repl "
        "&& "
        "chmod +x repl");
    unsetenv("CUDA_PATH");
    unsetenv("CUDA_HOME");
    unsetenv("CUDA_ROOT");
    setenv("TMPDIR", "tmp", 1);
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0", 1);
}

TEST(launcher_adds_what_is_missing_and_lets_the_users_flags_win, PLAIN) {
    imitate();
    ENDS(shell("PATH=\"$PWD/a [kit]/bin:$PATH\" $FATRT repl -- ./repl 'int x;'"), 3,
         "compiling for sm_75\n--cuda KIT --offload-arch=sm_75 --Xcc=-Xarch_device,-fgpu-rdc "
         "--Xcc=-Wno-unknown-cuda-version int x; ");
    ENDS(shell("CUDA_HOME=/none $FATRT repl ./repl -cuda-path a* -offload-arch sm_86 --cuda -Xcc "
               "-fno-gpu-rdc"),
         3, "KIT --Xcc=-Wno-unknown-cuda-version -offload-arch sm_86 --cuda -Xcc -fno-gpu-rdc ");
    QUIETLY("ls -A tmp && test -f a*/bin/nvcc");
}

TEST(launcher_names_what_it_cannot_find, PLAIN) {
    imitate();
    ENDS(shell("CUDA_HOME=tmp $FATRT repl -- ./repl"), 2, "CUDA_HOME=tmp is no CUDA toolkit");
    ENDS(shell("$FATRT repl -- ./repl --cuda-path=/none"), 2,
         "--cuda-path=/none is no CUDA toolkit");
    ENDS(shell("CUDA_PATH='a [kit]' $FATRT repl -- no-repl"), 2, "cannot run no-repl");
    ENDS(shell("$FATRT repl --"), 2, "clang-repl is missing");
    QUIETLY("ls -A tmp");
}
