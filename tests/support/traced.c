/* Runs a program of tests/data/trace under `fatrt trace`. */
#include "tests/support/traced.h"

const struct outcome *traced(const char *options, const char *format, ...) {
    struct text command;
    va_list args;
    va_start(args, format);
    text_clear(&command);
    text_add_va(&command, format, args);
    va_end(args);
    const char *program = command.chars;
    while (program[strcspn(program, "= ")] == '=')
        program += strcspn(program, " ") + 1;
    return shell(WATCHING "rm -f log; %.*s$FATRT trace --error-exitcode 77 -o log %s -- %s",
                 (int)(program - command.chars), command.chars, options, program);
}

const char *traced_image(void) {
    return mode & HIP ? "$IMAGES/kernels_100.hipfb" : "$K";
}

const struct outcome *mistake(const char *options, const char *program, const char *scenario) {
    const struct outcome *twin =
        traced(options, "%s %s right %s", program, scenario, traced_image());
    REPORTS_NOTHING(twin);
    NEVER_SAYS(twin, "note: failed-call");
    return traced(options, "%s %s wrong %s", program, scenario, traced_image());
}

void expect_finding(const struct outcome *outcome, const char *rule, const char *const *parts,
                    const char *file, int line) {
    const char *output = outcome->output;
    CHECK(outcome->status == (rule ? 77 : 0), "%s:%d: status %d: %.1500s", file, line,
          outcome->status, output);
    CHECK(!strstr(output, "no GPU was used") && !strstr(output, "Sanitizer:") &&
              !strstr(output, "runtime error"),
          "%s:%d: %.1500s", file, line, output);
    const char *first = strstr(output, "): ");
    while (first && after_prefix(first, "): note: "))
        first = strstr(first, "\nfatrt trace (") ? strstr(strstr(first, "\nfatrt trace ("), "): ")
                                                 : NULL;
    CHECK(!rule || (first && strncmp(first + 3, rule, strlen(rule)) == 0), "%s:%d: not %s: %.1500s",
          file, line, rule, output);
    for (; *parts; parts++)
        expect_part(output, *parts, file, line);
}
