/* Files that are written whole or not at all. */
#ifndef TOOLS_CLI_OUTPUT_H
#define TOOLS_CLI_OUTPUT_H

#include "fatbin/span.h"

#include <stdio.h>
#include <sys/stat.h>

/* Starts zeroed. Each step complains of its own failure. */
struct output {
    const char *path;
    char *temporary;
    FILE *file;
};

bool is_same_file(const char *path, const struct stat *other);

/* Whether a rename to `path` would be wrong: it is "-", a folder, a device or a pipe, or a link
 * such as /dev/stdout to a standard stream. */
bool output_is_no_file(const char *path);

bool output_open(struct output *output, const char *path);
/* Ends the writing, and checks that all of it arrived. */
bool output_close(struct output *output);
/* Gives a closed output its real name. */
bool output_commit(struct output *output);
/* Removes whatever was not committed. */
void output_discard(struct output *output);

/* All the steps at once. Threads may call it. */
bool output_write_whole(const char *path, struct span bytes);

#endif
