/* Keeps the record of each open capture in step with the calls on its streams. Keeps the code that
 * a graph needs loaded, and stops the graph from being launched once anything else is released. */
#ifndef LIFECYCLE_CORE_CAPTURE_H
#define LIFECYCLE_CORE_CAPTURE_H

#include "lifecycle/core/call.h"
#include "lifecycle/state/graph.h"

/* The id of the graph that the stream is being captured into, or 0. */
uint64_t capture_find(const struct call *call, const struct native_stream *stream);

static inline uint64_t capture_of(const struct call *call, const struct native_stream *stream) {
    return UNLIKELY(call->generation->captures) ? capture_find(call, stream) : 0;
}

/* Whether the driver is capturing the stream, whoever began that. The context must be current. */
fatrt_status capture_ask_driver(struct call *call, struct native_stream *stream, bool *capturing);

/* Call with the state lock. Null unless that graph's capture is still open. */
struct graph *capture_if_open(uint64_t graph);

/* Notes that the graph needs a module or a buffer, which the call has pinned. */
fatrt_status capture_need(const struct call *call, uint64_t graph, uint64_t needed);
/* The same for the module that holds a variable, or for a buffer unless it is borrowed. */
fatrt_status capture_need_buffer(const struct call *call, uint64_t graph, fatrt_buffer buffer);
/* The same for the buffer that holds the address, if there is one. */
fatrt_status capture_need_address(const struct call *call, uint64_t graph, uintptr_t address);

/* Adds a step to a graph on the host, which then owns its data. A null `data` means that memory ran
 * out. */
fatrt_status capture_add_step(const struct call *call, uint64_t graph, struct step step);

/* An event is in the capture of the stream that last recorded it, and a stream joins the capture
 * of an event that it waits for. */
fatrt_status capture_note_record(const struct call *call, const struct native_event *event,
                                 const struct native_stream *stream);
fatrt_status capture_note_wait(const struct call *call, const struct native_stream *stream,
                               const struct native_event *event);

/* Call when a stream's or an event's handle is released. Returns the id of a graph whose capture
 * must be abandoned first, or 0. */
uint64_t capture_forget_member(const struct resource *member);

/* Ends the generation's open captures, in the current context. A capture makes the driver refuse to
 * wait for its context. */
void captures_discard(const struct generation *generation);

/* Call when a module has ended, with its list of code. If a graph needs the module, the graphs take
 * the code over and this returns true. */
bool graphs_keep(uint64_t module, struct resource *code);

/* Call once a graph can no longer be launched. It unloads the code that only that graph has kept.
 */
fatrt_status graph_release_code(const char *subject, struct graph *graph);

/* Call before an adopted module or a buffer is released, and after its users have left. It breaks
 * the graphs that need it, and waits for their launches in progress; false as for threads_wait_for.
 */
bool graphs_break(uint64_t needed, const char *format, ...) PRINTF_LIKE(2);

vendor_code graph_destroy_native(const struct backend *ops, struct graph *graph);

#endif
