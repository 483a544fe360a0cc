/* The workspace: a temporary directory beside the output, in which `fatrt cc` links. A linker
 * writes the output's name into a shared library, so the file has its final name there already. */
#ifndef TOOLS_CLI_CC_WORKSPACE_H
#define TOOLS_CLI_CC_WORKSPACE_H

#include "tools/cli/common/string_list.h"

/* Starts zeroed. Each function prints an error on failure. */
struct workspace {
    const char *output;
    const char *directory;
    const char *handed_directory; /* the same, as the compiler is given it */
    const char *linked;           /* what the linker writes */
    bool is_direct; /* the output is something like /dev/null, which the linker writes itself */
    bool is_for_a_shell;                 /* the compiler puts its arguments into shell commands */
    struct string_list aliases, aliased; /* paths under /proc, and their real directories */
    struct string_list strings;
};

bool workspace_open(struct workspace *workspace, const char *output, bool is_for_a_shell);

/* Whether the text needs no quoting in any shell. */
bool is_plain_for_shell(const char *text);

/* The path to give the compiler for a directory, or for a file whose own name needs no quoting. If
 * a shell would misread the real path, this is one under /proc, which lasts as long as this
 * process. Null on failure. */
const char *workspace_hand_over_directory(struct workspace *workspace, const char *directory);
const char *workspace_hand_over_file(struct workspace *workspace, const char *path);

/* A path for a temporary file of ours, which is removed with the workspace and can be given to the
 * compiler. */
const char *workspace_path(struct workspace *workspace, const char *name);

/* Rewrites a make dependency file, so that its target is the output and not the workspace's
 * file. */
bool workspace_correct_rule(struct workspace *workspace, const char *path);

/* The same for the link map, so that it does not name the workspace. `map` is the value of -Map. */
bool workspace_correct_map(struct workspace *workspace, const char *map);

/* Moves the link's files to their final paths, the output last. */
bool workspace_commit(struct workspace *workspace);

void workspace_close(struct workspace *workspace);

#endif
