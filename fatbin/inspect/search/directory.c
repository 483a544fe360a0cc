/* Walks directory trees for a search, and reads each file in them once. */
#include "fatbin/inspect/search/search.h"

#include "fatbin/inspect/search/content.h"
#include "fatbin/inspect/search/layout/saved_image.h"
#include "util/blob.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct identity {
    dev_t device;
    ino_t inode;
};

struct directory_walk {
    struct search *search;
    void *seen;            /* a tsearch tree of identities */
    struct blob queues[2]; /* of the paths still to read: symbolic links are in the second */
};

static int compare_identities(const void *left, const void *right) {
    return memcmp(left, right, sizeof(struct identity));
}

static bool is_new(struct directory_walk *walk, const char *path, const struct stat *status) {
    struct identity *identity = calloc(1, sizeof *identity);
    struct identity *const *found = NULL;
    if (identity) {
        identity->device = status->st_dev;
        identity->inode = status->st_ino;
        found = tsearch(identity, &walk->seen, compare_identities);
    }
    if (!found)
        search_error(walk->search, path, "out of memory");
    if (found && *found == identity)
        return true;
    free(identity);
    return false;
}

static bool is_symbolic_link(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

static void enqueue(struct directory_walk *walk, const char *directory, const char *name) {
    const char *slash = directory[0] && directory[strlen(directory) - 1] != '/' ? "/" : "";
    char *path = NULL;
    char **slot = NULL;
    if (asprintf(&path, "%s%s%s", directory, slash, name) < 0)
        path = NULL;
    else
        slot = blob_add_item(&walk->queues[is_symbolic_link(path)], sizeof path);
    if (slot) {
        *slot = path;
        return;
    }
    free(path);
    search_error(walk->search, directory[0] ? directory : name, "out of memory");
}

static int compare_names(const struct dirent **left, const struct dirent **right) {
    return strcmp((*left)->d_name, (*right)->d_name);
}

struct directory_layout {
    struct layout layout;
    struct directory_walk *walk;
    const char *path;
    int directory;
};

static int open_in_layout(struct layout *layout, const char *name, struct extent *extent) {
    const struct directory_layout *self = (const struct directory_layout *)layout;
    struct stat status;
    if (fstatat(self->directory, name, &status, 0) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return ENOENT;
    *extent = (struct extent){openat(self->directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK), 0,
                              (uint64_t)status.st_size};
    if (extent->file < 0)
        return errno;
    is_new(self->walk, self->path, &status);
    return 0;
}

/* Reads the container images that are saved in the directory. Their files then count as seen. */
static void read_layout(struct directory_walk *walk, const char *path) {
    struct budget budget = budget_for(0);
    struct directory_layout layout = {{open_in_layout, &budget, .is_directory = true},
                                      walk,
                                      path,
                                      open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    char *name = strndup(path, length);
    struct stat blobs;
    if (layout.directory < 0 || !name)
        search_error(walk->search, path, "cannot read it: %s", error_text(errno));
    else if (saved_image_read(&(struct item){.search = walk->search, .path = name, .name = name},
                              &layout.layout) &&
             fstatat(layout.directory, IMAGE_BLOBS, &blobs, 0) == 0)
        is_new(walk, path, &blobs);
    free(name);
    if (layout.directory >= 0)
        close(layout.directory);
}

/* The queues are stacks, so the names go in backwards. */
static void read_directory(struct directory_walk *walk, const char *path) {
    struct dirent **entries = NULL;
    bool may_be_layout = false;
    int count = scandir(path, &entries, NULL, compare_names);
    if (count < 0)
        search_error(walk->search, path, "cannot read it: %s", error_text(errno));
    while (count-- > 0) {
        const char *name = entries[count]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            enqueue(walk, path, name);
        may_be_layout |= saved_image_is_marked_by(name);
        free(entries[count]);
    }
    free((void *)entries);
    if (may_be_layout)
        read_layout(walk, path);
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

static void read_path(struct directory_walk *walk, const char *path, bool is_link) {
    struct stat status;
    bool is_excluded = fatrt_search_excludes(&walk->search->options, path);
    if (stat(path, &status) != 0) {
        if (!is_link && !is_excluded) /* a dangling link is no error */
            search_error(walk->search, path, "cannot read it: %s", error_text(errno));
        return;
    }
    if (!(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)) || !is_new(walk, path, &status))
        return;
    if (is_excluded)
        search_excluded_path(walk->search, path, &status);
    else if (S_ISDIR(status.st_mode))
        read_directory(walk, path);
    else if (status.st_size || content_of((struct span){0}, path, false).kind != CONTENT_OTHER)
        search_file(walk->search, path, &status, false);
}

static void read_tree(struct directory_walk *walk, const char *root) {
    bool is_link = false;
    enqueue(walk, "", root);
    for (char *path; (path = next_path(walk, &is_link)); free(path))
        if (!walk->search->is_stopped)
            read_path(walk, path, is_link);
}

static void end_walk(struct directory_walk *walk) {
    tdestroy(walk->seen, free);
    blob_free(&walk->queues[0]);
    blob_free(&walk->queues[1]);
}

void search_directory(struct search *search, const char *root) {
    struct directory_walk walk = {.search = search};
    read_tree(&walk, root);
    end_walk(&walk);
}

/* In the order in which they are read. Directories are last, since a walk skips a file without GPU
 * code, and one that was named must be reported. */
enum root_kind {
    ROOT_FILE,
    ROOT_LINK,
    ROOT_DIRECTORY
};

static void read_root_if(enum root_kind wanted, struct directory_walk *walk, const char *path) {
    struct stat status = {0};
    bool exists = stat(path, &status) == 0;
    enum root_kind kind = S_ISDIR(status.st_mode)  ? ROOT_DIRECTORY
                          : is_symbolic_link(path) ? ROOT_LINK
                                                   : ROOT_FILE;
    if (kind != wanted)
        return;
    if (fatrt_search_excludes(&walk->search->options, path)) {
        if (exists && kind == ROOT_FILE) /* as in a directory, its links are excluded with it */
            is_new(walk, path, &status);
        search_excluded(walk->search, path);
    } else if (kind == ROOT_DIRECTORY) {
        read_tree(walk, path);
    } else if (!exists || is_new(walk, path, &status)) {
        search_file(walk->search, path, &status, true);
    }
}

void search_each_file_once(struct search *search, const char *const *paths, size_t count) {
    struct directory_walk walk = {.search = search};
    for (enum root_kind kind = ROOT_FILE; kind <= ROOT_DIRECTORY; kind++)
        for (size_t i = 0; i < count && !search->is_stopped; i++)
            read_root_if(kind, &walk, paths[i]);
    end_walk(&walk);
}
