/* Shows one line of progress on standard error, if that is a terminal and the work takes a
 * while. */
#ifndef TOOLS_CLI_COMMON_PROGRESS_H
#define TOOLS_CLI_COMMON_PROGRESS_H

#include <stdint.h>

/* Says how far the work on a file is. A `total` of 0 shows the name alone. */
void progress_show(const char *path, uint64_t done, uint64_t total);

/* Call this before anything else is written. */
void progress_clear(void);

#endif
