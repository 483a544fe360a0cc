/* Defines the hook for a variable, as vendor_hooks.h does the others. It is in an archive member of
 * its own, so that only code with variables needs the vendor's functions for them. */
EXPORTED register_variable_fn WRAP(RegisterVar), REAL(RegisterVar);

void WRAP(RegisterVar)(fatrt_vendor_handle handle, void *shadow, char *device_name,
                       const char *name, int is_extern, size_t size, int is_constant,
                       int is_global) {
    fatrt_compiled_add_variable(handle, name);
    REAL(RegisterVar)(handle, shadow, device_name, name, is_extern, size, is_constant, is_global);
}
