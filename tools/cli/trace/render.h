/* Prints the model of the logs as text, as JSON or as a timeline. */
#ifndef TOOLS_CLI_TRACE_RENDER_H
#define TOOLS_CLI_TRACE_RENDER_H

#include "tools/cli/trace/log_reader.h"

#include <stdio.h>

/* "rank 3, pid 12", with the host if there are several. */
const char *process_label(const struct logs *logs, const struct process *process,
                          struct text *label);

/* With `only_pending`, it leaves out those that the processes have printed themselves. */
void render_remarks(FILE *out, const struct logs *logs, bool only_pending);

/* Unless it `lists_loads`, it names only the longest of the late loads. */
void render_summary(FILE *out, const struct logs *logs, const struct totals *totals,
                    bool lists_loads);

/* The lines of the summary about late loads, and about ranks that wait for others. */
void render_longest_load(FILE *out, const struct logs *logs);
void render_late_loads(FILE *out, const struct logs *logs);
void render_waiting_ranks(FILE *out, const struct logs *logs);

void render_json(const struct logs *logs, const struct totals *totals);

/* In the Trace Event format, which Perfetto and chrome://tracing open. Prints an error on
 * failure. */
bool render_timeline(const char *path, const struct logs *logs);

#endif
