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

/* With --error-exitcode 77, and a log in `log`. */
const struct outcome *traced(const char *options, const char *format, ...) PRINTF_LIKE(2);

#define REPORTS(outcome, rule, ...)                                                                \
    expect_finding(outcome, rule, (const char *[]){__VA_ARGS__, NULL}, __FILE__, __LINE__)
#define REPORTS_NOTHING(outcome)                                                                   \
    expect_finding(outcome, NULL, (const char *[]){NULL}, __FILE__, __LINE__)

/* Checks that the first finding has this rule, and that the output contains these strings. With no
 * rule, checks that there is no finding and that the program succeeded. */
void expect_finding(const struct outcome *outcome, const char *rule, const char *const *parts,
                    const char *file, int line);

#endif
