/* Finds the CUDA toolkit, and gives it the layout that clang-repl wants. */
#ifndef TOOLS_CLI_REPL_TOOLKIT_H
#define TOOLS_CLI_REPL_TOOLKIT_H

#include "tools/cli/common/string_list.h"

/* The absolute path of `given`; or if that is null, of the toolkit that the environment names, that
 * nvcc belongs to, or that is in the usual place. `keeper` owns it. Null after a complaint. */
const char *toolkit_find(const char *given, struct string_list *keeper);

/* clang-repl opens lib/libcudart.so, which a stock toolkit has in lib64. */
bool toolkit_suits_clang_repl(const char *toolkit);

/* Fills an empty folder with links that make it a toolkit that does. Complains of a failure. */
bool toolkit_mirror(const char *toolkit, const char *directory);

#endif
