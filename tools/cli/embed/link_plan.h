/* Decides whether the inputs of `fatrt embed` need a device link, and which of them take part. */
#ifndef TOOLS_CLI_EMBED_LINK_PLAN_H
#define TOOLS_CLI_EMBED_LINK_PLAN_H

#include "tools/cli/embed/link_units.h"

/* False if they are builds of the same code, each of which loads as it is. */
bool link_is_needed(const struct link_units *units);

/* Sets each unit's `is_used` and `part`, and each file's `is_linked`. */
void link_plan(const struct link_units *units);

bool unit_has_kernel(const struct link_unit *unit);

#endif
