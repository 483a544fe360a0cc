/* Walks the calling thread's stack. It allocates nothing, and suits a signal handler. */
#ifndef TOOLS_TRACE_SYMBOLIZE_STACK_H
#define TOOLS_TRACE_SYMBOLIZE_STACK_H

#include <stdbool.h>
#include <stddef.h>

/* Stores return addresses, beginning with `first`, and returns how many. */
size_t stack_from(const void *first, const void **frames, size_t room);

/* The same from an instruction that a signal has interrupted: 1 for the latest signal, 2 for the
 * one in whose handler that came. */
size_t stack_from_signal(size_t nth, const void **frames, size_t room);

/* How many signal handlers the thread is inside. */
size_t stack_signal_frames(void);
bool stack_is_inside_abort(void);

/* For a signal handler. If one of those three has met a broken stack, it leaves the handler and
 * ends that walk. */
void stack_abandon_walk(void);

#endif
