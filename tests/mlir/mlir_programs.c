/* Tests programs that the real MLIR lowers, under mlir-runner and linked ahead of time. */
#include "tests/support/test.h"

#define RUN "sh $ROOT/tests/data/mlir/run.sh $ROOT/"

static const char *const formats[] = {"fatbin", "bin", "isa"};

static void expect_on_the_fake(const char *library, const char *arguments) {
    unsetenv("FATRT_BACKEND");
    QUIETLY("LD_LIBRARY_PATH=$BUILD/tests/%s " RUN "tests/data/mlir/%s", library, arguments);
}

TEST_WITH(programs_run_on_the_fake_cuda_driver, COMPILERS, 4, "MLIR_AND_NVCC") {
    static const char *const programs[] = {"memory.mlir plain fatbin", "memory.mlir plain bin",
                                           "memory.mlir plain isa", "async.mlir async isa 5"};
    if (_i < 3) /* the last program frees nothing */
        setenv("FAKE_STRICT", "1", 1);
    expect_on_the_fake("fake", programs[_i]);
}

TEST_WITH(programs_run_on_the_fake_hip_library, COMPILERS, 1, "MLIR_AND_LLD") {
    setenv("FAKE_STRICT", "1", 1);
    expect_on_the_fake("fake-hip", "memory.mlir rocm bin");
}

/* The LLVM that HIP loads would bind to symbols of libMLIR.so, and crash. */
TEST_WITH(programs_run_on_the_real_hip, REAL_HIP, 1, "MLIR_AND_LLD") {
    QUIETLY("sed -f $ROOT/tests/data/mlir/device_view.sed $ROOT/tests/data/mlir/memory.mlir "
            ">memory.mlir && "
            "WITHOUT_LIBMLIR=1 sh $ROOT/tests/data/mlir/run.sh memory.mlir rocm bin");
}

TEST_WITH(programs_give_the_right_values, GPU, 5 * 3, "MLIR_AND_NVCC") {
    static const char *const programs[] = {
        "samples/mlir/saxpy.mlir plain", "tests/data/mlir/memory.mlir plain",
        "tests/data/mlir/cluster.mlir plain", "tests/data/mlir/tma.mlir plain",
        "tests/data/mlir/sparse.mlir sparse"};
    QUIETLY("LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$CUDA_LIBDIR " RUN "%s %s", programs[_i / 3],
            formats[_i % 3]);
}

/* A hundred runs, since a lost wait shows only now and then. */
TEST_WITH(async_regions_never_race, GPU, 1, "MLIR_AND_NVCC") {
    QUIETLY("for job in $(seq 10); do (set -- fatbin bin isa; shift $((job %% 3)); mkdir $job; cd "
            "$job; " RUN "tests/data/mlir/async.mlir async $1 5 || echo failed) & done; wait");
}

#define CORE                                                                                       \
    "EventCreate EventDestroy EventRecord EventSynchronize LaunchKernel LaunchKernelCooperative "  \
    "MemAlloc MemFree MemHostRegister "                                                            \
    "MemHostRegisterMemRef MemHostUnregister MemHostUnregisterMemRef Memcpy Memset16 Memset32 "    \
    "ModuleGetFunction "                                                                           \
    "ModuleLoad ModuleLoadJIT ModuleUnload SetDefaultDevice StreamCreate StreamDestroy "           \
    "StreamSynchronize StreamWaitEvent "

TEST_EACH(libraries_export_the_calls_of_mlir_and_no_others, PLAIN, 2) {
    static const char *const lists[] = {CORE
                                        "LaunchClusterKernel "
                                        "TensorMapEncodeTiled TensorMapEncodeTiledMemref "
                                        "CreateSparseEnv DestroySparseEnv CreateDnVec CreateDnMat "
                                        "CreateCoo CreateCooAoS CreateCsr CreateCsc "
                                        "CreateBsr DestroyDnVec DestroyDnMat DestroySpMat SpMV "
                                        "SpMVBufferSize SpMM SpMMBufferSize SDDMM "
                                        "SDDMMBufferSize SpGEMMCreateDescr SpGEMMDestroyDescr "
                                        "SpGEMMWorkEstimation SpGEMMCompute SpGEMMCopy "
                                        "SpMatGetSize SetCsrPointers",
                                        CORE "MemGetDeviceMemRef1dFloat MemGetDeviceMemRef1dInt32"};
    QUIETLY("printf 'mgpu%%s\\n' %s | sort >wanted && nm -D --defined-only "
            "$BUILD/lib/libfatrt-mlir-%s.so | "
            "cut -d' ' -f3 | sort | diff wanted -",
            lists[_i], _i ? "rocm" : "cuda");
}

TEST_WITH(declarations_agree_with_the_header_of_cusparse, PLAIN, 1, "CUSPARSE_INCLUDE") {
    QUIETLY("$CXX -std=c++17 -fsyntax-only -DSPARSE -w -I$ROOT -I$ROOT/include -I$CUDA_INCLUDE "
            "-I$CUSPARSE_INCLUDE "
            "$ROOT/tests/programs/vendor_headers.cpp");
}
