/* The packages of a summary, and the checks of their files. */
#ifndef FATBIN_INSPECT_SEARCH_SUMMARY_PACKAGE_H
#define FATBIN_INSPECT_SEARCH_SUMMARY_PACKAGE_H

#include "fatbin/inspect/search/summary/distributions.h"

#include <fatrt/inspect.h>

/* One file on one GPU. The strings are the package table's. */
struct file_result {
    const char *path, *rule, *fix;
    size_t gpu;
    fatrt_check_info info;
    /* What the files share that are builds of one thing for different GPUs or toolkits, or null. */
    const char *variant;
    bool is_unused; /* a program would use other files of the package on this GPU */
};

struct package {
    const char *name;
    fatrt_package_kind kind;
    struct package *archive; /* that it is a part of, or null */
    bool was_named, has_exclusions;
    bool has_code, runs_code;       /* of any vendor; on some GPU. Its parts count. */
    const char *error_file, *error; /* the first thing in it that could not be read, or null */
    struct blob results;            /* of struct file_result */
};

/* Starts zeroed. */
struct package_table {
    struct blob packages; /* of struct package *, in the order of the search */
    void *by_name;        /* a tsearch tree of the same */
    struct string_set strings;
    struct distributions distributions;
    const char *root; /* the named path that is being searched */
    bool root_is_directory;
    const char *archive_path; /* of the latest archive, or null */
    struct package *archive;
    bool out_of_memory;
};

static inline struct package *package_at(const struct package_table *table, size_t index) {
    struct package *const *package = blob_item(&table->packages, index, sizeof(struct package *));
    return package ? *package : NULL;
}

static inline struct file_result *package_result(const struct package *package, size_t index) {
    return blob_item(&package->results, index, sizeof(struct file_result));
}

/* package_table.c. `package_of` finds or adds the package of a path, and gives null if memory ran
 * out. */
void package_table_enter_root(struct package_table *table, const char *root);
void package_table_enter_archive(struct package_table *table, const char *path);
struct package *package_of(struct package_table *table, const char *path);
void package_table_free(struct package_table *table);
/* Whether the path's extension is that of a package manager's binary package. */
bool is_binary_package(const char *path);

/* file_result.c */
void package_add_check(struct package_table *table, const char *path, const fatrt_file *file,
                       size_t gpu, const fatrt_check *check);

/* package_verdict.c. The first sets `is_unused` in the results. The second fills in one verdict for
 * each GPU, and returns false if the package is of no interest. */
void package_find_unused_files(const struct package *package);
bool package_decide(const struct package_table *table, const struct package *package,
                    const fatrt_summary_options *options, fatrt_package_verdict *verdicts);

#endif
