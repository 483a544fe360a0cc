/* Puts a file and line after each place that a finding names. */
#ifndef TOOLS_CLI_TRACE_PLACES_H
#define TOOLS_CLI_TRACE_PLACES_H

#include "tools/cli/trace/line_table.h"
#include "tools/cli/trace/log_reader.h"

/* Tells the table the finding's addresses, for line_table_fill. */
void places_request(struct line_table *table, const char *const fields[FINDING_FIELDS]);

/* Replaces the fields that gain a line with new strings, which `strings` owns. */
void places_add_lines(struct line_table *table, const char *fields[FINDING_FIELDS],
                      struct string_list *strings);

/* Does all that for every finding and note. */
void places_add_lines_to_logs(struct logs *logs, struct string_list *strings);

#endif
