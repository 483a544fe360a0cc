/* The guard's part in allocation. A pointer has no generation, so when the driver hands out an
 * address that an old handle had, the guard keeps that object and asks for another. */
#ifndef TOOLS_TRACE_INTERCEPT_GUARD_H
#define TOOLS_TRACE_INTERCEPT_GUARD_H

#include "tools/trace/intercept/traced_call.h"

/* After each attempt of a call that creates or loads something. True if it is to be made again. */
bool guard_asks_again(struct traced_call *call);

/* After a release that has succeeded. It gives back some of what is kept of that kind, since the
 * program expects this call to do whatever a release does, such as wait for the device. */
void guard_note_release(const struct traced_call *call);

/* Whether the address lies in memory that the program has freed and the guard keeps. */
bool guard_keeps(uintptr_t address);

#endif
