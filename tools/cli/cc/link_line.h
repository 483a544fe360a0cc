/* What a compiler's command line asks for. */
#ifndef TOOLS_CLI_CC_LINK_LINE_H
#define TOOLS_CLI_CC_LINK_LINE_H

#include "tools/cli/common/string_list.h"

enum strip {
    STRIP_NOTHING,
    STRIP_LOCALS,
    STRIP_ALL
};

struct link_line {
    /* The command, without its images, the options that strip, and nvcc's or hipcc's -o. */
    struct string_list command;
    size_t first_argument; /* after the compiler, and any ccache before it */
    bool is_nvcc, is_hipcc;
    bool offloads; /* it is clang with GPU code, which may link through clang-linker-wrapper */

    bool stops_early; /* before the link */
    bool has_inputs;
    bool is_partial; /* -r */
    bool is_shared;
    bool records_side_files; /* their paths go into the output, as with -gsplit-dwarf */
    bool runs;               /* nvcc -run */
    enum strip strip;        /* which is done afterwards, since reordering needs the symbols */
    const char *output;
    const char *dependency_files[2]; /* the compiler's and the linker's, or null */

    struct string_list images, response_files;
    struct string_list files, libraries,
        directories;                     /* other inputs, and the values of -l and -L */
    struct string_list vendor_libraries; /* as the linker takes them */
    const char *runtime;                 /* likewise a libfatrt that the line names, or null */
    const char *static_cudart, *shared_cudart; /* what asks for each, or null */
    struct string_list strings;                /* what the pointers above point to */
};

/* nvcc and hipcc put their arguments into shell commands, badly quoted. */
static inline bool link_line_uses_shell(const struct link_line *line) {
    return line->is_nvcc || line->is_hipcc;
}

/* `argv` starts with the compiler. Complains of what it cannot read. */
bool link_line_read(struct link_line *line, char *const *argv);
void link_line_free(struct link_line *line);

#endif
