/* The processes that a traced command leaves running, whose findings would come too late. */
#ifndef TOOLS_CLI_TRACE_ORPHANS_H
#define TOOLS_CLI_TRACE_ORPHANS_H

#include "tools/cli/common/string_list.h"

/* Has orphans become our children from now on. `earlier` gets those that we have already, as the
 * reader of a shell's process substitution is. */
void orphans_adopt(struct string_list *earlier);

/* Gives them a few seconds to end, and adds "NAME (pid 12)" for each that does not. */
void orphans_wait(const struct string_list *earlier, struct string_list *running);

#endif
