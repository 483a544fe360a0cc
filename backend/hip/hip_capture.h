/* Works round the versions of HIP that mishandle a call during a graph capture. */
#ifndef BACKEND_HIP_HIP_CAPTURE_H
#define BACKEND_HIP_HIP_CAPTURE_H

#include "backend/backend.h"

bool hip_is_capturing(struct native_stream *stream);

/* Refuses a launch on a capturing stream if this HIP would run it at once. */
vendor_code hip_check_capture(const struct native_launch *launch);

/* These work in the relaxed capture mode, as on CUDA. */
vendor_code hip_stream_wait(struct native_stream *stream, bool block);
vendor_code hip_event_wait(struct native_event *event, bool block);

#endif
