/* Finds the files that a command reads: those named, and those in folders and zip files. */
#ifndef TOOLS_CLI_INSPECT_INPUTS_H
#define TOOLS_CLI_INSPECT_INPUTS_H

#include "util/blob.h"

#include <fatrt/inspect.h>

struct input {
    const char *path; /* for a zip's member, the zip's path, a slash and its name */
    const fatrt_file *file;
    const fatrt_file_info *info;
};

/* A command's request starts with this. */
struct search {
    uint32_t flags;       /* FATRT_OPEN_* */
    struct blob excludes; /* of const char * */
    size_t visited;
    /* Gets each file that was named, and each other one with GPU code. It complains of its own
     * trouble, and returns false then. */
    bool (*visit)(struct search *search, const struct input *input);
};

/* The options that every reading command has. */
#define SEARCH_OPTIONS                                                                             \
    {"exclude", required_argument, NULL, 'x'}, {"deep", no_argument, NULL, 'D'},                   \
        {"help", no_argument, NULL, 'h'}
#define SEARCH_USAGE                                                                               \
    "  --exclude GLOB    skip the files and folders that match, such as 'libcublas*'\n"            \
    "  --deep            read bare zstd frames whole, to show their targets' suffixes\n"           \
    "\nA PATH is GPU code, an object, archive, library or program, a wheel or zip, or a folder.\n"

bool search_apply_option(struct search *search, int option);

/* Goes on after trouble, and returns false if there was any. Frees the search's lists. */
bool search_paths(struct search *search, char *const *paths, int count);

/* Complains of an image in that container. Returns false. */
bool image_failed(const struct input *input, size_t container, const char *why);

/* Whether the file is one of the paths, which end with a null, or lies in a directory among them.
 */
bool search_reads(const struct search *search, char *const *paths, const char *file);

bool search_excludes(const struct search *search, const char *path);

/* Reports the problems of a file that has been opened with `status`, visits it and closes it. */
bool search_visit(struct search *search, const char *path, bool named, fatrt_status status,
                  fatrt_file *file);

#endif
