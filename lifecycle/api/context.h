/* Contexts and their generations. */
#ifndef LIFECYCLE_API_CONTEXT_H
#define LIFECYCLE_API_CONTEXT_H

#include "lifecycle/core/call.h"

/* Admits the call as new work in the context, which gets a new generation if a reset or a restart
 * has ended the last one. */
fatrt_status context_use(struct call *call, fatrt_context handle);

#endif
