/* Patches each file as it is loaded. */
#include "tools/preload/imports.h"
#include "tools/trace/hangs/watchdog.h"
#include "tools/trace/intercept/other_calls.h"
#include "tools/trace/patch/static_cudart.h"
#include "tools/trace/rules/failures/failures.h"

static any_function *substitute(const char *name, any_function *real) {
    return other_call_entry_point(name, 0, real, false);
}

void subscriber_note_arrivals(struct arrivals arrivals) {
    watchdog_note_loader_call();
    imports_patch(arrivals,
                  &(struct import_handlers){rules_undefined_import, other_call_api, substitute});
    for (size_t i = 0; i < arrivals.count; i++)
        if (is_program_s_file(&arrivals.objects[i]))
            static_cudart_patch(&arrivals.objects[i]);
}
