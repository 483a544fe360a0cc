/* Finds the CUDA toolkit, and presents it in the layout that clang-repl expects. */
#ifndef TOOLS_CLI_REPL_TOOLKIT_H
#define TOOLS_CLI_REPL_TOOLKIT_H

#include "tools/cli/common/string_list.h"

/* The absolute path of `given`. If that is null, the path of the toolkit that the environment
 * names, that nvcc belongs to, or that is in /usr/local/cuda. `strings` owns the result. On failure
 * it prints an error and returns null. */
const char *toolkit_find(const char *given, struct string_list *strings);

/* The path of nvJitLink in the toolkit that is found in the same way, or null. It prints nothing.
 */
const char *toolkit_find_nvjitlink(struct string_list *strings);

/* clang-repl opens lib/libcudart.so, which a stock toolkit has in lib64. */
bool toolkit_suits_clang_repl(const char *toolkit);

/* Fills an empty directory with symbolic links to the toolkit, in that layout. Prints an error on
 * failure. */
bool toolkit_mirror(const char *toolkit, const char *directory);

#endif
