/* Lets a front end that is a library of its own make driver calls as the runtime's own functions
 * do. This is no public interface: both sides must come from one build. */
#ifndef LIFECYCLE_API_FRONT_END_H
#define LIFECYCLE_API_FRONT_END_H

#include "lifecycle/core/call.h"

/* Begins a call that does new work in the context, and makes that current. After FATRT_OK the
 * caller may use `call->ops`, and must end the call on the same thread; a shutdown waits for that.
 */
FATRT_API fatrt_status fatrt_private_call_begin(struct call *call, const char *subject,
                                                fatrt_context context);

/* Ends it, and turns the driver's code into a status. The tracker learns of a fault, a reset or a
 * shutdown from that code. `doing` completes "cannot ...". */
FATRT_API fatrt_status fatrt_private_call_end(struct call *call, vendor_code code,
                                              const char *doing);

#endif
