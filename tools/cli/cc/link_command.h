/* Builds the command that `fatrt cc` runs: the user's own, with fatrt's libraries and options. */
#ifndef TOOLS_CLI_CC_LINK_COMMAND_H
#define TOOLS_CLI_CC_LINK_COMMAND_H

#include "tools/cli/cc/link_line.h"
#include "tools/cli/cc/workspace.h"

struct link {
    struct link_line line;
    struct workspace workspace;
    bool early_init, gpu_code_last;
    bool names_real_output; /* to a wrapper, so that only the linker gets the workspace's path */
    struct string_list strings;
};

/* Adds what every run of the link needs to `line.command`. The workspace must be open. Prints an
 * error on failure. */
bool link_command_build(struct link *link);

/* These add what differs between runs: the options that send the registration calls to the hooks,
 * and the one that strips. */
void link_command_add_wraps(struct link *link);
void link_command_add_strip(struct link *link);

#endif
