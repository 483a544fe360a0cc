/* Graphs: work that is captured from a stream once, and launched many times. */
#ifndef FATRT_GRAPH_H
#define FATRT_GRAPH_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A graph keeps the code of its kernels and variables loaded, even after their modules are
 * unloaded, unless those were adopted. It needs such an adopted module, and each buffer of fatrt's
 * own that it copies or fills, or that an argument known to have a pointer's size points into. Once
 * one of those is released, the graph gives FATRT_ERROR_INVALID_HANDLE and can only be destroyed.
 */
typedef struct fatrt_graph {
    uint64_t id;
} fatrt_graph;

/* New work. From now on the stream's launches, copies, fills and stream-ordered allocations and
 * frees do not run, but go into a graph. Another stream joins the capture when it waits for an
 * event that was recorded in it, and must be joined back the same way. Any thread may end the
 * capture, and destroying the stream abandons it. FATRT_ERROR_INVALID_ARGUMENT for a default
 * stream, or one that is being captured. FATRT_ERROR_UNSUPPORTED before HIP 5.6. */
FATRT_API fatrt_status fatrt_capture_begin(fatrt_stream stream);

/* New work. Ends the capture, also when it fails, and gives a graph that is ready to launch. A null
 * `graph` abandons the capture. FATRT_ERROR_INVALID_ARGUMENT unless fatrt_capture_begin began one
 * on this stream. FATRT_ERROR_DRIVER if some call has invalidated it. */
FATRT_API fatrt_status fatrt_capture_end(fatrt_stream stream, fatrt_graph *graph);

/* New work. Queues the graph's work on a stream of its context. Threads that launch one graph
 * take turns. FATRT_ERROR_UNSUPPORTED if the stream is in a capture from fatrt_capture_begin. */
FATRT_API fatrt_status fatrt_graph_launch(fatrt_graph graph, fatrt_stream stream);

/* Release. A launch already queued still runs. If the graph is the last to keep a module's code,
 * this unloads it, and so waits for running work. Destroying the null handle succeeds. */
FATRT_API fatrt_status fatrt_graph_destroy(fatrt_graph graph);

#ifdef __cplusplus
}
#endif
#endif
