/* Finds the installed package that a file belongs to, from pip's and conda's records. */
#ifndef FATBIN_INSPECT_SEARCH_SUMMARY_DISTRIBUTIONS_H
#define FATBIN_INSPECT_SEARCH_SUMMARY_DISTRIBUTIONS_H

#include "fatbin/inspect/search/path_map.h"
#include "util/blob.h"
#include "util/string_set.h"

/* Starts zeroed. */
struct distributions {
    struct string_set directories; /* whose records have been read */
    struct string_set names;
    struct path_map files; /* of struct installed_file */
    bool out_of_memory;
};

/* A name and version such as "torch 2.9.0", which is the same pointer for all files of one
 * installation; or null. The records are those in the directories above the file. */
const char *distribution_of(struct distributions *all, const char *path);
void distributions_free(struct distributions *all);

/* The length of the path up to the end of NAME in ".../site-packages/NAME/...", or 0. */
size_t python_package_length(const char *path);

#endif
