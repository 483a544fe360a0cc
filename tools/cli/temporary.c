/* Folders that last as long as a command. */
#include "tools/cli/temporary.h"

#include "tools/cli/command.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

const char *temporary_root(void) {
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : "/tmp";
}

const char *temporary_folder(const char *beside, struct words *keeper) {
    const char *usual = temporary_root();
    if (beside) /* with "./" if the path would look like an option or a response file */
        words_format(keeper, "%s%.*s" TEMPORARY_PREFIX "XXXXXX",
                     strchr("-@", beside[0]) ? "./" : "", (int)(last_part(beside) - beside),
                     beside);
    else
        words_format(keeper, "%s/" TEMPORARY_PREFIX "XXXXXX", usual);
    const char *path = mkdtemp(keeper->items[keeper->count - 1]);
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

void temporary_folder_remove(const char *path) {
    if (path)
        nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
