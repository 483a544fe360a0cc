/* Finds the files that were built or installed with this program. */
#ifndef TOOLS_CLI_PARTS_H
#define TOOLS_CLI_PARTS_H

#include "tools/cli/words.h"

/* The absolute path of a library such as "libfatrt.a", or of the folder for -I, which `keeper` then
 * owns. Null, after a complaint, if it is not there. */
const char *part_library(const char *name, struct words *keeper);
const char *part_headers(struct words *keeper);

/* Has the programs that we start preload one of our libraries. Complains of a failure. */
bool part_preload(const char *library);

#endif
