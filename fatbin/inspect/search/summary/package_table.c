/* Decides which package each file of a search belongs to. */
#include "fatbin/inspect/search/summary/package.h"

#include "util/text.h"

#include <fnmatch.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

bool is_binary_package(const char *path) {
    return fnmatch("*.@(whl|conda|tar.bz2|deb|rpm)", path, FNM_EXTMATCH) == 0 &&
           fnmatch("*.src.rpm", path, 0) != 0;
}

/* Each name is in a set, so its address identifies it. */
static int compare_packages(const void *left, const void *right) {
    uintptr_t first = (uintptr_t)((const struct package *)left)->name;
    uintptr_t second = (uintptr_t)((const struct package *)right)->name;
    return (first > second) - (first < second);
}

static struct package *find_or_add(struct package_table *table, struct package wanted) {
    struct package *const *found = tfind(&wanted, &table->by_name, compare_packages);
    if (found)
        return *found;
    struct package *package = malloc(sizeof *package);
    if (package) {
        *package = wanted;
        if (tsearch(package, &table->by_name, compare_packages)) {
            blob_append(&table->packages, (struct span){(uint8_t *)&package, sizeof(void *)});
            return package;
        }
    }
    free(package);
    table->out_of_memory = true;
    return NULL;
}

static struct package *package_at_path(struct package_table *table, const char *path, size_t length,
                                       fatrt_package_kind kind, struct package *archive) {
    char *name = strndup(path, length);
    struct package wanted = {.name = name ? string_set_add(&table->strings, name) : "",
                             .kind = kind,
                             .archive = archive};
    table->out_of_memory |= !name;
    free(name);
    struct package *package = find_or_add(table, wanted);
    const char *rest = package ? after_prefix(table->root, package->name) : NULL;
    if (rest && !rest[strspn(rest, "/")]) /* an image's directory is named without its slash */
        package->was_named = true;
    return package;
}

/* Null unless the path is that of an installed file. */
static struct package *installed_package_of(struct package_table *table, const char *path) {
    if (!table->root_is_directory)
        return NULL;
    const char *name = distribution_of(&table->distributions, path);
    size_t length = python_package_length(path);
    if (name)
        return find_or_add(table,
                           (struct package){.name = name, .kind = FATRT_PACKAGE_DISTRIBUTION});
    return length ? package_at_path(table, path, length, FATRT_PACKAGE_DISTRIBUTION, NULL) : NULL;
}

void package_table_enter_root(struct package_table *table, const char *root) {
    struct stat status;
    table->root = root;
    table->root_is_directory = stat(root, &status) == 0 && S_ISDIR(status.st_mode);
    table->archive_path = NULL;
}

void package_table_enter_archive(struct package_table *table, const char *path) {
    table->archive_path = string_set_add(&table->strings, path);
    table->archive = installed_package_of(table, path);
    if (!table->archive)
        table->archive = package_at_path(table, path, strlen(path), FATRT_PACKAGE_ARCHIVE, NULL);
}

/* An archive such as a container image may hold many Python packages. */
static struct package *package_in_archive(struct package_table *table, const char *path,
                                          const char *member) {
    size_t length = python_package_length(member);
    return length && table->archive && table->archive->kind == FATRT_PACKAGE_ARCHIVE &&
                   !is_binary_package(table->archive_path)
               ? package_at_path(table, path, (size_t)(member - path) + length,
                                 FATRT_PACKAGE_DISTRIBUTION, table->archive)
               : table->archive;
}

struct package *package_of(struct package_table *table, const char *path) {
    const char *member = table->archive_path ? after_prefix(path, table->archive_path) : NULL;
    if (member && (!member[0] || member[0] == '/'))
        return package_in_archive(table, path, member);
    struct package *package = installed_package_of(table, path);
    return package
               ? package
               : package_at_path(
                     table, table->root, strlen(table->root),
                     table->root_is_directory ? FATRT_PACKAGE_DIRECTORY : FATRT_PACKAGE_FILE, NULL);
}

static void free_package(void *package) {
    blob_free(&((struct package *)package)->results);
    free(package);
}

void package_table_free(struct package_table *table) {
    tdestroy(table->by_name, free_package);
    blob_free(&table->packages);
    string_set_free(&table->strings);
    distributions_free(&table->distributions);
}
