/* Writes output files atomically: through a temporary file that gets its name once it is whole. */
#ifndef TOOLS_CLI_COMMON_OUTPUT_H
#define TOOLS_CLI_COMMON_OUTPUT_H

#include "util/span.h"

#include <stdio.h>
#include <sys/stat.h>

/* Starts zeroed. Each function prints an error on failure. */
struct output {
    const char *path;
    char *destination; /* `path`, with its symbolic links followed */
    struct temporary_file *temporary;
    FILE *file;
};

bool is_same_file(const char *path, const struct stat *other);

/* Whether a rename to `path` would be wrong: it is "-", a directory, a device or a pipe, or a link
 * such as /dev/stdout to a standard stream. */
bool output_is_special(const char *path);

/* A kind of file that a command writes, and so may replace. */
struct file_kind {
    const char *name; /* "a fatbin" */
    bool (*matches)(struct span bytes);
};

/* Refuses a path that names one of `inputs`, which ends with a null, or a file that is neither
 * empty nor of that kind. */
bool output_may_replace(const char *path, const struct file_kind *kind, char *const *inputs);

/* Gives the open file the owner, the mode and the ACL of the file at `path`, as far as we may.
 * False if there is none. */
bool copy_permissions(const char *path, int file);

/* The same, but the file gets `mode` if there is none. If `mode` is executable the file is too,
 * even if the old one was not, as a file from mktemp is not. */
void keep_permissions(const char *path, int file, mode_t mode);

/* A symbolic link is followed, and a file that is replaced keeps its permissions. */
bool output_open(struct output *output, const char *path);
/* Closes the file, and checks that all of it was written. */
bool output_close(struct output *output);
/* Gives a closed output its real name. */
bool output_commit(struct output *output);
/* The same for two that must match. Neither an interrupt nor another process that commits the same
 * two can come between them. */
bool output_commit_pair(struct output *first, struct output *second);
/* Removes whatever was not committed. */
void output_discard(struct output *output);

/* All the steps in one call. It is thread-safe. */
bool output_write_file(const char *path, struct span bytes);

#endif
