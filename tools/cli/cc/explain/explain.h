/* Explains the link errors that come from GPU code, and detects links that succeed but would fail
 * at run time. */
#ifndef TOOLS_CLI_CC_EXPLAIN_EXPLAIN_H
#define TOOLS_CLI_CC_EXPLAIN_EXPLAIN_H

#include "fatbin/inspect/elf/initializers.h"
#include "tools/cli/cc/link_line.h"

/* Among fatrt's libraries. It puts the sections of GPU code after all others. */
#define GPU_CODE_LAST_SCRIPT "fatrt-gpu-code-last.ld"

/* `messages` is what the compiler wrote to standard error. */
void explain_failure(const struct link_line *line, struct span messages, bool gpu_code_is_last);

/* `linked` is the output, from which `initializers` was read. Prints an error and returns false if
 * it would not load, would run old device code, or has registrations that cannot be moved. */
bool explain_output(const struct link_line *line, struct span linked,
                    const struct initializers *initializers);

/* Whether a compiler's GPU code is likely to end up in the output, and whether it has. The output
 * may be stripped. */
bool inputs_have_gpu_code(const struct link_line *line);
bool output_has_gpu_code(struct span linked);

#endif
