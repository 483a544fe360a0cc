/* Defines the hooks whose signatures CUDA and HIP share. A vendor's file defines WRAP and REAL,
 * which give a function's __wrap_ and __real_ names, and then includes this. */

/* GNU ld also wraps what a shared library leaves undefined, and then refuses a program whose hooks
 * are hidden. In a shared library, `fatrt cc` hides them with --exclude-libs. */
EXPORTED register_binary_fn WRAP(RegisterFatBinary), REAL(RegisterFatBinary);
EXPORTED unregister_binary_fn WRAP(UnregisterFatBinary), REAL(UnregisterFatBinary);
EXPORTED register_function_fn WRAP(RegisterFunction), REAL(RegisterFunction);

fatrt_vendor_handle WRAP(RegisterFatBinary)(struct fatbin_wrapper *wrapper) {
    return fatrt_cc_register(wrapper, REAL(RegisterFatBinary), REAL(UnregisterFatBinary));
}

void WRAP(UnregisterFatBinary)(fatrt_vendor_handle handle) {
    fatrt_cc_unregister(handle, REAL(UnregisterFatBinary));
}

void WRAP(RegisterFunction)(fatrt_vendor_handle handle, const void *stub, char *device_name,
                            const char *name, int thread_limit, void *thread, void *block,
                            void *block_size, void *grid_size, int *warp_size) {
    fatrt_compiled_add_kernel(handle, name);
    REAL(RegisterFunction)(handle, stub, device_name, name, thread_limit, thread, block, block_size,
                           grid_size, warp_size);
}
