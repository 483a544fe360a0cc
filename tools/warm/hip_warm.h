/* Loads the listed HIP kernels on each device. HIP loads a registered image when one of its kernels
 * is first used, and a module at once, so only the former need this. */
#ifndef TOOLS_WARM_HIP_WARM_H
#define TOOLS_WARM_HIP_WARM_H

#include "registration/hooks/hooks.h"
#include "tools/preload/vendor_runtime.h"

void hip_note_binary(const struct runtime *hip, fatrt_vendor_handle handle,
                     const struct fatbin_wrapper *wrapper);
void hip_note_function(fatrt_vendor_handle handle, const void *stub, const char *name);
void hip_forget_binary(fatrt_vendor_handle handle);

/* For a thread whose hipSetDevice has succeeded. */
void hip_note_device(int device);

/* Loads what the thread's device still lacks. Call it just before a call of the program's that
 * starts HIP, or just after one that succeeded, so that hipGetLastError gives what it would have.
 */
void hip_warm_device(const struct runtime *hip);

void hip_note_launch(const void *stub);

#endif
