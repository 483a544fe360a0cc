/* A temporary folder beside the output, in which the link is made. */
#include "tools/cli/cc/workspace.h"

#include "tools/cli/command.h"
#include "tools/cli/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/stat.h>

#define OURS ".fatrt-"

static bool cannot_write(const char *path) {
    return complain("%s: cannot write it: %s", path, strerror(errno));
}

/* With the slash; and with "./" if the path would look like an option or a response file. */
static const char *folder_of_output(struct workspace *workspace) {
    const char *output = workspace->output;
    return words_format(&workspace->strings, "%s%.*s", strchr("-@", output[0]) ? "./" : "",
                        (int)(last_part(output) - output), output);
}

bool workspace_open(struct workspace *workspace, const char *output) {
    struct words *strings = &workspace->strings;
    struct stat status;
    const char *temporary = getenv("TMPDIR");
    workspace->output = output;
    workspace->is_direct = !last_part(output)[0] || strcmp(output, "-") == 0 ||
                           (stat(output, &status) == 0 && !S_ISREG(status.st_mode));
    if (workspace->is_direct)
        words_format(strings, "%s/" OURS "XXXXXX", temporary && temporary[0] ? temporary : "/tmp");
    else
        words_format(strings, "%s" OURS "XXXXXX", folder_of_output(workspace));
    char *pattern = strings->items[strings->count - 1];
    workspace->folder = mkdtemp(pattern);
    if (!workspace->folder)
        return cannot_write(workspace->is_direct ? pattern : output);
    workspace->linked =
        workspace->is_direct ? output : words_format(strings, "%s/%s", pattern, last_part(output));
    return true;
}

const char *workspace_path(struct workspace *workspace, const char *name) {
    return words_format(&workspace->strings, "%s/" OURS "%s", workspace->folder, name);
}

bool workspace_correct_rule(struct workspace *workspace, const char *path) {
    const char *part = words_format(&workspace->strings, "%s/", last_part(workspace->folder));
    struct blob text = {0};
    uint8_t *found = blob_read_file(&text, path, UINT32_MAX) == 0 && text.size
                         ? memmem(text.data, text.size, part, strlen(part))
                         : NULL;
    if (found) {
        text.size -= strlen(part);
        memmove(found, found + strlen(part), text.size - (size_t)(found - text.data));
    }
    bool written = !found || output_write_whole(path, blob_span(&text));
    blob_free(&text);
    return written;
}

/* Such as a map or split debug data, which a tool has named after the output. */
static bool move_side_files(struct workspace *workspace) {
    DIR *folder = opendir(workspace->folder);
    bool moved = true;
    for (const struct dirent *entry; folder && moved && (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (is_one_of(name, ". ..") || after_prefix(name, OURS) ||
            strcmp(name, last_part(workspace->output)) == 0)
            continue;
        const char *to =
            words_format(&workspace->strings, "%s%s", folder_of_output(workspace), name);
        const char *from = words_format(&workspace->strings, "%s/%s", workspace->folder, name);
        moved = (fnmatch("*.d", name, 0) != 0 || workspace_correct_rule(workspace, from)) &&
                (rename(from, to) == 0 || cannot_write(to));
    }
    if (folder)
        closedir(folder);
    return moved;
}

/* A rename over the old file would have ext4 write the new one out first, which takes a quarter of
 * lld's time. An exchange does not, and the old file then goes with the workspace. */
bool workspace_commit(struct workspace *workspace) {
    return move_side_files(workspace) &&
           (renameat2(AT_FDCWD, workspace->linked, AT_FDCWD, workspace->output, RENAME_EXCHANGE) ==
                0 ||
            rename(workspace->linked, workspace->output) == 0 || cannot_write(workspace->output));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status;
    (void)type;
    (void)walk;
    remove(path);
    return 0;
}

void workspace_close(struct workspace *workspace) {
    if (workspace->folder)
        nftw(workspace->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    words_free(&workspace->strings);
}
