/* Tests the REPL's function pointers, and the kernels that it links again. */
#include "tests/repl/session.h"

#define SHAPES                                                                                     \
    "#include <new>\n"                                                                             \
    "struct Shape { __device__ virtual int area() = 0; }; __device__ Shape *shape;\n"              \
    "__global__ void measure(int *p) { extern __shared__ int room[]; room[0] = shape->area(); "    \
    "*p = room[0]; }\n"
#define BOX(area)                                                                                  \
    "__device__ int side = " area "; struct Box : Shape { __device__ int area() override { "       \
    "return side; } }; __global__ void create() { shape = new Box; } create<<<1, 1>>>();\n"
#define MEASURE "measure<<<1, 1, 4>>>(buffer); show();\n"

/* The calls that cudart got for `measure`. One that was linked again has a '$' in its name. */
static void expect_calls(const char *wanted) {
    ENDS(shell("sed -n 's/_Z7measurePi//p' out | tr -d 0-9 | xargs"), 0, wanted);
    QUIETLY("! grep 'fatrt\\|rror:\\|unregistered' out");
    expect_valid_images();
}

TEST_WITH(kernel_calls_the_virtual_functions_of_later_inputs, COMPILERS | GPU, 1, "CLANG_REPL") {
    const struct outcome *outcome =
        session(REPL, SHAPES BOX("1") MEASURE MEASURE
                "%undo\n%undo\n%undo\n%undo\n%undo\n%undo\n" BOX("2") MEASURE);
    if (mode == GPU) {
        ENDS(outcome, 0, "error 0 value 1\nerror 0 value 1\nerror 0 value 2\n");
        return;
    }
    expect_calls("register register $ launch $ launch $ register $ launch $\n");
    ENDS(shell("cat images/* | sed -n 's/.*\\(_ZTV3Box\\|fatrt_functions\\).*= //p' | "
               "sed 's/[$]fatrt_unknown_function/none/g; s/[$][0-9]*//g' | uniq"),
         0,
         "{none};\n{0, 0, 281474976710656};\n{_ZN3Box4areaEv, __cxa_pure_virtual, none};\n"
         "{0, 0, 281474976710672};\n{none, none, _ZN3Box4areaEv, __cxa_pure_virtual, none};\n");
}

/* 64 KB is more than a kernel may have without the attribute. */
TEST_WITH(kernel_that_is_linked_again_keeps_its_attributes_and_fits_graphs, COMPILERS | GPU, 1,
          "CLANG_REPL") {
#define SET_ATTRIBUTE                                                                              \
    "for (int size : {4, 65536}) "                                                                 \
    "cudaFuncSetAttribute((void *)measure, cudaFuncAttributeMaxDynamicSharedMemorySize, size);\n"
#define LAUNCH_THREE_WAYS                                                                          \
    "measure<<<1, 1, 65536>>>(buffer); show();\n"                                                  \
    "cudaGraph_t graph = {}; cudaGraphNode_t node = {}; cudaGraphExec_t ready = {};\n"             \
    "void *arguments[] = {&buffer};\n"                                                             \
    "cudaKernelNodeParams params = {(void *)measure, 1, 1, 65536, arguments};\n"                   \
    "void run() { cudaMemset(buffer, 0, 4); cudaGraphInstantiate(&ready, graph); "                 \
    "cudaGraphLaunch(ready, 0); show(); }\n"                                                       \
    "cudaGraphCreate(&graph, 0); cudaGraphAddKernelNode(&node, graph, 0, 0, &params); run();\n"    \
    "cudaGraphNodeParams general = {cudaGraphNodeTypeKernel};\n"                                   \
    "memcpy(&general.kernel, &params, sizeof params);\n"                                           \
    "cudaGraphNodeSetParams(node, &general); run();\n"
    const struct outcome *outcome = session(REPL, SHAPES SET_ATTRIBUTE BOX("42") LAUNCH_THREE_WAYS);
    if (mode == GPU)
        ENDS(outcome, 0, "error 0 value 42\nerror 0 value 42\nerror 0 value 42\n");
    else
        expect_calls("register attribute attribute register $ attribute $ launch $ kept node $\n");
}

TEST_WITH(call_of_an_unknown_address_fails_an_assertion, GPU, 1, "CLANG_REPL") {
    const struct outcome *outcome = session(
        REPL, "__device__ int one() { return 1; } __device__ int (*known)() = one;\n"
              "__global__ void k(int *p, int (*f)()) { *p = known() + f(); }\n"
              "k<<<1, 1>>>(buffer, nullptr); printf(\"%d\\n\", cudaDeviceSynchronize());\n");
    CONTAINS(outcome->output, "`it points to a function that the kernel was linked with` failed");
    CONTAINS(outcome->output, "\n710\n");
}

TEST_WITH(function_that_cannot_be_linked_spoils_no_other_kernel, COMPILERS, 1, "CLANG_REPL") {
    const struct outcome *outcome =
        session(REPL, "__device__ int missing(); __device__ int broken() { return missing(); }\n"
                      "__device__ int (*first)() = broken;\n"
                      "__device__ void (*release)(void *) = free; cudaMemcpyToSymbol(release, "
                      "buffer, 8);\n" SHAPES BOX("1") MEASURE);
    CONTAINS(outcome->output,
             "fatrt: release: its input uses free, a function of the driver that has no address.");
    QUIETLY("sed -i '1,/^Call it/d' out && rm 0.fatbin 1.fatbin");
    expect_calls("register register $ launch $\n");
}

/* The spy gives a variable another address on each device. */
TEST_WITH(kernel_has_each_device_s_own_variable, COMPILERS, 1, "CLANG_REPL") {
    session(REPL,
            "__device__ int side;\n__global__ void measure(int *p) { *p = side; }\n"
            "for (int i = 0; i < 4; i++) { cudaSetDevice(i % 2); measure<<<1, 1>>>(buffer); }\n");
    expect_calls("register launch register $ launch $ launch launch $\n");
    ENDS(shell("cat images/* | grep 'mov.b64 %%fatrt_at1, ' | sort -u | wc -l"), 0, "2\n");
}

/* After the reset the other variable is loaded first, and so may take the place of `side`. */
TEST_WITH(kernel_finds_a_variable_that_a_reset_has_moved, GPU, 1, "CLANG_REPL") {
    ENDS(session(REPL, "__device__ int side = 42;\n"
                       "__global__ void measure(int *p) { *p = side; }\n" MEASURE
                       "__device__ int other[64]; void *address = nullptr;\n"
                       "cudaDeviceReset(); cudaGetSymbolAddress(&address, other);\n"
                       "cudaMalloc((void **)&buffer, sizeof(int));\n" MEASURE),
         0, "error 0 value 42\nerror 0 value 42\n");
}
