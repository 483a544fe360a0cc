/* Tests `fatrt trace` on Python's GPU frameworks. */
#include "tests/support/traced.h"

#define SCRIPT "$ROOT/tests/data/trace/frameworks.py"
#define FRAMEWORKS "$%s -W ignore " SCRIPT " %s"

static void runs_as_untraced(const char *python, const char *name) {
    unsetenv("CC"); /* ours have flags in them, and the frameworks take them for a program's name */
    unsetenv("CXX");
    QUIETLY(FRAMEWORKS " >alone 2>errors || ! tail errors", python, name);
    for (int blames = 0; blames < 2; blames++) {
        const struct outcome *outcome =
            traced(blames ? "--blame" : "", FRAMEWORKS " >watched", python, name);
        REPORTS_NOTHING(outcome);
        NEVER_SAYS(outcome, "fatrt trace (");
        QUIETLY(
            "test -s alone && cmp alone watched && grep -q 'cuLaunchKernel\\|cuGraphLaunch' log");
    }
}

/* The script marks the line that launches the guilty kernel with the name of the function. */
static void is_blamed(const char *python, const char *name, const char *kernel) {
    unsetenv("CC");
    ck_assert_int_eq(traced("--blame", FRAMEWORKS " >printed 2>&1", python, name)->status, 77);
    shell("$FATRT report log | sed '/^note: /,$d' >said");
    QUIETLY("grep -q 'only one launch' said && grep -q 'kernel .*%s' said && "
            "grep -q \"frameworks.py:$(grep -n '# %s$' " SCRIPT
            " | cut -d: -f1))\" said || ! cat said",
            kernel, name);
}

#define PYTORCH(name)                                                                              \
    TEST_WITH(pytorch_##name##_runs_as_untraced, GPU, 1, "TORCH_PYTHON") {                         \
        runs_as_untraced("TORCH_PYTHON", #name);                                                   \
    }
PYTORCH(loader)
PYTORCH(profiler)
PYTORCH(torchrun)
PYTORCH(ddp)
PYTORCH(compiled)
PYTORCH(graphed)

TEST_WITH(triton_runs_as_untraced, GPU, 1, "TRITON_PYTHON") {
    runs_as_untraced("TRITON_PYTHON", "triton_kernel");
}

TEST_WITH(cupy_runs_as_untraced, GPU, 1, "CUPY_PYTHON") {
    runs_as_untraced("CUPY_PYTHON", "cupy_array");
}

TEST_WITH(jax_runs_as_untraced, GPU, 1, "JAX_PYTHON") {
    runs_as_untraced("JAX_PYTHON", "jax_array");
}

TEST_WITH(numba_runs_as_untraced, GPU, 1, "NUMBA_PYTHON") {
    runs_as_untraced("NUMBA_PYTHON", "numba_kernel");
}

TEST_WITH(bad_index_in_pytorch_is_blamed, GPU, 1, "TORCH_PYTHON") {
    is_blamed("TORCH_PYTHON", "bad_pytorch", "\\(index\\|gather\\)");
}

TEST_WITH(bad_index_in_triton_is_blamed, GPU, 1, "TRITON_PYTHON") {
    is_blamed("TRITON_PYTHON", "bad_triton", "put_at");
}

TEST_WITH(bad_index_in_cupy_is_blamed, GPU, 1, "CUPY_PYTHON") {
    is_blamed("CUPY_PYTHON", "bad_cupy", "put_at");
}

TEST_WITH(cupy_in_a_forked_child_is_named, GPU, 1, "CUPY_PYTHON") {
    REPORTS(traced("", FRAMEWORKS, "CUPY_PYTHON", "forked_cupy"), "use-after-fork",
            "forked_cupy (");
}
