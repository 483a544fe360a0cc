/* Declares the checks for each kind of fault. Each prints nothing unless it finds its own. */
#ifndef TOOLS_CLI_CC_EXPLAIN_FAULTS_H
#define TOOLS_CLI_CC_EXPLAIN_FAULTS_H

#include "tools/cli/cc/explain/explain.h"
#include "tools/cli/cc/explain/link_inputs.h"

/* These are for a link that has failed with these messages. */
typedef void explain_fn(const struct link_line *line, struct span messages);
explain_fn explain_device_link, explain_kernel_stubs, explain_host_lto, explain_cudart;
void explain_overflow(const struct link_line *line, struct span messages, bool gpu_code_is_last);

struct linked_output {
    struct elf_file file;
    const struct initializers *initializers;
};

/* These are for a link that has succeeded, and return false after an error. They read the inputs
 * only if the output gives a reason to. */
typedef bool check_fn(const struct link_line *line, const struct linked_output *output);
check_fn check_cudart, check_device_link, check_offload_link, check_registrations;

/* Whether the symbol table has a name that ends like this. It is faster than reading the symbols.
 */
bool has_symbol(const struct elf_file *file, const char *name);

/* The section in which clang's new offload driver lists kernels, or null if it is empty. */
const char *offload_entries_of(const struct elf_file *file);

#endif
