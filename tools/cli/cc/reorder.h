/* Reorders a linked file's .init_array, so that the registrations come first. */
#ifndef TOOLS_CLI_CC_REORDER_H
#define TOOLS_CLI_CC_REORDER_H

#include "fatbin/inspect/initializers.h"

/* Changes the file at `path`, from which `all` was read. Where it cannot reorder it warns, calling
 * the file `name`. False, after a complaint, only if the file could not be written. */
bool reorder_initializers(const char *path, const char *name, const struct initializers *all);

#endif
