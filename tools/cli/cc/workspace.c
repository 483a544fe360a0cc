/* A temporary folder beside the output, in which the link is made. */
#include "tools/cli/cc/workspace.h"

#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/temporary.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>

bool workspace_open(struct workspace *workspace, const char *output) {
    struct words *strings = &workspace->strings;
    workspace->output = output;
    workspace->is_direct = !last_part(output)[0] || output_is_no_file(output);
    workspace->folder = temporary_folder(workspace->is_direct ? NULL : output, strings);
    if (!workspace->folder)
        return false;
    workspace->linked = workspace->is_direct
                            ? output
                            : words_format(strings, "%s/%s", workspace->folder, last_part(output));
    return true;
}

const char *workspace_path(struct workspace *workspace, const char *name) {
    return words_format(&workspace->strings, "%s/" TEMPORARY_PREFIX "%s", workspace->folder, name);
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
        if (is_one_of(name, ". ..") || after_prefix(name, TEMPORARY_PREFIX) ||
            strcmp(name, last_part(workspace->output)) == 0)
            continue;
        const char *to = words_format(&workspace->strings, "%.*s%s",
                                      (int)(last_part(workspace->output) - workspace->output),
                                      workspace->output, name);
        const char *from = words_format(&workspace->strings, "%s/%s", workspace->folder, name);
        moved = (fnmatch("*.d", name, 0) != 0 || workspace_correct_rule(workspace, from)) &&
                (rename(from, to) == 0 || cannot_write(to, errno));
    }
    if (folder)
        closedir(folder);
    return moved;
}

/* A rename over the old file would have ext4 write the new one out first, which takes a quarter of
 * lld's time. An exchange does not, and the old file then goes with the workspace. */
bool workspace_commit(struct workspace *workspace) {
    return move_side_files(workspace) && (renameat2(AT_FDCWD, workspace->linked, AT_FDCWD,
                                                    workspace->output, RENAME_EXCHANGE) == 0 ||
                                          rename(workspace->linked, workspace->output) == 0 ||
                                          cannot_write(workspace->output, errno));
}

void workspace_close(struct workspace *workspace) {
    temporary_folder_remove(workspace->folder);
    words_free(&workspace->strings);
}
