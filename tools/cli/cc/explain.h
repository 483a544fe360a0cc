/* Explains the link errors that come from GPU code, and detects links that succeed but would fail
 * at run time. */
#ifndef TOOLS_CLI_CC_EXPLAIN_H
#define TOOLS_CLI_CC_EXPLAIN_H

#include "fatbin/inspect/elf/initializers.h"
#include "tools/cli/cc/link_line.h"

/* `messages` is what the compiler wrote to standard error. */
void explain_failure(const struct link_line *line, struct span messages);

/* `linked` is the output, from which `initializers` was read. Prints an error and returns false if
 * it would not load, would run old device code, or has registrations that cannot be moved. */
bool explain_output(const struct link_line *line, struct span linked,
                    const struct initializers *initializers);

#endif
