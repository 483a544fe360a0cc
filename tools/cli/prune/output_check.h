/* Refuses an output of `fatrt prune` that would lose a file. */
#ifndef TOOLS_CLI_PRUNE_OUTPUT_CHECK_H
#define TOOLS_CLI_PRUNE_OUTPUT_CHECK_H

#include "tools/cli/prune/plan.h"

/* Prints an error and returns false if two inputs would get one name, or if something would be
 * written into an input or over a file of another kind. */
bool output_check(const struct plan *plan, const char *output);

#endif
