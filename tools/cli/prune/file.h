/* Prunes one regular file of the plan, according to what it holds. */
#ifndef TOOLS_CLI_PRUNE_FILE_H
#define TOOLS_CLI_PRUNE_FILE_H

#include "tools/cli/prune/plan.h"

/* Adds its row if it needs one, and returns the outcome. Only a file that is changed is written. */
enum outcome file_prune(struct job *job, const struct entry *entry);

#endif
