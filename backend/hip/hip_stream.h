/* Creates and destroys streams, and keeps as a spare one that cannot be destroyed safely yet. */
#ifndef BACKEND_HIP_HIP_STREAM_H
#define BACKEND_HIP_HIP_STREAM_H

#include "backend/backend.h"

/* The stream's device must be the current one. */
vendor_code hip_stream_create(uint32_t flags, struct native_stream **stream);
vendor_code hip_stream_destroy(struct native_stream *stream);

void hip_streams_destroy_spares(int device);

/* For a device whose streams are gone, as after a reset. The caller holds the state lock. */
void hip_streams_forget(int device);

#endif
