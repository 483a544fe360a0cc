/* Copies the bytes and the attributes of files. */
#ifndef TOOLS_CLI_PRUNE_COPY_H
#define TOOLS_CLI_PRUNE_COPY_H

#include "fatbin/inspect/search/unpack/stream.h"

#include <sys/stat.h>

/* These return false with errno set, which is ENODATA if the source ends early. The first writes at
 * the position of `to`. The second fills an empty file, and keeps holes. */
bool copy_extent(struct extent from, int to);
bool copy_contents(int from, int to);

/* Gives the open file or directory the owner, mode, ACL and extended attributes of the one at
 * `path`, as far as we may. Call it after the last write, which would clear some of them. */
void copy_attributes(const char *path, const struct stat *status, int to);

#endif
