/* Finds the DWARF of a program or library on this machine. It never asks a server. */
#ifndef TOOLS_CLI_TRACE_DEBUG_FILE_H
#define TOOLS_CLI_TRACE_DEBUG_FILE_H

#include <elfutils/libdw.h>

/* The debug data of the build that has this identity, from the file itself or from a separate one.
 * Null if there is none. It closes nothing, since it is for a process that is about to end. */
Dwarf *debug_file_open(const char *path, const char *identity);

#endif
