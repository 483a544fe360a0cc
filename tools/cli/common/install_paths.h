/* Finds the files that were built or installed with this program. */
#ifndef TOOLS_CLI_COMMON_INSTALL_PATHS_H
#define TOOLS_CLI_COMMON_INSTALL_PATHS_H

#include "tools/cli/common/string_list.h"

/* The absolute path of a library such as "libfatrt.a", or of the folder for -I, which `keeper` then
 * owns. Null, after a complaint, if it is not there. */
const char *installed_library(const char *name, struct string_list *keeper);
const char *installed_headers(struct string_list *keeper);

/* Has the programs that we start preload one of our libraries. Complains of a failure. */
bool add_preload(const char *library);

#endif
