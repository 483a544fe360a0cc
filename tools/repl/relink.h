/* Links a kernel again when what was written into its code no longer holds: the addresses of other
 * inputs' variables, or the functions that it may call through a pointer. Its earlier modules stay
 * registered, since graphs may launch them and objects may point to their vtables. */
#ifndef TOOLS_REPL_RELINK_H
#define TOOLS_REPL_RELINK_H

#include "tools/repl/input_table.h"

/* Finds or makes the link of the input's kernel that is right for a launch now. That is the input
 * itself, or one whose only symbol is the kernel. The caller holds the input lock. */
cuda_error relink_kernel(struct input *input, const struct symbol *kernel, struct input **linked);

/* Keeps what cudaFuncSetAttribute has set, for the kernel's later links. */
void relink_keep_attribute(const void *stub, int attribute, int value);

#endif
