/* Finds the source file and line of an address in DWARF. */
#ifndef TOOLS_CLI_TRACE_SOURCE_LINE_H
#define TOOLS_CLI_TRACE_SOURCE_LINE_H

#include "util/text.h"

#include <elfutils/libdw.h>

/* Adds " at main.cu:20, in inlined upload at mesh.cu:8", or nothing if the line is not certain.
 * With `names_function` it also names the function, which a stripped file's symbols could not. */
void describe_source_line(Dwarf *dwarf, Dwarf_Addr address, bool names_function, struct text *out);

#endif
