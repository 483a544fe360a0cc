/* Writes what takes an entry's place: in the output, over the input, or nowhere in a dry run. */
#ifndef TOOLS_CLI_PRUNE_RESULT_H
#define TOOLS_CLI_PRUNE_RESULT_H

#include "tools/cli/common/output.h"
#include "tools/cli/prune/plan.h"

/* The functions print an error on failure. Close it after a failure too. */
struct result {
    const struct job *job;
    const struct entry *entry;
    const char *name; /* for messages */
    struct output output;
    int file;
};

bool result_open(struct result *result, const struct job *job, const struct entry *entry);
/* Gives it its attributes and its name. */
bool result_commit(struct result *result);
void result_close(struct result *result);

/* The rest are not for a dry run. This one copies the regular file at `from`. */
bool result_copy(const struct job *job, const struct entry *entry, const char *from);
/* Makes a hard link to an earlier result, or a copy where that is not possible. */
bool result_link(const struct job *job, const struct entry *entry, const char *earlier);
/* Copies a symbolic link, a pipe, a socket or a device. */
bool result_copy_special(const struct entry *entry);

/* A directory stays writable until it is finished, which gives it its attributes and its times. */
bool result_make_directory(const char *path, mode_t mode);
void result_finish_directory(const struct entry *entry);

#endif
