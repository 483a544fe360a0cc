/* Tests the reading of Python's frames, on each interpreter in $PYTHONS. */
#include "tests/support/test.h"

#define DATA "$ROOT/tests/data/trace/python"
#define EMBEDDER "$BUILD/tests/trace/embedder"

/* Runs the command with each interpreter of the list as $P. Each must print `output`. */
static void expect_of_each(const char *list, const char *command, const char *output) {
    const char *interpreters = getenv(list);
    ck_assert_ptr_nonnull(interpreters);
    char python[1024];
    for (int length = 0; sscanf(interpreters, "%1023s%n", python, &length) == 1;
         interpreters += length) {
        const struct outcome *outcome = shell("P=%s; %s", python, command);
        CHECK(outcome->status == 0 && strcmp(outcome->output, output) == 0, "%s: %d: %.3000s",
              python, outcome->status, outcome->output);
    }
}

/* The copy has a short path, so that 32 frames fit in a text. */
#define STACKS(group)                                                                              \
    "cp " DATA "/stacks.py . && $P stacks.py $BUILD/tests/trace/libframes.so " group

TEST_WITH(python_stack_is_the_one_that_traceback_gives, UNSANITIZED(PLAIN), 1, "PYTHONS") {
    expect_of_each("PYTHONS", STACKS("frames"), "");
}

TEST_WITH(python_stack_is_right_in_a_signal_handler, UNSANITIZED(PLAIN), 1, "PYTHONS") {
    expect_of_each("PYTHONS", STACKS("signals"), "");
}

TEST_WITH(damaged_thread_state_gives_no_stack, UNSANITIZED(PLAIN), 1, "PYTHONS") {
    expect_of_each("PYTHONS", STACKS("damage"), "");
}

TEST_WITH(full_store_keeps_known_stacks_and_drops_new_ones, UNSANITIZED(PLAIN), 1, "PYTHON") {
    expect_of_each("PYTHON", STACKS("full_store"), "");
}

TEST_WITH(python_stack_is_read_until_the_interpreter_is_gone, UNSANITIZED(PLAIN), 1,
          "COMPLETE_PYTHONS") {
    expect_of_each("COMPLETE_PYTHONS", STACKS("exiting"),
                   "atexit\ndestructor: __del__\nexit handler: []\n");
}

#define LIFE(printed) "opened: []\ninitialized: []\n" printed "finalized: []\nclosed: []\n"

/* The first run imports no extension module, so that dlclose really unmaps the library. */
TEST_WITH(interpreter_that_is_opened_later_is_found, UNSANITIZED(PLAIN), 1, "COMPLETE_PYTHONS") {
    expect_of_each("COMPLETE_PYTHONS",
                   EMBEDDER " $($P " DATA "/installation.py library) pass 'import ctypes\n"
                            "here = ctypes.CDLL(None).frames_here; here.restype = ctypes.c_char_p\n"
                            "print(here().decode())'",
                   "start: []\n" LIFE("") LIFE("<module> (<string>:3)\n") "gap: none\n");
}

TEST_WITH(layouts_agree_with_each_interpreter_s_headers, UNSANITIZED(PLAIN), 1,
          "COMPLETE_PYTHONS") {
    expect_of_each("COMPLETE_PYTHONS",
                   "$CC -O0 -g0 -w -I$ROOT -I$($P " DATA "/installation.py headers) " DATA
                   "/offsets.c $BUILD/obj/tools/trace/symbolize/python/layout.o -o offsets && "
                   "./offsets",
                   "");
}

TEST(unknown_interpreter_is_named_and_not_read, UNSANITIZED(PLAIN)) {
    static const char *const rows[][3] = {
        {"3.15.0", "", "Python 3.15 is newer than this fatrt"},
        {"4.0.0", "", "Python 4.0 is newer than this fatrt"},
        {"3.8.18", "", "Python 3.8 is too old for fatrt"},
        {"3.14.0b2", "", "Python 3.14 is an alpha or beta release"},
        {"3.12.1", "-DMARKER=_Py_NegativeRefcount", "Python 3.12 is a debug build"},
        {"3.12.1", "-DMARKER=_Py_DecRefShared", "Python 3.12 is a build that fatrt does not know"},
        {"3.11.0", "-DPy_GetVersion=PyPy_GetVersion", "the interpreter is not CPython"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char gap[128];
        snprintf(gap, sizeof gap, "closed: []\ngap: Python's lines: %s\n", rows[i][2]);
        QUIETLY("$CC -shared -fPIC '-DVERSION=\"%s\"' %s " DATA "/unknown.c -o libpython3.so",
                rows[i][0], rows[i][1]);
        SHOWS(0, gap, shell(EMBEDDER " ./libpython3.so"));
        SHOWS(0, gap, shell("LD_PRELOAD=./libpython3.so " EMBEDDER " libc.so.6"));
    }
}
