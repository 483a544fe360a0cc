/* Finds the files that a command reads: those named, and those in folders. */
#include "tools/cli/inspect/inputs.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"
#include "tools/cli/common/progress.h"
#include "tools/cli/inspect/zip.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct identity {
    dev_t device;
    ino_t inode;
};

/* One folder that was named. */
struct directory_walk {
    struct search *search;
    void *seen;            /* a tsearch tree of identities */
    struct blob queues[2]; /* of paths to come: real ones, and links */
    bool fine;
};

bool search_apply_option(struct search *search, int option) {
    if (option == 'D') {
        search->flags |= FATRT_OPEN_DEEP;
        return true;
    }
    const char **slot = blob_add_item(&search->excludes, sizeof *slot);
    if (slot)
        *slot = optarg;
    return slot || complain("out of memory");
}

/* A pattern matches any run of whole parts of the path, so a folder's takes all that is in it. */
bool search_excludes(const struct search *search, const char *path) {
    const char *const *glob = NULL;
    for (size_t i = 0; (glob = blob_item(&search->excludes, i, sizeof *glob)); i++) {
        char pattern[4096];
        int length = snprintf(pattern, sizeof pattern, "%s", *glob);
        if (length > 1 && (size_t)length < sizeof pattern && pattern[length - 1] == '/')
            pattern[length - 1] = '\0';
        for (const char *part = path; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
            if (fnmatch(pattern, part, FNM_LEADING_DIR) == 0)
                return true;
    }
    return false;
}

bool search_reads(const struct search *search, char *const *paths, const char *file) {
    struct stat status;
    char real[PATH_MAX];
    char directory[PATH_MAX];
    if (stat(file, &status) != 0 || !realpath(file, real))
        return false;
    for (; *paths; paths++) {
        const char *rest = realpath(*paths, directory) ? after_prefix(real, directory) : NULL;
        if (is_same_file(*paths, &status) ||
            (rest && (rest[0] == '/' || !directory[1]) && !search_excludes(search, file)))
            return true;
    }
    return false;
}

bool image_failed(const struct input *input, size_t container, const char *why) {
    const char *member = fatrt_file_container(input->file, container)->member;
    return complain("%s%s%s%s: %s", input->path, member[0] ? "(" : "", member, member[0] ? ")" : "",
                    why);
}

bool search_visit(struct search *search, const char *path, bool named, fatrt_status status,
                  fatrt_file *file) {
    if (status != FATRT_OK)
        return (status == FATRT_ERROR_UNSUPPORTED && !named) ||
               complain("%s: %s", path, fatrt_inspect_error());
    struct input input = {path, file, fatrt_file_describe(file)};
    const fatrt_problem *problem = NULL;
    for (size_t i = 0; (problem = fatrt_file_problem(file, i)); i++)
        complain("%s%s%s%s: offset %" PRIu64 ": %s", path, problem->member[0] ? "(" : "",
                 problem->member, problem->member[0] ? ")" : "", problem->offset, problem->message);
    bool fine = input.info->problem_count == 0;
    progress_clear();
    if (input.info->image_count || (named && fine)) {
        search->visited++;
        fine = search->visit(search, &input) && fine;
    }
    fatrt_file_close(file);
    return fine;
}

static bool read_file(struct search *search, const char *path, const struct stat *status,
                      bool named) {
    fatrt_file *file = NULL;
    progress_show(path, 0, 0);
    if (S_ISREG(status->st_mode) && zip_is_one(path))
        return zip_search(search, path, (uint64_t)status->st_size);
    fatrt_status opened = fatrt_file_open(path, search->flags, &file);
    return search_visit(search, path, named, opened, file);
}

static int compare_identities(const void *left, const void *right) {
    return memcmp(left, right, sizeof(struct identity));
}

static bool is_new(struct directory_walk *walk, const struct stat *status) {
    struct identity *identity = calloc(1, sizeof *identity);
    struct identity *const *found = NULL;
    if (identity) {
        identity->device = status->st_dev;
        identity->inode = status->st_ino;
        found = tsearch(identity, &walk->seen, compare_identities);
    }
    if (!found)
        walk->fine = complain("out of memory");
    if (found && *found == identity)
        return true;
    free(identity);
    return false;
}

static void enqueue(struct directory_walk *walk, const char *directory, const char *name) {
    const char *slash = directory[0] && directory[strlen(directory) - 1] != '/' ? "/" : "";
    struct stat status;
    char *path = NULL;
    char **slot = NULL;
    if (asprintf(&path, "%s%s%s", directory, slash, name) < 0)
        path = NULL;
    else
        slot = blob_add_item(&walk->queues[lstat(path, &status) == 0 && S_ISLNK(status.st_mode)],
                             sizeof path);
    if (slot) {
        *slot = path;
        return;
    }
    free(path);
    walk->fine = complain("out of memory");
}

static int compare_names(const struct dirent **left, const struct dirent **right) {
    return strcmp((*left)->d_name, (*right)->d_name);
}

/* The queues are stacks, so the names go in backwards. */
static void read_directory(struct directory_walk *walk, const char *path) {
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, compare_names);
    if (count < 0)
        walk->fine = complain("%s: cannot read it: %s", path, strerror(errno));
    while (count-- > 0) {
        const char *name = entries[count]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            enqueue(walk, path, name);
        free(entries[count]);
    }
    free((void *)entries);
}

/* Links come last, so that a file is read once, under its own name. */
static char *next_path(struct directory_walk *walk, bool *is_link) {
    *is_link = walk->queues[0].size == 0;
    struct blob *queue = &walk->queues[*is_link];
    char *path = NULL;
    if (queue->size) {
        queue->size -= sizeof path;
        memcpy((void *)&path, queue->data + queue->size, sizeof path);
    }
    return path;
}

static bool search_directory(struct search *search, const char *root) {
    struct directory_walk walk = {.search = search, .fine = true};
    bool is_link = false;
    enqueue(&walk, "", root);
    for (char *path; (path = next_path(&walk, &is_link)); free(path)) {
        struct stat status;
        bool excluded = search_excludes(search, path);
        if (stat(path, &status) != 0) { /* a link that leads nowhere holds nothing */
            if (!is_link && !excluded)
                walk.fine = complain("%s: cannot read it: %s", path, strerror(errno));
        } else if (!is_new(&walk, &status) || excluded) {
            continue;
        } else if (S_ISDIR(status.st_mode)) {
            read_directory(&walk, path);
        } else if (S_ISREG(status.st_mode) && status.st_size) {
            walk.fine = read_file(search, path, &status, false) && walk.fine;
        }
    }
    tdestroy(walk.seen, free);
    blob_free(&walk.queues[0]);
    blob_free(&walk.queues[1]);
    return walk.fine;
}

bool search_paths(struct search *search, char *const *paths, int count) {
    bool fine = true;
    for (int i = 0; i < count; i++) {
        struct stat status = {0};
        if (search_excludes(search, paths[i]))
            continue;
        bool directory = stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode);
        fine = (directory ? search_directory(search, paths[i])
                          : read_file(search, paths[i], &status, true)) &&
               fine;
    }
    progress_clear();
    blob_free(&search->excludes);
    return fine;
}
