/* Contexts and their generations. */
#ifndef LIFECYCLE_CONTEXT_H
#define LIFECYCLE_CONTEXT_H

#include "lifecycle/call.h"

/* Admits the call as new work in the context, which gets a new generation if a reset or a restart
 * has ended the last one. */
fatrt_status context_admit(struct call *call, fatrt_context handle);

#endif
