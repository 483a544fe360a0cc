/* Waits for the processes that a traced command leaves running, whose findings would come after the
 * summary. */
#ifndef TOOLS_CLI_TRACE_ORPHANS_H
#define TOOLS_CLI_TRACE_ORPHANS_H

#include "tools/cli/common/string_list.h"

/* Makes this process a subreaper, so that orphans become our children. `earlier` gets the children
 * that we have already, such as a shell's process substitution. */
void orphans_adopt(struct string_list *earlier);

/* Gives them a few seconds to end, and adds "NAME (pid 12)" for each that does not. */
void orphans_wait(const struct string_list *earlier, struct string_list *running);

#endif
