/* Carries out the plan of `fatrt prune`: prunes each file once, and copies or links the rest. */
#ifndef TOOLS_CLI_PRUNE_VISIT_H
#define TOOLS_CLI_PRUNE_VISIT_H

#include "tools/cli/prune/plan.h"

/* It goes on after an error, which it prints and notes in the report. */
void visit_all(struct job *job, const struct plan *plan);

#endif
