/* Wraps libamdhip64's functions that register a variable. */
#include "registration/hooks/hooks.h"

#define WRAP(call) __wrap___hip##call
#define REAL(call) __real___hip##call
#include "registration/hooks/variable_hook.h"

EXPORTED register_hip_managed_fn WRAP(RegisterManagedVar), REAL(RegisterManagedVar);

void WRAP(RegisterManagedVar)(fatrt_vendor_handle handle, void **pointer, void *initial_value,
                              const char *name, size_t size, unsigned alignment) {
    fatrt_compiled_add_variable(handle, name);
    REAL(RegisterManagedVar)(handle, pointer, initial_value, name, size, alignment);
}
