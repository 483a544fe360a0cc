/* A temporary folder beside the output, in which the link is made. A linker writes the output's
 * name into a shared library, so the file has its final name there already. */
#ifndef TOOLS_CLI_CC_WORKSPACE_H
#define TOOLS_CLI_CC_WORKSPACE_H

#include "tools/cli/common/string_list.h"

/* Starts zeroed. Each step complains of its own failure. */
struct workspace {
    const char *output;
    const char *directory;
    const char *handed_directory; /* the same, as the compiler is given it */
    const char *linked;           /* what the linker writes */
    bool is_direct; /* the output is something like /dev/null, which the linker writes itself */
    bool is_for_a_shell; /* the compiler puts its arguments into shell commands */
    struct string_list aliases,
        aliased; /* paths under /proc, and the directories that they stand for */
    struct string_list strings;
};

bool workspace_open(struct workspace *workspace, const char *output, bool is_for_a_shell);

/* Whether every shell reads the text as it is. */
bool is_plain_for_shell(const char *text);

/* The path to give the compiler for a directory, or for a file whose own name is plain. If a shell
 * would misread it, that is a path under /proc, which lasts as long as this process. Null after a
 * complaint. */
const char *workspace_hand_over_directory(struct workspace *workspace, const char *directory);
const char *workspace_hand_over_file(struct workspace *workspace, const char *path);

/* A path for a file of ours, which goes with the workspace, and can be given to the compiler. */
const char *workspace_path(struct workspace *workspace, const char *name);

/* Makes the output the target of a dependency file, which names the file that was linked. */
bool workspace_correct_rule(struct workspace *workspace, const char *path);

/* Moves what the link wrote to its place, the output last. */
bool workspace_commit(struct workspace *workspace);

void workspace_close(struct workspace *workspace);

#endif
