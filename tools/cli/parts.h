/* Finds the files that were built or installed with this program. */
#ifndef TOOLS_CLI_PARTS_H
#define TOOLS_CLI_PARTS_H

#include "tools/cli/words.h"

/* The absolute path of a part such as "lib/libfatrt.a", which `keeper` then owns. Null, after a
 * complaint, if it is not there. */
const char *part_path(const char *name, struct words *keeper);

/* Has the programs that we start preload one of our libraries. Complains of a failure. */
bool part_preload(const char *library);

#endif
