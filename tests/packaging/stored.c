/* Tests that what users have stored or compiled with an earlier release keeps working. */
#include "tests/support/test.h"

#define STORED "$ROOT/tests/data/stored/0.1/"

/* The stored objects and host kernels are for that machine. */
#ifdef __x86_64__
#define ON_X86_64(modes) (modes)
#else
#define ON_X86_64(modes) 0
#endif

TEST_EACH(stored_source_runs_under_a_stored_program, ON_X86_64(ANY_BACKEND), 2) {
    QUIETLY("$CC -I$ROOT/include " STORED "saxpy_main.o " STORED "saxpy.c %s -o program && "
            "./program >out && test \"$(tail -n 1 out)\" = 'ok: backend=%s'",
            runtime_flags(_i), backend_name());
}

TEST_EACH(stored_object_reports_its_assertion, ON_X86_64(ANY_BACKEND), 2) {
    allow_leaks();
    QUIETLY("$CC " STORED "lookup_main.o " STORED "lookup.o %s -o program", runtime_flags(_i));
    CONTAINS(shell("./program")->output, "failed: index 7 is out of bounds for size 4");
}

TEST(stored_headers_compile_against_ours, PLAIN) {
    QUIETLY("$CC -I$ROOT/include -fsyntax-only -Wall -Wextra -Werror -xc " STORED "*.h");
}

TEST(stored_packs_open_whole, PLAIN) {
    QUIETLY("$FATRT extract -o out " STORED "*.fatbin " STORED "*.hipfb >/dev/null");
    ENDS(shell("for image in out/*.ptx out/*.gfx90a.*; do cksum <$image; done"), 0,
         "2043784261 869\n2043784261 869\n422617889 4624\n");
}

TEST_EACH(stored_pack_loads, CUDA, 2) {
    fatrt_module module;
    OK(fatrt_module_load_file(primary(),
                              source(_i ? "tests/data/stored/0.1/saxpy_lz4.fatbin"
                                        : "tests/data/stored/0.1/saxpy_zstd.fatbin"),
                              NULL, &module));
    ck_assert(kernel_of(module, primary(), "saxpy").id);
}

TEST(stored_pruned_files_still_say_what_they_lost, PLAIN) {
    QUIETLY(
        "cp $ROOT/tests/data/stored/0.2/pruned* . && $FATRT check --gpu 80 pruned.fatbin >said && "
        "grep -q 'on purpose' said && $FATRT check --gpu gfx1100 pruned.hipfb >said");
    SHOWS(1, "it was pruned for sm_80", shell("$FATRT check --gpu 75 pruned.fatbin"));
    SHOWS(1, "it was pruned for sm_80", shell("$FATRT check --gpu 90 pruned.fatbin"));
    SHOWS(1, "it was pruned for gfx1100", shell("$FATRT check --gpu gfx90a pruned.hipfb"));
}
