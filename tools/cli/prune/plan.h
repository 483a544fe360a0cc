/* Lists all that `fatrt prune` will visit and where each thing goes, before anything is written. */
#ifndef TOOLS_CLI_PRUNE_PLAN_H
#define TOOLS_CLI_PRUNE_PLAN_H

#include "tools/cli/prune/job.h"

/* Anything that has a name: a file, a directory, a symbolic link, a pipe or a device. */
struct entry {
    const char *path;
    const char *destination; /* `path` without -o */
    struct stat status;      /* of what a named link leads to */
    bool is_named, is_excluded;
};

/* Starts zeroed. */
struct plan {
    struct blob entries;       /* a directory comes before what is in it */
    struct string_list inputs; /* the identities of what was named */
    struct string_list strings;
    bool output_is_directory; /* into which each input goes by its name */
    bool has_records;
};

/* An input that cannot be read gets an error and a row, and is left out. False, after an error is
 * printed, if the output is refused. */
bool plan_make(struct plan *plan, struct job *job);
void plan_free(struct plan *plan);

/* Null past the last. */
static inline const struct entry *plan_entry(const struct plan *plan, size_t index) {
    return blob_item(&plan->entries, index, sizeof(struct entry));
}

/* Whether the existing file is an input, or lies in one. */
bool plan_contains(const struct plan *plan, const char *path);

/* Whether it is the RECORD of an installed Python package. */
bool entry_is_record(const struct entry *entry);

#endif
