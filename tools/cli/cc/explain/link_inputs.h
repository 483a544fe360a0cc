/* Finds a link's inputs as the linker would, and visits each object and shared library. */
#ifndef TOOLS_CLI_CC_EXPLAIN_LINK_INPUTS_H
#define TOOLS_CLI_CC_EXPLAIN_LINK_INPUTS_H

#include "fatbin/format/host_sections.h"
#include "fatbin/inspect/elf/elf_file.h"
#include "tools/cli/cc/link_line.h"

enum input_kind {
    INPUT_OBJECT,
    INPUT_SHARED_LIBRARY,
    INPUT_BITCODE /* for clang's LTO; it has bytes, but no sections or symbols */
};

struct link_input {
    enum input_kind kind;
    const char *path; /* of the file, which may be an archive */
    const char *name; /* the same, or "archive(member)" */
    bool is_member;   /* so the link may not use it */
    struct elf_file file;
};

static inline bool is_device_runtime(const struct link_input *input) {
    return after_prefix(path_basename(input->path), "libcudadevrt");
}

typedef void link_input_fn(void *scan, const struct link_input *input);

/* Passes over an input that is missing, which the linker reports. Prints an error and returns false
 * if one could not be read for a passing reason. */
bool link_inputs_visit(const struct link_line *line, link_input_fn *visit, void *scan);

/* Whether the test holds for some input. It reads no more than it must. */
bool link_inputs_any(const struct link_line *line, bool (*test)(const struct link_input *input));

/* Prints the first few names, with commas between them, to standard error. */
void print_names(const struct string_list *names, const char *if_none);

#endif
