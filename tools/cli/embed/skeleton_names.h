/* Demangles the kernels' names, and gives each kernel a C name for its typed launch. */
#ifndef TOOLS_CLI_EMBED_SKELETON_NAMES_H
#define TOOLS_CLI_EMBED_SKELETON_NAMES_H

#include "fatbin/inspect/symbols/symbols.h"
#include "util/string_set.h"

/* Sets `demangled` in each kernel that has such a name. */
void demangle_kernels(struct symbol_list *kernels);

/* The C names that the kernels of one module could have. */
struct c_names {
    struct string_set wanted, contested;
};

void c_names_collect(struct c_names *names, const struct symbol_list *kernels);

/* The shortest of the kernel's names that no other kernel could have, or null if there is none. It
 * lasts until c_names_free. */
const char *c_names_choose(const struct c_names *names, const struct symbol *kernel);
void c_names_free(struct c_names *names);

#endif
