/* The CUDA backend's operations on captures and graphs. */
#include "backend/cuda/cuda_graph.h"

vendor_code cuda_stream_is_capturing(cuda_stream stream, bool *capturing) {
    int status = 0;
    vendor_code code = cuda.cuStreamIsCapturing(stream, &status);
    *capturing = status;
    return code;
}

vendor_code cuda_capture_begin(cuda_stream stream) {
    return cuda.cuStreamBeginCapture_v2(stream, CUDA_CAPTURE_RELAXED);
}

/* Unless it frees them itself, a graph whose allocations are still there cannot be launched again.
 * One that uses its kernels' priorities ignores that of the stream which it is launched on. */
vendor_code cuda_capture_end(cuda_stream stream, bool has_priorities, cuda_graph_exec *exec) {
    cuda_graph graph = NULL;
    vendor_code code = cuda.cuStreamEndCapture(stream, &graph);
    if (code)
        return code;
    if (exec)
        code = cuda.cuGraphInstantiateWithFlags(
            exec, graph, CUDA_GRAPH_AUTO_FREE | (has_priorities ? CUDA_GRAPH_PRIORITIES : 0));
    cuda.cuGraphDestroy(graph);
    return code;
}

vendor_code cuda_graph_launch(cuda_graph_exec exec, cuda_stream stream) {
    return cuda.cuGraphLaunch(exec, stream);
}

vendor_code cuda_graph_destroy(cuda_graph_exec exec) {
    return cuda.cuGraphExecDestroy(exec);
}
