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

static bool prepend(const char *variable, const char *item, struct words *keeper) {
    const char *before = getenv(variable);
    return setenv(variable,
                  before && before[0] ? words_format(keeper, "%s:%s", item, before) : item,
                  1) == 0 ||
           complain("out of memory");
}

/* LD_PRELOAD is parted at spaces too, so such a folder goes on the search path. */
bool part_preload(const char *library) {
    struct words strings = {0};
    const char *path = part_path(words_format(&strings, "lib/%s", library), &strings);
    bool set =
        path &&
        (!strpbrk(path, ":;") ||
         complain("%s: the loader cannot preload a path that has a colon or a semicolon", path));
    if (set && strchr(path, ' '))
        set = prepend("LD_LIBRARY_PATH",
                      words_format(&strings, "%.*s", (int)(last_part(path) - path), path),
                      &strings) &&
              prepend("LD_PRELOAD", library, &strings);
    else if (set)
        set = prepend("LD_PRELOAD", path, &strings);
    words_free(&strings);
    return set;
}
