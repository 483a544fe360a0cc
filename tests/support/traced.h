/* Runs a program of tests/data/trace under `fatrt trace`. */
#ifndef TESTS_SUPPORT_TRACED_H
#define TESTS_SUPPORT_TRACED_H

#include "tests/support/test.h"

/* A command starts with this. The traced programs leak and misuse on purpose, and handle their own
 * signals. $W is their directory. */
#define WATCHING                                                                                   \
    "unset FAKE_STRICT RANK; W=$BUILD/tests/trace K=$ROOT/tests/data/kernels.ptx; "                \
    "export ASAN_OPTIONS=detect_leaks=0:handle_segv=0:verify_asan_link_order=0 "                   \
    "TSAN_OPTIONS=handle_segv=0:report_signal_unsafe=0; "

/* With --error-exitcode 77, and a log in `log`. The command may begin by setting variables. */
const struct outcome *traced(const char *options, const char *format, ...) PRINTF_LIKE(2);

/* Defines a test's body, which runs for each way in which the program reaches the GPU. */
#define EACH_LINKAGE(name, source, modes)                                                          \
    static void name(const char *program);                                                         \
    TEST_EACH(name##_on_the_driver, (modes) & CUDA, 2) {                                           \
        name(_i ? "$W/" source "_fetched" : "$W/" source "_linked");                               \
    }                                                                                              \
    TEST(name##_on_hip, (modes) & HIP) {                                                           \
        name("$W/" source "_hip");                                                                 \
    }                                                                                              \
    TEST_WITH(name##_on_cudart, GPU, 2, "NVCC") {                                                  \
        name(_i ? "$W/" source "_shared" : "$W/" source "_static");                                \
    }                                                                                              \
    static void name(const char *program)

/* The file of the test kernels for this mode. */
const char *traced_image(void);

/* Checks that the scenario's twin has no finding, and gives the outcome of the wrong way. */
const struct outcome *mistake(const char *options, const char *program, const char *scenario);

#define NEVER_SAYS(outcome, part)                                                                  \
    CHECK(!strstr((outcome)->output, part), "says %s: %.1500s", part, (outcome)->output)

#define REPORTS(outcome, rule, ...)                                                                \
    expect_finding(outcome, rule, (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
#define REPORTS_NOTHING(outcome)                                                                   \
    expect_finding(outcome, NULL, (const char *[]){NULL}, __FILE__, __LINE__)

/* Checks that the first finding has this rule, and that the output contains these strings. With no
 * rule, checks that there is no finding and that the program succeeded. */
void expect_finding(const struct outcome *outcome, const char *rule, const char *const *parts,
                    const char *file, int line);

#endif
