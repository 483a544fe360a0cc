/* Reads a list of directories as the dynamic loader does. */
#include "util/process/search_path.h"

#include "util/text.h"

#include <stdio.h>

static size_t origin_length(const char *entry) {
    return after_prefix(entry, "$ORIGIN")     ? strlen("$ORIGIN")
           : after_prefix(entry, "${ORIGIN}") ? strlen("${ORIGIN}")
                                              : 0;
}

bool search_path_next(struct search_path *list, const char *name, char path[PATH_MAX]) {
    while (list->rest) {
        size_t skipped = origin_length(list->rest);
        const char *entry = list->rest + skipped;
        size_t length = strcspn(entry, ":;");
        list->rest = entry[length] ? entry + length + 1 : NULL;
        const char *slash = skipped ? strrchr(list->owner, '/') : NULL;
        if (length < PATH_MAX &&
            snprintf(path, PATH_MAX, "%.*s%s%.*s%s%s", slash ? (int)(slash - list->owner) : 0,
                     list->owner, !slash && (skipped || !length) ? "." : "", (int)length, entry,
                     length && entry[length - 1] == '/' ? "" : "/", name) < PATH_MAX)
            return true;
    }
    return false;
}
