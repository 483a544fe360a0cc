/* Parses a compiler's command line, to find out what it links and how. */
#ifndef TOOLS_CLI_CC_LINK_LINE_H
#define TOOLS_CLI_CC_LINK_LINE_H

#include "tools/cli/common/string_list.h"

enum strip {
    STRIP_NOTHING,
    STRIP_LOCALS,
    STRIP_ALL
};

struct link_line {
    /* The command, without its images, the options that strip, and an -o that a shell would get. */
    struct string_list command;
    size_t first_argument; /* after the compiler, and any launcher before it */
    bool is_nvcc, is_hipcc;
    bool is_wrapped; /* a launcher or an unknown compiler may hand the command to nvcc */
    bool offloads;   /* it is clang with GPU code, which may link through clang-linker-wrapper */

    bool stops_early; /* before the link */
    bool has_inputs;
    bool is_partial; /* -r */
    bool is_shared;
    bool records_side_files; /* the output records auxiliary files' paths, as with -gsplit-dwarf */
    bool compiles;           /* it has sources among its inputs */
    bool has_lto;            /* -flto, for the host */
    bool collects_sections;  /* --gc-sections */
    bool prefers_archives;   /* for some -l at least */
    bool runs;               /* nvcc -run */
    enum strip strip;        /* done after the link, since reordering needs the symbols */
    const char *output;
    const char *dependency_files[2]; /* the compiler's and the linker's, or null */
    const char *map;                 /* the value of the linker's -Map, or null */

    struct string_list images, response_files, gpu_sources;
    struct string_list files, libraries,
        directories;                           /* other inputs, and the values of -l and -L */
    struct string_list vendor_libraries;       /* as the linker takes them */
    const char *runtime;                       /* the same for a libfatrt on the line, or null */
    const char *static_cudart, *shared_cudart; /* the argument that selects each, or null */
    struct string_list strings;                /* owns the strings above */
};

/* nvcc, hipcc and many wrappers put their arguments into shell commands, badly quoted. */
static inline bool link_line_uses_shell(const struct link_line *line) {
    return line->is_nvcc || line->is_hipcc || line->is_wrapped;
}

/* `argv` starts with the compiler, or with launchers that end at "--then". Prints an error on
 * failure. */
bool link_line_read(struct link_line *line, char *const *argv);
void link_line_free(struct link_line *line);

/* Adds the same command to `command`, as the user would have run it without fatrt. */
void link_line_as_given(char *const *argv, struct string_list *command);

#endif
