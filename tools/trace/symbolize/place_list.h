/* Lists the places that the open finding names, so that the fatrt program can add their lines. Call
 * these with the output lock. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PLACE_LIST_H
#define TOOLS_TRACE_SYMBOLIZE_PLACE_LIST_H

#include "tools/trace/log_format/log_format.h"
#include "tools/trace/symbolize/code_file.h"

/* Empties the list. `texts` has the text of each field that may name places, and null for others.
 */
void place_list_begin(const struct text *const texts[FINDING_FIELDS]);

/* Notes that `text` now ends with the name of this address. It ignores a text that is no field. */
void place_list_add(const struct text *text, const struct code_file *file, uintptr_t address);

/* The list, as the field FINDING_PLACES. */
const char *place_list_field(void);

#endif
