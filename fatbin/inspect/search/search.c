/* Searches: opens each file that is found, and passes it and its errors to the caller. */
#include "fatbin/inspect/search/search.h"

#include "fatbin/inspect/options.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

static bool glob_matches(const char *glob, const char *path) {
    char pattern[PATH_MAX];
    int length = snprintf(pattern, sizeof pattern, "%s", glob);
    if (length > 1 && (size_t)length < sizeof pattern && pattern[length - 1] == '/')
        pattern[length - 1] = '\0';
    for (const char *rest = path; rest; rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL)
        if (fnmatch(pattern, rest, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

int fatrt_search_excludes(const fatrt_search_options *options, const char *path) {
    fatrt_search_options ours;
    if (!path || OPTIONS_COPY(ours, options) != FATRT_OK)
        return false;
    for (size_t i = 0; ours.excludes && i < ours.exclude_count; i++)
        if (ours.excludes[i] && glob_matches(ours.excludes[i], path))
            return true;
    return false;
}

bool search_error(struct search *search, const char *path, const char *format, ...) {
    struct text message;
    va_list args;
    va_start(args, format);
    text_clear(&message);
    text_add_va(&message, format, args);
    va_end(args);
    if (search->error_count++ == 0)
        text_add(&search->first_error, "%s: %s", path, message.chars);
    if (search->options.on_error)
        search->options.on_error(search->options.user, path, message.chars);
    return false;
}

bool search_member_error(struct search *search, const char *path, const char *member,
                         const char *message) {
    struct text name;
    text_clear(&name);
    text_add(&name, "%s(%s)", path, member);
    return search_error(search, member[0] ? name.chars : path, "%s", message);
}

void search_progress(const struct search *search, const char *path, uint64_t done, uint64_t total) {
    if (search->options.on_progress)
        search->options.on_progress(search->options.user, path, done, total);
}

void search_excluded(const struct search *search, const char *path) {
    if (search->options.on_excluded)
        search->options.on_excluded(search->options.user, path);
}

static void pass_file(struct search *search, fatrt_status status, fatrt_file *file,
                      const char *path, bool is_named) {
    const fatrt_search_options *options = &search->options;
    if (status != FATRT_OK) {
        if (is_named || status != FATRT_ERROR_UNSUPPORTED)
            search_error(search, path, "%s", fatrt_inspect_error());
        return;
    }
    const fatrt_file_info *info = fatrt_file_describe(file);
    const fatrt_problem *problem = NULL;
    for (size_t i = 0; (problem = fatrt_file_problem(file, i)); i++) {
        struct text message;
        text_clear(&message);
        text_add(&message, "offset %" PRIu64 ": %s", problem->offset, problem->message);
        search_member_error(search, path, problem->member, message.chars);
    }
    if (options->on_file && (info->image_count || (is_named && !info->problem_count)))
        search->is_stopped = options->on_file(options->user, path, file) != 0;
    if (fatrt_file_verify(file) != FATRT_OK)
        search_error(search, path, "%s", fatrt_inspect_error());
    fatrt_file_close(file);
}

void search_plain_file(struct search *search, const char *location, const char *path,
                       bool is_named) {
    fatrt_file *file = NULL;
    fatrt_status status = fatrt_file_open(location, (uint32_t)search->options.flags, &file);
    pass_file(search, status, file, path, is_named);
}

void search_bytes(struct search *search, struct span bytes, const char *path) {
    fatrt_file *file = NULL;
    fatrt_status status =
        fatrt_file_open_memory(bytes.data, bytes.size, (uint32_t)search->options.flags, &file);
    pass_file(search, status, file, path, true);
}

static bool has_strings(const char *const *strings, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strings || !strings[i])
            return false;
    return true;
}

fatrt_status search_begin(struct search *search, const char *const *paths, size_t count,
                          const fatrt_search_options *options) {
    *search = (struct search){0};
    fatrt_status status = OPTIONS_COPY(search->options, options);
    if (status != FATRT_OK)
        return status;
    if (!has_strings(paths, count) ||
        !has_strings(search->options.excludes, search->options.exclude_count))
        return failure(FATRT_ERROR_INVALID_ARGUMENT, "a path or a glob is null");
    /* Otherwise each file in a directory would look like one that holds no GPU code. */
    if (search->options.flags & ~(uint64_t)FATRT_OPEN_DEEP)
        return failure(FATRT_ERROR_UNSUPPORTED, "the options set a flag that this release lacks");
    return FATRT_OK;
}

void search_run(struct search *search, const char *const *paths, size_t count) {
    for (size_t i = 0; i < count && !search->is_stopped; i++) {
        struct stat status = {0};
        bool is_directory = stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode);
        if (fatrt_search_excludes(&search->options, paths[i]))
            search_excluded(search, paths[i]);
        else if (is_directory)
            search_directory(search, paths[i]);
        else
            search_file(search, paths[i], &status, true);
    }
}

fatrt_status fatrt_search(const char *const *paths, size_t count,
                          const fatrt_search_options *options) {
    struct search search;
    fatrt_status status = search_begin(&search, paths, count, options);
    if (status != FATRT_OK)
        return status;
    (search.options.each_file_once ? search_each_file_once : search_run)(&search, paths, count);
    return search.error_count ? failure(FATRT_ERROR_IO, "%s", search.first_error.chars) : FATRT_OK;
}
