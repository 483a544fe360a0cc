/* Turns an instruction of a live code object into a function, a file and a line that outlast it. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_SITE_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_SITE_H

#include "tools/trace/symbolize/python/layout.h"
#include "util/text.h"

/* Never changed or freed. */
struct python_site;

/* Whether the object is a code object. Its header must be readable. */
bool python_is_code(const struct python_layout *layout, uintptr_t object);

/* `instruction` counts code units. Null if the code's names or line table cannot be read, or there
 * is no room for them. */
const struct python_site *python_site_of(const struct python_layout *layout, uintptr_t code,
                                         size_t instruction);

/* Adds "forward (/src/model.py:12)" in UTF-8, without the line if the instruction has none. */
void python_site_describe(const struct python_site *site, struct text *out);

#endif
