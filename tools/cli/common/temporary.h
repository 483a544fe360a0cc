/* Creates and removes a command's temporary directory. */
#ifndef TOOLS_CLI_COMMON_TEMPORARY_H
#define TOOLS_CLI_COMMON_TEMPORARY_H

#include "tools/cli/common/string_list.h"
#include "util/tmpdir.h"

#define TEMPORARY_PREFIX ".fatrt-"

/* Creates one in the directory of the file `beside`, or in $TMPDIR if that is null. `strings` owns
 * its path. On failure it prints an error and returns null. */
const char *temporary_directory(const char *beside, struct string_list *strings);

/* Removes it with all that is in it, following no link. Null is ignored. */
void temporary_directory_remove(const char *path);

#endif
