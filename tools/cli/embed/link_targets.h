/* Links the inputs of `fatrt embed` for each target that they have in common. */
#ifndef TOOLS_CLI_EMBED_LINK_TARGETS_H
#define TOOLS_CLI_EMBED_LINK_TARGETS_H

#include "tools/cli/embed/link_units.h"

/* Call it after link_plan. `wanted` holds struct target, and replaces the common targets unless it
 * is empty. It adds the linked images to the container in `out`, or prints an error. */
bool link_targets(const struct link_units *units, const struct blob *wanted, struct blob *out);

#endif
