/* Finds the installed package that a file belongs to, from pip's and conda's records. A record that
 * cannot be read changes only how files are grouped, so it is no error. */
#include "fatbin/inspect/search/summary/distributions.h"

#include "util/text.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_RECORD_SIZE = 256 << 20
};

struct installed_file {
    struct path_key key;
    const char *distribution;
};

/* A line of RECORD is CSV: the path, in quotes if it has a comma, and then its hash and size. */
static struct span path_in_wheel_record(struct span line) {
    if (!span_starts_with(line, "\""))
        return span_cut(&line, ',');
    line = span_from(line, 1);
    return span_cut(&line, '"');
}

/* conda and mamba write each of a package's files as a JSON string on a line of its own. */
static struct span path_in_conda_record(struct span line) {
    span_cut(&line, '"');
    struct span path = span_cut(&line, '"');
    return span_starts_with(line, ":") ? (struct span){0} : path;
}

static const struct record_kind {
    const char *directory, *pattern, *file;
    struct span (*path_in)(struct span line);
} record_kinds[] = {{"", "*-*.dist-info", "/RECORD", path_in_wheel_record},
                    {"conda-meta/", "*-*-*.json", "", path_in_conda_record}};

static void add_file(struct distributions *all, const char *directory, struct span relative,
                     const char *distribution) {
    struct blob path = {0};
    blob_append(&path, span_of_string(directory));
    blob_append(&path, relative);
    struct installed_file *file =
        path.failed
            ? NULL
            : (struct installed_file *)path_map_add(&all->files, blob_span(&path), sizeof *file);
    all->out_of_memory |= !file;
    if (file && !file->distribution)
        file->distribution = distribution;
    blob_free(&path);
}

/* "torch-2.9.0.dist-info" and "libtorch-2.9.0-cuda_0.json" give "torch 2.9.0" and "libtorch 2.9.0".
 * The directory comes first in the set, to keep two installations of one release apart. */
static const char *keep_name(struct distributions *all, const struct record_kind *kind,
                             const char *directory, const char *entry) {
    struct text name;
    text_clear(&name);
    text_add(&name, "%.2048s", directory);
    size_t start = name.length;
    text_add(&name, "%s", entry);
    *strrchr(name.chars, kind->file[0] ? '.' : '-') = '\0';
    *strrchr(name.chars, '-') = ' ';
    const char *kept = string_set_add(&all->names, name.chars);
    return kept[0] ? kept + start : kept;
}

static void read_record(struct distributions *all, const struct record_kind *kind,
                        const char *directory, const char *entry) {
    struct blob bytes = {0};
    struct stat status;
    struct text path;
    text_clear(&path);
    text_add(&path, "%s%s%s%s", directory, kind->directory, entry, kind->file);
    if (stat(path.chars, &status) == 0 && S_ISREG(status.st_mode) &&
        blob_read_file(&bytes, path.chars, MAX_RECORD_SIZE) == 0) {
        const char *name = keep_name(all, kind, directory, entry);
        for (struct span rest = blob_span(&bytes); rest.size;) {
            struct span file = kind->path_in(span_cut(&rest, '\n'));
            if (file.size)
                add_file(all, directory, file, name);
        }
    }
    blob_free(&bytes);
}

/* The directory is "" or ends with a slash. */
static void read_records(struct distributions *all, const char *directory) {
    if (string_set_find(&all->directories, directory))
        return;
    string_set_add(&all->directories, directory);
    for (const struct record_kind *kind = record_kinds;
         kind < record_kinds + COUNT_OF(record_kinds); kind++) {
        struct dirent **entries = NULL;
        struct text path;
        text_clear(&path);
        text_add(&path, "%s%s.", directory, kind->directory);
        int count = scandir(path.chars, &entries, NULL, alphasort);
        for (int i = 0; i < count; i++) {
            if (fnmatch(kind->pattern, entries[i]->d_name, 0) == 0)
                read_record(all, kind, directory, entries[i]->d_name);
            free(entries[i]);
        }
        free((void *)entries);
    }
}

/* The nearest record is read first, and so names a file that two list. */
const char *distribution_of(struct distributions *all, const char *path) {
    char *directory = strdup(path);
    all->out_of_memory |= !directory;
    for (char *slash; directory && (slash = strrchr(directory, '/')); *slash = '\0') {
        slash[1] = '\0';
        read_records(all, directory);
    }
    if (path[0] != '/')
        read_records(all, "");
    free(directory);
    all->out_of_memory |= all->directories.failed || all->names.failed;
    const struct installed_file *file =
        (const struct installed_file *)path_map_find(&all->files, span_of_string(path));
    return file ? file->distribution : NULL;
}

void distributions_free(struct distributions *all) {
    string_set_free(&all->directories);
    string_set_free(&all->names);
    path_map_free(&all->files);
}

size_t python_package_length(const char *path) {
    static const char *const parents[] = {"site-packages/", "dist-packages/"};
    for (size_t i = 0; i < COUNT_OF(parents); i++) {
        const char *parent = strstr(path, parents[i]);
        const char *name = parent ? parent + strlen(parents[i]) : "";
        if (name[0])
            return (size_t)(name - path) + strcspn(name, "/");
    }
    return 0;
}
