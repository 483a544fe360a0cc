/* Finds the files that were built or installed with this program. */
#include "tools/cli/parts.h"

#include "tools/cli/command.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* `make install` leaves this link to LIBDIR, so that one build serves any layout. */
#define LIBRARY_LINK "libexec/fatrt/lib"

static const char *find(const char *folder, const char *name, struct words *keeper) {
    char self[PATH_MAX];
    char linked[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) {
        complain("cannot find where this program lies: /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    const char *prefix = dirname(dirname(self));
    bool is_linked = strcmp(folder, "lib") == 0 &&
                     realpath(words_format(keeper, "%s/" LIBRARY_LINK, prefix), linked);
    const char *path = is_linked ? words_format(keeper, "%s%s", linked, name)
                                 : words_format(keeper, "%s/%s%s", prefix, folder, name);
    if (access(path, R_OK) == 0)
        return path;
    complain("%s: %s; fatrt looks for its parts beside its own bin folder", path, strerror(errno));
    return NULL;
}

const char *part_library(const char *name, struct words *keeper) {
    return find("lib", words_format(keeper, "/%s", name), keeper);
}

const char *part_headers(struct words *keeper) {
    return find("include", "", keeper);
}

static bool prepend(const char *variable, const char *item, struct words *keeper) {
    const char *before = getenv(variable);
    return setenv(variable,
                  before && before[0] ? words_format(keeper, "%s:%s", item, before) : item,
                  1) == 0 ||
           complain("out of memory");
}

static bool is_literal_for_loader(const char *path) {
    static const char *const tokens[] = {"ORIGIN", "LIB", "PLATFORM"};
    for (const char *at = path; (at = strchr(at, '$')); at++)
        if (span_starts_with_any(span_of_string(at + 1 + (at[1] == '{')), tokens, COUNT_OF(tokens)))
            return false;
    return !strpbrk(path, ":;");
}

/* LD_PRELOAD is parted at spaces too, so such a folder goes on the search path. */
bool part_preload(const char *library) {
    struct words strings = {0};
    const char *path = part_library(library, &strings);
    bool set =
        path &&
        (is_literal_for_loader(path) ||
         complain("%s: the loader cannot preload a path that has a colon, a semicolon, $ORIGIN, "
                  "$LIB or $PLATFORM in it; install fatrt elsewhere",
                  path));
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
