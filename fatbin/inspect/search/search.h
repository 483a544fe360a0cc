/* The state of a search, which the readers of directories and of packages share. */
#ifndef FATBIN_INSPECT_SEARCH_SEARCH_H
#define FATBIN_INSPECT_SEARCH_SEARCH_H

#include "fatbin/inspect/inspect_error.h"
#include "util/span.h"

#include <sys/stat.h>

struct search {
    fatrt_search_options options;
    size_t error_count;
    struct text first_error;
    bool is_stopped; /* by `on_file` */
};

/* Checks the caller's arguments. `options` may be null. */
fatrt_status search_begin(struct search *search, const char *const *paths, size_t count,
                          const fatrt_search_options *options);
void search_run(struct search *search, const char *const *paths, size_t count);

/* These count an error and pass it to `on_error`. They return false. `member` may be "". */
bool search_error(struct search *search, const char *path, const char *format, ...) PRINTF_LIKE(3);
bool search_member_error(struct search *search, const char *path, const char *member,
                         const char *message);

void search_progress(const struct search *search, const char *path, uint64_t done, uint64_t total);

/* Tells the caller that a glob has kept this from being read. */
void search_excluded(const struct search *search, const char *path);
/* The same for a file or directory, unless it is a file that cannot hold GPU code. */
void search_excluded_path(const struct search *search, const char *path, const struct stat *status);

/* Reads a file of any kind. One that was not named is skipped if it cannot hold GPU code. */
void search_file(struct search *search, const char *path, const struct stat *status, bool is_named);

/* The same for a file that is no package, and is opened by `location`. */
void search_plain_file(struct search *search, const char *location, const char *path,
                       bool is_named);
/* The same for the bytes from a pipe. */
void search_bytes(struct search *search, struct span bytes, const char *path);

void search_directory(struct search *search, const char *root);
/* As search_run, with one record of the files that have been read for all the paths. */
void search_each_file_once(struct search *search, const char *const *paths, size_t count);

#endif
