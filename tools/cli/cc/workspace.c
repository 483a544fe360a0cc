/* The workspace: a temporary directory beside the output, in which `fatrt cc` links. */
#include "tools/cli/cc/workspace.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"
#include "tools/cli/common/temporary.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_plain(char c) {
    return isalnum((unsigned char)c) || (c & 0x80) || (c && strchr("_./+-", c));
}

bool is_plain_for_shell(const char *text) {
    while (is_plain(*text))
        text++;
    return !*text;
}

const char *workspace_hand_over_directory(struct workspace *workspace, const char *directory) {
    char self[32] = "";
    if (!workspace->is_for_a_shell || is_plain_for_shell(directory))
        return directory;
    int file = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file < 0 || readlink("/proc/self", self, sizeof self - 1) < 0) {
        print_error("%s: cannot hand it to the compiler: %s", directory, strerror(errno));
        return NULL;
    }
    string_list_format(&workspace->aliased, "%s/", directory);
    string_list_format(&workspace->aliases, "/proc/%s/fd/%d/", self, file);
    return string_list_format(&workspace->strings, "/proc/%s/fd/%d", self, file);
}

const char *workspace_hand_over_file(struct workspace *workspace, const char *path) {
    const char *name = path_basename(path);
    if (name == path)
        return path;
    const char *directory = workspace_hand_over_directory(
        workspace, string_list_format(&workspace->strings, "%.*s", (int)(name - 1 - path), path));
    return directory ? string_list_format(&workspace->strings, "%s/%s", directory, name) : NULL;
}

bool workspace_open(struct workspace *workspace, const char *output, bool is_for_a_shell) {
    struct string_list *strings = &workspace->strings;
    workspace->output = workspace->linked = output;
    workspace->is_for_a_shell = is_for_a_shell;
    workspace->is_direct = !path_basename(output)[0] || output_is_special(output);
    workspace->directory = temporary_directory(workspace->is_direct ? NULL : output, strings);
    workspace->handed_directory =
        workspace->directory ? workspace_hand_over_directory(workspace, workspace->directory)
                             : NULL;
    if (!workspace->handed_directory || workspace->is_direct)
        return workspace->handed_directory;
    workspace->linked =
        string_list_format(strings, "%s/%s", workspace->handed_directory, path_basename(output));
    char *name = strrchr(strings->items[strings->count - 1], '/');
    for (; is_for_a_shell && *name; name++)
        if (!is_plain(*name))
            *name = '_';
    return true;
}

const char *workspace_path(struct workspace *workspace, const char *name) {
    return string_list_format(&workspace->strings, "%s/" TEMPORARY_PREFIX "%s",
                              workspace->handed_directory, name);
}

/* Replaces each `old` with `path`, escaped for make. */
static void replace_in_rule(struct blob *rule, const char *old, const char *path) {
    struct blob result = {0};
    struct span rest = blob_span(rule);
    for (const uint8_t *found; (found = span_find(rest, old));) {
        blob_append(&result, span_slice(rest, 0, (size_t)(found - rest.data)));
        for (const char *c = path; *c; c++) {
            blob_append(&result, span_of_string(*c == '$' ? "$" : strchr(" \t#", *c) ? "\\" : ""));
            blob_append(&result, SPAN_OF(c));
        }
        rest = span_from(rest, (size_t)(found - rest.data) + strlen(old));
    }
    blob_append(&result, rest);
    result.failed |= rule->failed;
    blob_free(rule);
    *rule = result;
}

bool workspace_correct_rule(struct workspace *workspace, const char *path) {
    struct blob rule = {0};
    bool written = true;
    if (blob_read_file(&rule, path, UINT32_MAX) == 0) {
        if (workspace->is_for_a_shell)
            replace_in_rule(&rule, workspace->linked, workspace->output);
        for (size_t i = 0; i < workspace->aliases.count; i++)
            replace_in_rule(&rule, workspace->aliases.items[i], workspace->aliased.items[i]);
        const char *part =
            string_list_format(&workspace->strings, "%s/", path_basename(workspace->directory));
        replace_in_rule(&rule, part, "");
        written =
            rule.failed ? print_error("out of memory") : output_write_file(path, blob_span(&rule));
    }
    blob_free(&rule);
    return written;
}

/* Moves the other files that a tool has named after the output, such as a link map or split debug
 * data. */
static bool move_side_files(struct workspace *workspace) {
    DIR *directory = opendir(workspace->directory);
    bool moved = true;
    for (const struct dirent *entry; directory && moved && (entry = readdir(directory));) {
        const char *name = entry->d_name;
        if (is_one_of(name, ". ..") || after_prefix(name, TEMPORARY_PREFIX) ||
            strcmp(name, path_basename(workspace->linked)) == 0)
            continue;
        const char *to = string_list_format(
            &workspace->strings, "%.*s%s",
            (int)(path_basename(workspace->output) - workspace->output), workspace->output, name);
        const char *from =
            string_list_format(&workspace->strings, "%s/%s", workspace->directory, name);
        moved = (fnmatch("*.d", name, 0) != 0 || workspace_correct_rule(workspace, from)) &&
                (rename(from, to) == 0 || cannot_write(to, errno));
    }
    if (directory)
        closedir(directory);
    return moved;
}

/* The new output must stay executable even if the old one was not, as a file from mktemp is not. */
static void keep_permissions(const struct workspace *workspace) {
    struct stat linked;
    struct stat kept;
    int file = open(workspace->linked, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (fstat(file, &linked) == 0 && copy_permissions(workspace->output, file) &&
        fstat(file, &kept) == 0 && (linked.st_mode & ~kept.st_mode & S_IXUSR))
        fchmod(file, kept.st_mode | (kept.st_mode & (S_IRUSR | S_IRGRP | S_IROTH)) >> 2);
    close(file);
}

bool workspace_commit(struct workspace *workspace) {
    keep_permissions(workspace);
    return move_side_files(workspace) && (rename(workspace->linked, workspace->output) == 0 ||
                                          cannot_write(workspace->output, errno));
}

void workspace_close(struct workspace *workspace) {
    temporary_directory_remove(workspace->directory);
    string_list_free(&workspace->aliases);
    string_list_free(&workspace->aliased);
    string_list_free(&workspace->strings);
}
