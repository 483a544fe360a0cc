/* Presents each HIP device as a context whose id changes at a reset, as on CUDA. */
#ifndef BACKEND_HIP_HIP_CONTEXT_H
#define BACKEND_HIP_HIP_CONTEXT_H

#include "backend/backend.h"

vendor_code hip_describe(int device, fatrt_device_info *info, struct target *target);
vendor_code hip_primary_retain(int device, struct native_context **context);
vendor_code hip_primary_release(int device);
vendor_code hip_context_id(struct native_context *context, uint64_t *id);
vendor_code hip_context_current(struct native_context **context);
vendor_code hip_context_push(struct native_context *context, struct native_context **previous);
vendor_code hip_context_pop(struct native_context *previous);

/* Waits for all work on the device, without invalidating a graph capture. */
vendor_code hip_wait_device(int device);

#endif
