/* The pipeline sample, and its twin on cudart. */
#include "tests/support/test.h"

/* Lines of code after the includes and the macro that checks a call, which each program has. */
static long lines_of(const char *name) {
    const struct outcome *outcome =
        shell("sed '1,/return fprintf/d' $ROOT/samples/pipeline/%s | grep -c '[^ ]'", name);
    ck_assert_int_eq(outcome->status, 0);
    return strtol(outcome->output, NULL, 10);
}

TEST(pipeline_is_no_longer_than_its_cudart_twin, PLAIN) {
    ck_assert_int_le(lines_of("with_fatrt.c"), lines_of("with_cudart.cu"));
}

TEST_WITH(pipeline_makes_no_driver_call_but_the_tensor_maps, COMPILERS, 1, "NVCC") {
    ENDS(shell("nm -Du $BUILD/samples/pipeline/with_fatrt | grep -o ' cu[A-Za-z_0-9]*'"), 0,
         " cuTensorMapEncodeTiled\n");
}

TEST_WITH(pipeline_runs_on_fatrt_and_on_cudart, GPU, 2, "NVCC") {
    const struct outcome *outcome =
        shell("$BUILD/samples/pipeline/with_%s", _i ? "cudart" : "fatrt");
    if (has_sm_90())
        ENDS(outcome, 0, "ok: 256 sums\n");
    else
        ck_assert_int_eq(outcome->status, 1);
}
