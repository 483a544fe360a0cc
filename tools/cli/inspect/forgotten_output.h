/* Catches `fatrt pack -o *.fatbin`, in which the shell makes the first input the output. */
#ifndef TOOLS_CLI_INSPECT_FORGOTTEN_OUTPUT_H
#define TOOLS_CLI_INSPECT_FORGOTTEN_OUTPUT_H

#include "util/span.h"

/* Complains if the output and the inputs are just what one wildcard gives, and the output is not an
 * earlier build of `packed`. `inputs` ends with a null. */
bool forgotten_output_check(const char *output, char *const *inputs, struct span packed);

#endif
