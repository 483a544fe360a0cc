/* Wraps cudart's functions that register a variable. */
#include "registration/hooks/hooks.h"

#define WRAP(call) __wrap___cuda##call
#define REAL(call) __real___cuda##call
#include "registration/hooks/variable_hook.h"

EXPORTED register_variable_fn WRAP(RegisterManagedVar), REAL(RegisterManagedVar);

void WRAP(RegisterManagedVar)(fatrt_vendor_handle handle, void *shadow, char *device_name,
                              const char *name, int is_extern, size_t size, int is_constant,
                              int is_global) {
    fatrt_compiled_add_variable(handle, name);
    REAL(RegisterManagedVar)(handle, shadow, device_name, name, is_extern, size, is_constant,
                             is_global);
}
