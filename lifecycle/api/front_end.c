/* Lets a front end that is a library of its own make driver calls as the runtime's own functions
 * do.
 */
#include "lifecycle/api/front_end.h"

#include "lifecycle/api/context.h"

fatrt_status fatrt_private_call_begin(struct call *call, const char *subject,
                                      fatrt_context context) {
    *call = call_begin(subject);
    if (!call->thread)
        return FATRT_ERROR_OUT_OF_MEMORY;
    fatrt_status status = context_use(call, context);
    if (status == FATRT_OK)
        status = call_enter(call);
    if (status != FATRT_OK)
        call_end(call);
    return status;
}

fatrt_status fatrt_private_call_end(struct call *call, vendor_code code, const char *doing) {
    fatrt_status status = call_result(call, code, doing);
    call_end(call);
    return status;
}
