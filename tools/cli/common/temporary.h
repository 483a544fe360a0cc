/* Folders that last as long as a command. */
#ifndef TOOLS_CLI_COMMON_TEMPORARY_H
#define TOOLS_CLI_COMMON_TEMPORARY_H

#include "tools/cli/common/string_list.h"
#include "util/tmpdir.h"

#define TEMPORARY_PREFIX ".fatrt-"

/* Makes one in the folder of the file `beside`, or in $TMPDIR if that is null. `keeper` owns its
 * path. Null after a complaint. */
const char *temporary_directory(const char *beside, struct string_list *keeper);

/* With all that is in it, following no link. Null is ignored. */
void temporary_directory_remove(const char *path);

#endif
