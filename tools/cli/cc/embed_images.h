/* Embeds the device images of a command line. */
#ifndef TOOLS_CLI_CC_EMBED_IMAGES_H
#define TOOLS_CLI_CC_EMBED_IMAGES_H

#include "tools/cli/cc/workspace.h"

/* Files whose names agree up to the first dot make one module. Adds the path of each module's
 * object to `objects`, and complains of what it cannot use. */
bool images_embed(const struct string_list *paths, struct workspace *workspace,
                  struct string_list *objects);

#endif
