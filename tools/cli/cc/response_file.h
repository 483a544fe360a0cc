/* Response files, in which a compiler finds more of its arguments. */
#ifndef TOOLS_CLI_CC_RESPONSE_FILE_H
#define TOOLS_CLI_CC_RESPONSE_FILE_H

#include "tools/cli/common/string_list.h"

/* False if it is no regular file that can be read, which is for the compiler to report. */
bool response_read(const char *path, bool for_nvcc, struct string_list *strings);

/* Complains of its own failure. */
bool response_write(const char *path, char *const *strings);

#endif
