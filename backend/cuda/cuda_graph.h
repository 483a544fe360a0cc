/* The CUDA backend's operations on captures and graphs. */
#ifndef BACKEND_CUDA_CUDA_GRAPH_H
#define BACKEND_CUDA_CUDA_GRAPH_H

#include "backend/cuda/cuda_driver.h"

vendor_code cuda_stream_is_capturing(cuda_stream stream, bool *capturing);
vendor_code cuda_capture_begin(cuda_stream stream);
vendor_code cuda_capture_end(cuda_stream stream, bool has_priorities, cuda_graph_exec *exec);
vendor_code cuda_graph_launch(cuda_graph_exec exec, cuda_stream stream);
vendor_code cuda_graph_destroy(cuda_graph_exec exec);

#endif
