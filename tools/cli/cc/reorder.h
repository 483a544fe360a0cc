/* Reorders a linked file's .init_array, so that the registrations come first. */
#ifndef TOOLS_CLI_CC_REORDER_H
#define TOOLS_CLI_CC_REORDER_H

#include "fatbin/inspect/elf/initializers.h"

/* Changes the file at `path`, from which `all` was read. On failure it prints an error, which calls
 * the file `name`. */
bool reorder_initializers(const char *path, const char *name, const struct initializers *all);

#endif
