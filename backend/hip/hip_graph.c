/* The HIP backend's operations on captures and graphs. */
#include "backend/hip/hip_graph.h"

#include "backend/hip/hip_capture.h"
#include "backend/hip/hip_context.h"
#include "backend/hip/hip_driver.h"
#include "backend/hip/hip_gate.h"

vendor_code hip_stream_is_capturing(struct native_stream *stream, bool *capturing) {
    *capturing = hip_is_capturing(stream);
    return VENDOR_OK;
}

vendor_code hip_capture_begin(struct native_stream *stream) {
    return hip_version < HIP_RELEASE(5, 6) ? HIP_LIMIT_CAPTURE
                                           : hip.hipStreamBeginCapture(stream, HIP_CAPTURE_RELAXED);
}

vendor_code hip_capture_end(struct native_stream *stream, bool has_priorities,
                            struct native_graph_exec **exec) {
    (void)has_priorities;
    struct native_graph *graph = NULL;
    vendor_code code = hip.hipStreamEndCapture(stream, &graph);
    if (code)
        return code;
    if (exec)
        code = HIP_GATED(hip.hipGraphInstantiateWithFlags(exec, graph, 0));
    hip.hipGraphDestroy(graph);
    return code;
}

vendor_code hip_graph_launch(struct native_graph_exec *exec, struct native_stream *stream) {
    return HIP_GATED(hip.hipGraphLaunch(exec, stream));
}

/* The arguments of a running graph's kernels may go with the graph. */
vendor_code hip_graph_destroy(struct native_graph_exec *exec) {
    int device = 0;
    vendor_code waited = hip.hipGetDevice(&device);
    if (!waited)
        waited = hip_wait_device(device);
    vendor_code destroyed = hip.hipGraphExecDestroy(exec);
    return destroyed || waited == VENDOR_OUT_OF_MEMORY ? destroyed : waited;
}
