/* Finds the kpack archives of a library where HIP would, and adds their images to the library's. */
#include "fatbin/format/amd/kpack.h"
#include "fatbin/format/amd/msgpack.h"
#include "fatbin/format/host_sections.h"
#include "fatbin/inspect/scan/walk.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define PLACEHOLDER "@GFXARCH@"

enum {
    WRAPPER_SIZE = 24,
    WRAPPER_INDEX_AT = 16,
    MAX_SEARCH_PATHS = 64,
    MAX_ARCHIVES = 256
};

struct archived_image {
    uint64_t index; /* of the library's bundle */
    size_t order;   /* in which HIP tries the archives */
    struct mapped_file *mapping;
    struct image image;
};

struct library {
    const struct region *region;
    uint64_t reference_at;
    struct span name;     /* the start of its keys */
    char *directory;      /* or null, if it has none */
    struct blob images;   /* of struct archived_image */
    size_t archive_count; /* that were tried */
};

static bool narrow_feature(enum feature *own, enum feature of_archive) {
    *own = *own ? *own : of_archive;
    return !of_archive || *own == of_archive;
}

/* HIP opens an archive that is named for a target only on the GPUs that run that target. Returns
 * false if the image is for none of those. */
static bool narrow_target(struct target *own, const struct target *of_archive) {
    const struct amd_processor *known = amd_processor_by_name(own->processor);
    if (!target_is_named(of_archive))
        return true;
    return (strcmp(own->processor, of_archive->processor) == 0 ||
            (known && known->generic && strcmp(known->generic, of_archive->processor) == 0)) &&
           narrow_feature(&own->xnack, of_archive->xnack) &&
           narrow_feature(&own->sramecc, of_archive->sramecc);
}

static bool read_key(const struct library *library, struct span key, uint64_t *index) {
    struct span rest = span_from(key, library->name.size + 1);
    return span_equals(span_slice(key, 0, library->name.size), library->name) &&
           span_is(span_slice(key, library->name.size, 1), "#") && span_take_number(&rest, index) &&
           rest.size == 0;
}

static void read_archive(struct library *library, const char *path, const struct target *named) {
    fatrt_file *file = library->region->file;
    size_t size_before = library->images.size;
    struct archived_image found = {0};
    struct kpack_reader reader;
    struct text why;
    text_clear(&why);
    int error = file_add_mapping(file, path, &found.mapping);
    if (error && error != ENOENT && error != ENOTDIR && error != EISDIR && error != ESPIPE)
        file_add_problem(library->region, library->reference_at,
                         "cannot read its kpack archive %s: %s", path, error_text(error));
    if (error)
        return;
    bool is_open = kpack_open(found.mapping->bytes, &reader, &why);
    for (; is_open && kpack_next(&reader, &found.image, &why);
         mapped_file_touch(found.mapping, 0)) {
        found.order = library->images.size;
        if (read_key(library, reader.key, &found.index) &&
            narrow_target(&found.image.target, named))
            blob_append(&library->images, SPAN_OF(&found));
    }
    if (!is_open || reader.failed)
        file_add_problem(library->region, library->reference_at, "%s: %s", path, why.chars);
    file->out_of_memory |= reader.payloads.failed;
    kpack_close(&reader);
    if (library->images.size == size_before)
        file_drop_mapping(file);
}

static void try_archive(struct library *library, const char *path, const struct target *named) {
    char real[PATH_MAX];
    if (library->archive_count++ < MAX_ARCHIVES)
        read_archive(library, realpath(path, real) ? real : path, named);
    else if (library->archive_count == MAX_ARCHIVES + 1)
        file_add_problem(library->region, library->reference_at,
                         "it has more kpack archives than the limit of %d", MAX_ARCHIVES);
}

static void append_for_glob(struct blob *pattern, struct span text) {
    for (size_t i = 0; i < text.size; i++) {
        if (strchr("*?[\\", text.data[i]))
            blob_append_uint(pattern, '\\', 1);
        blob_append(pattern, span_slice(text, i, 1));
    }
}

/* Tries each file that has a target's name between `start` and `end`. */
static void try_each_target(struct library *library, struct span start, struct span end) {
    struct blob pattern = {0};
    glob_t matches = {0};
    append_for_glob(&pattern, start);
    blob_append(&pattern, span_of_string("*"));
    append_for_glob(&pattern, end);
    blob_append_zeros(&pattern, 1);
    library->region->file->out_of_memory |=
        pattern.failed || glob((const char *)pattern.data, 0, NULL, &matches) == GLOB_NOSPACE;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        struct span path = span_of_string(matches.gl_pathv[i]);
        struct target named;
        if (target_parse_amd(span_slice(path, start.size, path.size - start.size - end.size),
                             &named))
            try_archive(library, matches.gl_pathv[i], &named);
    }
    globfree(&matches);
    blob_free(&pattern);
}

static void try_search_path(struct library *library, struct span stated) {
    bool is_relative = !span_starts_with(stated, "/");
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s%s%.*s", is_relative ? library->directory : "",
                          is_relative ? "/" : "", (int)stated.size, stated.data);
    if ((size_t)length >= sizeof path)
        return;
    const char *placeholder = strstr(path, PLACEHOLDER);
    if (placeholder)
        try_each_target(library, span_slice(span_of_string(path), 0, (size_t)(placeholder - path)),
                        span_of_string(placeholder + strlen(PLACEHOLDER)));
    else
        try_archive(library, path, &(struct target){0});
}

/* Returns whether the variable is set. Its paths have no placeholder. */
static bool try_variable(struct library *library, const char *name) {
    const char *value = secure_getenv(name);
    for (struct span rest = span_of_string(value ? value : ""); rest.size;) {
        struct span stated = span_cut(&rest, ':');
        char path[PATH_MAX];
        if (stated.size && stated.size < sizeof path) {
            snprintf(path, sizeof path, "%.*s", (int)stated.size, stated.data);
            try_archive(library, path, &(struct target){0});
        }
    }
    return value && value[0];
}

/* Says in `searched` where the archives were looked for. */
static void find_archives(struct library *library, struct cursor paths, struct text *searched) {
    if (try_variable(library, "ROCM_KPACK_PATH")) {
        text_add(searched, "ROCM_KPACK_PATH");
        return;
    }
    try_variable(library, "ROCM_KPACK_PATH_PREFIX");
    uint64_t count = msgpack_array(&paths);
    for (uint64_t i = 0; i < count && i < MAX_SEARCH_PATHS; i++) {
        struct span path = span_at_most(msgpack_string(&paths), PATH_MAX);
        if (path.size && i == 0)
            text_add(searched, "%.*s%s", (int)path.size, path.data,
                     count > 1 ? " or its other search paths" : "");
        if (path.size && library->directory)
            try_search_path(library, path);
    }
}

static int compare_images(const void *left, const void *right) {
    const struct archived_image *first = left;
    const struct archived_image *second = right;
    return first->index != second->index ? (first->index > second->index ? 1 : -1)
                                         : (first->order > second->order ? 1 : -1);
}

static int compare_indexes(const void *left, const void *right) {
    uint32_t first = *(const uint32_t *)left;
    uint32_t second = *(const uint32_t *)right;
    return (first > second) - (first < second);
}

/* The indexes of the bundles that the wrappers ask for, in order. */
static void list_indexes(struct span wrappers, struct blob *indexes) {
    for (uint64_t at = 0; span_holds(wrappers, at, WRAPPER_SIZE); at += WRAPPER_SIZE) {
        struct cursor magic = cursor_at(wrappers, at);
        if (cursor_u32(&magic) == KPACK_WRAPPER_MAGIC)
            blob_append(indexes, span_slice(wrappers, at + WRAPPER_INDEX_AT, sizeof(uint32_t)));
    }
    if (indexes->size)
        qsort(indexes->data, indexes->size / sizeof(uint32_t), sizeof(uint32_t), compare_indexes);
}

/* Gives each bundle a container. Returns false if some bundle is in no archive. */
static bool add_containers(const struct library *library, struct span indexes) {
    const struct archived_image *found = NULL;
    struct region archive = *library->region;
    uint64_t last = UINT64_MAX;
    size_t next = 0;
    bool has_all = true;
    for (struct cursor cursor = cursor_at(indexes, 0); cursor_more(&cursor);) {
        uint64_t index = cursor_u32(&cursor);
        for (; (found = blob_item(&library->images, next, sizeof *found)) && found->index <= index;
             next++) {
            if (found->index < index)
                continue;
            if (last != index)
                file_add_container(library->region, library->reference_at);
            last = index;
            archive.mapping = found->mapping;
            archive.end = found->mapping->bytes.size;
            walk_add_checked(&archive, &found->image);
        }
        has_all = has_all && last == index;
    }
    return has_all;
}

/* Only a file that was opened by its own path has one, and HIP follows links to it. */
static char *directory_of(const struct region *region) {
    char *path = region->file->path && !region->depth ? realpath(region->file->path, NULL) : NULL;
    if (path)
        *strrchr(path, '/') = '\0';
    return path;
}

static void add_archived_code(struct library *library, struct cursor paths, struct span indexes) {
    struct text searched;
    struct text why;
    text_clear(&searched);
    text_clear(&why);
    find_archives(library, paths, &searched);
    size_t count = library->images.size / sizeof(struct archived_image);
    if (count)
        qsort(library->images.data, count, sizeof(struct archived_image), compare_images);
    if (add_containers(library, indexes))
        return;
    if (count)
        text_add(&why,
                 "some of its GPU code is in none of the kpack archives at %s; install those "
                 "that were built with it",
                 searched.chars);
    else
        text_add(&why, "its GPU code is in kpack archives, and %s %s; %s",
                 library->directory ? "none that holds it is at" : "fatrt does not follow",
                 searched.chars,
                 library->directory ? "install the package that has them"
                                    : "use the installed library, and not a package or a pipe");
    file_add_unread(library->region, library->reference_at, VENDOR_AMD, why.chars);
}

bool walk_kpack_library(const struct region *outer, struct span reference, struct span wrappers) {
    struct region region = *outer;
    struct blob indexes = {0};
    region.section = KPACK_REFERENCE_SECTION;
    region.is_from_one_source = true;
    list_indexes(wrappers, &indexes);
    region.file->out_of_memory |= indexes.failed;
    if (indexes.size == 0)
        return false;
    struct cursor name = msgpack_find(cursor_at(reference, 0), "kernel_name");
    struct cursor paths = msgpack_find(cursor_at(reference, 0), "kpack_search_paths");
    struct library library = {.region = &region,
                              .reference_at =
                                  region_offset(&region, reference.size ? reference : wrappers),
                              .name = msgpack_string(&name),
                              .directory = directory_of(outer)};
    const char *is_disabled = secure_getenv("ROCM_KPACK_DISABLE");
    if (name.overrun || paths.overrun)
        file_add_unread(&region, library.reference_at, VENDOR_AMD,
                        "its GPU code is in kpack archives, and the section that names them is "
                        "missing or damaged");
    else if (is_disabled && is_disabled[0] && is_disabled[0] != '0')
        file_add_unread(&region, library.reference_at, VENDOR_AMD,
                        "its GPU code is in kpack archives, and HIP opens none while "
                        "ROCM_KPACK_DISABLE is set");
    else
        add_archived_code(&library, paths, blob_span(&indexes));
    region.file->out_of_memory |= library.images.failed;
    free(library.directory);
    blob_free(&library.images);
    blob_free(&indexes);
    return true;
}
