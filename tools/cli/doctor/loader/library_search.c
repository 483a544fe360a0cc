/* Works out which files glibc's loader would load for a program, and why, without running it. */
#include "tools/cli/doctor/loader/library_search.h"

#include "tools/cli/common/command.h"
#include "tools/cli/doctor/loader/loader_cache.h"
#include "util/process/search_path.h"

#include <stdio.h>
#include <stdlib.h>

/* Those of all the common distributions. */
#define DEFAULT_DIRECTORIES                                                                        \
    "/lib/" MULTIARCH ":/usr/lib/" MULTIARCH ":/lib64:/usr/lib64:/lib:/usr/lib"
#define PRELOAD_FILE "/etc/ld.so.preload"

enum {
    MAX_PRELOAD_FILE_SIZE = 64 << 10,
    MAX_CACHE_SIZE = 64 << 20
};

static struct string_list strings, offered;
static enum {
    OFFERS_LAST,
    OFFERS_FIRST,
    NO_OFFERS /* while a program starts, before it can open anything */
} offers;
static struct blob libraries; /* of pointers, which own them */

static struct library *keep(struct library library) {
    struct library **slot = or_exit(blob_add_item(&libraries, sizeof(struct library *)));
    *slot = or_exit(malloc(sizeof library));
    **slot = library;
    return *slot;
}

void library_offer(const char *path) {
    string_list_add(&offered, path);
}

struct search {
    const struct library *requester;
    const char *name;
    bool wants_all;
    struct library *found;
};

static void try_path(struct search *search, const char *path, enum load_reason reason,
                     const struct library *owner) {
    const struct linked_file *file =
        search->wants_all || !search->found ? linked_file_read(path) : NULL;
    struct library **end = &search->found;
    while (*end && (*end)->file != file)
        end = &(*end)->next;
    if (file && !*end)
        *end = keep((struct library){search->name, string_list_add(&strings, path), file,
                                     search->requester, reason, owner, NULL});
}

/* So that a path from a run path such as $ORIGIN/../../lib can be read. */
static void resolve_directory(char path[PATH_MAX]) {
    char real[PATH_MAX];
    const char *name = string_list_add(&strings, strrchr(path, '/'));
    const char *directory =
        string_list_format(&strings, "%.*s", (int)(strlen(path) - strlen(name)), path);
    if (realpath(directory, real) && strlen(real) + strlen(name) < PATH_MAX)
        stpcpy(stpcpy(path, real), name);
}

static void try_list(struct search *search, const char *list, enum load_reason reason,
                     const struct library *owner) {
    char path[PATH_MAX];
    struct search_path directories = search_path_of(list, owner ? owner->path : "");
    while (search_path_next(&directories, search->name, path)) {
        if (owner && strstr(path, "/../") && linked_file_read(path))
            resolve_directory(path);
        try_path(search, path, reason, owner);
    }
}

/* No package opens a driver by its path. */
static void try_offers(struct search *search) {
    for (size_t i = 0; i < offered.count && !is_libcuda(search->name); i++)
        if (strcmp(path_basename(offered.items[i]), search->name) == 0)
            try_path(search, offered.items[i], LOADED_BY_PACKAGE, NULL);
}

static void try_cache(struct search *search) {
    static struct blob cache;
    static bool is_read;
    if (!is_read)
        blob_read_file(&cache, "/etc/ld.so.cache", MAX_CACHE_SIZE);
    is_read = true;
    struct loader_cache entries = loader_cache_of(blob_span(&cache));
    for (const char *path; (path = loader_cache_next(&entries, search->name));)
        try_path(search, path, LOADED_BY_CACHE, NULL);
}

/* An RPATH also serves all that its file loads, unless the requester has a RUNPATH, which serves
 * that file alone. */
static struct library *find(const struct library *requester, const char *name, bool wants_all) {
    struct search search = {requester, name, wants_all, NULL};
    const char *runpath = requester ? requester->file->runpath : NULL;
    if (strchr(name, '/')) {
        try_path(&search, name, LOADED_BY_PATH, NULL);
        return search.found;
    }
    for (const struct library *owner = requester; owner && !runpath; owner = owner->needed_by)
        if (!owner->file->runpath)
            try_list(&search, owner->file->rpath, LOADED_BY_RPATH, owner);
    if (offers == OFFERS_FIRST)
        try_offers(&search);
    try_list(&search, getenv("LD_LIBRARY_PATH"), LOADED_BY_LIBRARY_PATH, NULL);
    try_list(&search, runpath, LOADED_BY_RUNPATH, requester);
    if (offers == OFFERS_LAST)
        try_offers(&search);
    try_cache(&search);
    try_list(&search, DEFAULT_DIRECTORIES, LOADED_BY_DEFAULT, NULL);
    return search.found;
}

const struct library *library_copies(const struct library *requester, const char *name) {
    return find(requester, name, true);
}

const struct library *load_order_find(const struct library *order, const char *name) {
    while (order && strcmp(order->name, name) != 0 && strcmp(library_soname(order), name) != 0)
        order = order->next;
    return order;
}

/* Returns the new entry, or null if the library is there already. */
static struct library *load(struct library **order, const struct library *requester,
                            const char *name) {
    if (load_order_find(*order, name))
        return NULL;
    struct library *library = find(requester, name, false);
    if (!library)
        library = keep((struct library){.name = name, .needed_by = requester});
    for (; *order; order = &(*order)->next)
        if (library->file && (*order)->file == library->file)
            return NULL;
    return *order = library;
}

/* The loader goes breadth first. */
static void load_dependencies(struct library **order, const struct library *from) {
    for (; from; from = from->next)
        for (size_t i = 0; from->file && i < from->file->needed.count; i++)
            load(order, from, from->file->needed.items[i]);
}

/* The loader passes over a preload that it cannot find. */
static void load_preloads(struct library **order, const struct library *program, char *list,
                          enum load_reason reason) {
    for (char *name; (name = strsep(&list, ": \t\n"));) {
        struct library *library = name[0] && find(program, name, false)
                                      ? load(order, program, string_list_add(&strings, name))
                                      : NULL;
        if (library)
            library->reason = reason;
    }
}

static struct library *load_file(struct library **order, const struct library *requester,
                                 const char *path) {
    return load(order, requester,
                string_list_format(&strings, "%s%s", strchr(path, '/') ? "" : "./", path));
}

const struct library *load_order(const struct load_request *request) {
    const char *program = request->program;
    struct library *order = NULL;
    char real[PATH_MAX];
    offers = NO_OFFERS;
    /* A program's $ORIGIN is that of its real path, and a library's that of the path it is given.
     */
    if (program && linked_file_read(program))
        load_file(&order, NULL, realpath(program, real) ? real : program);
    const struct library *first = order;
    const char *preloads = getenv("LD_PRELOAD");
    char *list = or_exit(strdup(preloads ? preloads : ""));
    load_preloads(&order, first, list, LOADED_BY_PRELOAD);
    free(list);
    struct blob text = {0};
    blob_read_file(&text, PRELOAD_FILE, MAX_PRELOAD_FILE_SIZE);
    blob_append_zeros(&text, 1);
    load_preloads(&order, first, text.failed ? NULL : (char *)text.data, LOADED_BY_PRELOAD_FILE);
    blob_free(&text);
    load_dependencies(&order, order);
    offers = request->opens_offers_first ? OFFERS_FIRST : OFFERS_LAST;
    struct library *library = request->library ? load_file(&order, first, request->library) : NULL;
    load_dependencies(&order, library);
    if (library && library->file && request->opened)
        load_dependencies(&order,
                          load(&order, library, string_list_add(&strings, request->opened)));
    offers = OFFERS_LAST;
    return order;
}

void library_describe_reason(const struct library *library, struct text *out) {
    static const char *const names[] = {[LOADED_BY_PATH] = "its path",
                                        [LOADED_BY_PRELOAD] = "LD_PRELOAD",
                                        [LOADED_BY_PRELOAD_FILE] = PRELOAD_FILE,
                                        [LOADED_BY_RPATH] = "the RPATH of ",
                                        [LOADED_BY_LIBRARY_PATH] = "LD_LIBRARY_PATH",
                                        [LOADED_BY_RUNPATH] = "the RUNPATH of ",
                                        [LOADED_BY_PACKAGE] = "the package that has it",
                                        [LOADED_BY_CACHE] = "the loader's cache (ldconfig)",
                                        [LOADED_BY_DEFAULT] = "a default directory"};
    bool has_owner = library->reason == LOADED_BY_RPATH || library->reason == LOADED_BY_RUNPATH;
    text_add(out, "%s%s", names[library->reason],
             has_owner ? path_basename(library->reason_owner->path) : "");
}

void library_describe_removal(const struct library *library, struct text *out) {
    const char *path = library->path;
    int directory = (int)(path_basename(path) - path) - 1;
    switch (library->reason) {
    case LOADED_BY_PRELOAD:
    case LOADED_BY_PRELOAD_FILE:
        text_add(out, "take %s out of ", library->name);
        library_describe_reason(library, out);
        return;
    case LOADED_BY_LIBRARY_PATH:
        text_add(out, "take %.*s out of LD_LIBRARY_PATH", directory, path);
        return;
    case LOADED_BY_RPATH:
    case LOADED_BY_RUNPATH:
        text_add(out, "take %.*s out of ", directory, path);
        library_describe_reason(library, out);
        text_add(out, ", by linking it again or with patchelf");
        return;
    case LOADED_BY_CACHE:
        text_add(out, "take %.*s out of /etc/ld.so.conf.d, or remove %s from it, and run ldconfig",
                 directory, path, path_basename(path));
        return;
    default:
        text_add(out, "remove %s", path);
    }
}
