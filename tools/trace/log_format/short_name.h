/* Shortens a demangled name for display. */
#ifndef TOOLS_TRACE_LOG_FORMAT_SHORT_NAME_H
#define TOOLS_TRACE_LOG_FORMAT_SHORT_NAME_H

#include <stdbool.h>

/* Leaves 400 characters at most, in place. `is_whole` is false if the name's end is missing. */
void shorten_name(char *name, bool is_whole);

#endif
