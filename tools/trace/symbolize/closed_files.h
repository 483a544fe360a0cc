/* Remembers the libraries that dlclose has unloaded, so that an address in one can still be named.
 */
#ifndef TOOLS_TRACE_SYMBOLIZE_CLOSED_FILES_H
#define TOOLS_TRACE_SYMBOLIZE_CLOSED_FILES_H

#include "tools/trace/intercept/traced_call.h"
#include "tools/trace/symbolize/code_file.h"

struct closed_file {
    struct code_file file;
    struct call_site closed_by;
};

/* Call it after each dlclose, on the same thread. */
void closed_files_note_dlclose(const void *caller);

/* These need the output lock, and are safe in a signal handler. The first gives the latest closed
 * file that had the address, or null. */
const struct closed_file *closed_file_holding(uintptr_t address);
/* A closed file that had something else at the address than `file` has, or null. */
const struct code_file *earlier_file_at(uintptr_t address, const struct code_file *file);

#endif
