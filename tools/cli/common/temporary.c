/* Creates and removes a command's temporary directory. */
#include "tools/cli/common/temporary.h"

#include "tools/cli/common/command.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

const char *temporary_directory(const char *beside, struct string_list *strings) {
    const char *usual = temporary_root();
    if (beside) /* with "./" if the path would look like an option or a response file */
        string_list_format(strings, "%s%.*s" TEMPORARY_PREFIX "XXXXXX",
                           strchr("-@", beside[0]) ? "./" : "",
                           (int)(path_basename(beside) - beside), beside);
    else
        string_list_format(strings, "%s/" TEMPORARY_PREFIX "XXXXXX", usual);
    const char *path = mkdtemp(strings->items[strings->count - 1]);
    if (!path)
        cannot_write(beside ? beside : usual, errno);
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

void temporary_directory_remove(const char *path) {
    if (path)
        nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
