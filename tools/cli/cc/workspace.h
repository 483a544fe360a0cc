/* A temporary folder beside the output, in which the link is made. A linker writes the output's
 * name into a shared library, so the file has its final name there already. */
#ifndef TOOLS_CLI_CC_WORKSPACE_H
#define TOOLS_CLI_CC_WORKSPACE_H

#include "tools/cli/words.h"

/* Starts zeroed. Each step complains of its own failure. */
struct workspace {
    const char *output;
    const char *folder;
    const char *linked; /* what the linker writes */
    bool is_direct;     /* the output is something like /dev/null, which the linker writes itself */
    struct words strings;
};

bool workspace_open(struct workspace *workspace, const char *output);

/* A path for a file of ours, which goes with the workspace. */
const char *workspace_path(struct workspace *workspace, const char *name);

/* Makes the output the target of a dependency file, which names the file that was linked. */
bool workspace_correct_rule(struct workspace *workspace, const char *path);

/* Moves what the link wrote to its place, the output last. */
bool workspace_commit(struct workspace *workspace);

void workspace_close(struct workspace *workspace);

#endif
