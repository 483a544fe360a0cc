/* The HIP backend's operations on captures and graphs. */
#ifndef BACKEND_HIP_HIP_GRAPH_H
#define BACKEND_HIP_HIP_GRAPH_H

#include "backend/backend.h"

vendor_code hip_stream_is_capturing(struct native_stream *stream, bool *capturing);
vendor_code hip_capture_begin(struct native_stream *stream);
vendor_code hip_capture_end(struct native_stream *stream, bool has_priorities,
                            struct native_graph_exec **exec);
vendor_code hip_graph_launch(struct native_graph_exec *exec, struct native_stream *stream);
vendor_code hip_graph_destroy(struct native_graph_exec *exec);

#endif
