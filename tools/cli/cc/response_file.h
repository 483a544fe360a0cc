/* Reads and writes response files (@FILE), which hold more arguments for a compiler. */
#ifndef TOOLS_CLI_CC_RESPONSE_FILE_H
#define TOOLS_CLI_CC_RESPONSE_FILE_H

#include "tools/cli/common/string_list.h"

/* Returns false unless it is a readable regular file. The compiler reports that error. */
bool response_read(const char *path, bool for_nvcc, struct string_list *args);

/* Prints an error on failure. */
bool response_write(const char *path, char *const *args);

#endif
