/* Says which copy of a vendor's library was loaded, and what made the loader choose it. */
#include "tools/trace/rules/load_reason.h"

#include "tools/preload/mapping.h"
#include "util/process/dynamic_section.h"
#include "util/process/search_path.h"
#include "util/process/start_failure.h"

#include <stdlib.h>

static const char *library_path = "", *preloads = "";

/* The strings of the first environment stay where they are when a variable is set again. */
void load_reason_read_settings(void) {
    const char *value = getenv("LD_LIBRARY_PATH");
    library_path = value ? value : "";
    value = getenv("LD_PRELOAD");
    preloads = value ? value : "";
}

static bool are_same_file(const char *left, const char *right) {
    struct stat a;
    struct stat b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

/* Whether a directory of the list has that file. `owner` is the file that $ORIGIN refers to. */
static bool leads_to(const char *list, const char *owner, const char *path) {
    static char candidate[PATH_MAX];
    struct search_path directories = search_path_of(list, owner);
    while (search_path_next(&directories, path_basename(path), candidate))
        if (are_same_file(candidate, path))
            return true;
    return false;
}

struct search {
    const char *path;
    int64_t tag;
    struct text *out;
};

/* A RUNPATH turns the same file's RPATH off. */
static bool describe_if_in_search_path(const struct loaded_object *object, void *state) {
    const struct search *search = state;
    const char *strings = dynamic_table(object->dynamic, object->base, DT_STRTAB);
    uint64_t offset = dynamic_value(object->dynamic, search->tag);
    if (!strings || !offset || strcmp(object->path, search->path) == 0 ||
        (search->tag == DT_RPATH && dynamic_value(object->dynamic, DT_RUNPATH)) ||
        !leads_to(strings + offset, object->path, search->path))
        return false;
    text_add(search->out, "the %s of %s", search->tag == DT_RPATH ? "RPATH" : "RUNPATH",
             path_basename(object->path));
    return true;
}

static bool is_in_loader_cache(const char *path) {
    struct span cache = mapping_open("/etc/ld.so.cache");
    bool is_in = cache.size && memmem(cache.data, cache.size, path, strlen(path) + 1);
    mapping_close(cache);
    return is_in;
}

/* In the order in which the loader searches. */
void describe_load_reason(const char *path, struct text *out) {
    if (strstr(preloads, path_basename(path)))
        text_add(out, "LD_PRELOAD");
    else if (objects_any(describe_if_in_search_path, &(struct search){path, DT_RPATH, out}))
        return;
    else if (leads_to(library_path, "", path))
        text_add(out, "LD_LIBRARY_PATH");
    else if (!objects_any(describe_if_in_search_path, &(struct search){path, DT_RUNPATH, out}))
        text_add(out, "%s",
                 is_in_loader_cache(path) ? "the loader's cache (ldconfig)"
                                          : "a path given to dlopen, or a default directory");
}

void describe_library(struct runtime *runtime, struct text *out) {
    static const char *const names[API_COUNT] = {"the driver", "cudart", "HIP"};
    if (!runtime || !runtime->object.start)
        return;
    const char *path = runtime->object.path;
    bool is_static = runtime->is_static;
    int version = runtime_version(runtime);
    text_add(out, "%s%s is %s%s", out->length ? "\n" : "", names[runtime->api],
             is_static ? "linked into " : "", path);
    if (version && runtime->api == API_HIP)
        text_add(out, ", version %d.%d", version / 10000000, version / 100000 % 100);
    else if (version)
        text_add(out, ", for CUDA %d.%d", version / 1000, version % 1000 / 10);
    if (is_static)
        return;
    text_add(out, "%s, found through ",
             is_of_compat_package(path) ? ", of a compatibility package" : "");
    describe_load_reason(path, out);
}
