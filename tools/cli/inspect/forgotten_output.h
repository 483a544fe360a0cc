/* Detects `fatrt pack -o *.fatbin`, in which the shell makes the first input the output. */
#ifndef TOOLS_CLI_INSPECT_FORGOTTEN_OUTPUT_H
#define TOOLS_CLI_INSPECT_FORGOTTEN_OUTPUT_H

#include "util/span.h"

/* Prints an error and returns false if the output and the inputs are exactly what one wildcard
 * expands to, and the output is not an earlier build of `packed`. `inputs` ends with a null. */
bool forgotten_output_check(const char *output, char *const *inputs, struct span packed);

#endif
