/* Finds the files that were built or installed with this program. */
#include "tools/cli/parts.h"

#include "tools/cli/command.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *part_path(const char *name, struct words *keeper) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) {
        complain("cannot find where this program lies: /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    const char *path = words_format(keeper, "%s/%s", dirname(dirname(self)), name);
    if (access(path, R_OK) == 0)
        return path;
    complain("%s: %s; fatrt looks for its parts beside its own bin folder", path, strerror(errno));
    return NULL;
}
