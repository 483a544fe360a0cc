/* Embeds the GPU images that a compiler's command line names, as `fatrt embed` does. */
#ifndef TOOLS_CLI_CC_EMBED_IMAGES_H
#define TOOLS_CLI_CC_EMBED_IMAGES_H

#include "tools/cli/cc/workspace.h"

/* Files whose names agree up to the first dot make one module. Adds the path of each module's
 * object to `objects`. Prints an error on failure. */
bool images_embed(const struct string_list *paths, struct workspace *workspace,
                  struct string_list *objects);

#endif
