/* Creates a command's temporary files and directories, and removes them however it ends. */
#ifndef TOOLS_CLI_COMMON_TEMPORARY_H
#define TOOLS_CLI_COMMON_TEMPORARY_H

#include "tools/cli/common/string_list.h"
#include "util/tmpdir.h"

#include <signal.h>

#define TEMPORARY_PREFIX ".fatrt-"

/* The signals that end a process by default, and can come from outside it. */
void interrupts_list(sigset_t *set);

/* From now on an interrupt removes the temporary files before it ends the process, and exit removes
 * the directory too. */
void temporaries_watch(void);

/* Between these two calls an interrupt waits, whichever thread gets it. They do not nest. */
void interrupts_defer(sigset_t *mask);
void interrupts_allow(const sigset_t *mask);

struct descriptor_path {
    char chars[32];
};

/* A path that opens the descriptor's file, even if that has no name. */
struct descriptor_path descriptor_path(int file);

/* Creates a file in the directory of the file `beside`, and sets `file` to a descriptor for reading
 * and writing. Where the file system allows, it has no name, so that not even SIGKILL leaves it
 * behind. Null, with errno set, on failure. */
struct temporary_file *temporary_file_open(const char *beside, int *file);
/* These two replace `path` atomically, the second with a hard link. Call them with interrupts
 * deferred. False, with errno set, on failure. */
bool temporary_file_rename(struct temporary_file *temporary, const char *path);
bool link_over(const char *existing, const char *path);
/* Frees it, and removes the file unless it was renamed. Null is ignored. */
void temporary_file_discard(struct temporary_file *temporary);

/* Opens a file in $TMPDIR that never gets a name. On failure it prints an error and returns -1. */
int temporary_scratch_file(void);

/* Creates the command's one directory, which a child will use, so call this with the signals held.
 * It is in $TMPDIR if `beside` is null. Otherwise it is beside that file and is named after it, so
 * that a tool which records the name gives the same output each time. `strings` owns its path. On
 * failure it prints an error and returns null. */
const char *temporary_directory(const char *beside, struct string_list *strings);

/* Removes it, if there is one, with all that is in it. It follows no link. */
void temporary_directory_remove(void);

#endif
