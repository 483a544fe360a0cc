/* Walks the calling thread's stack. It allocates nothing, and is safe in a signal handler. */
#ifndef TOOLS_TRACE_SYMBOLIZE_STACK_H
#define TOOLS_TRACE_SYMBOLIZE_STACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Stores return addresses, beginning with `first`, and returns how many. */
size_t stack_from(const void *first, const void **frames, size_t capacity);

/* The same, starting at an instruction that a signal interrupted. `nth` is 1 for the latest signal,
 * and 2 for the one whose handler that interrupted. */
size_t stack_from_signal(size_t nth, const void **frames, size_t capacity);

/* Where another thread stands still. The frame pointer may be 0 if it is not known. */
struct registers {
    uintptr_t address, stack, frame;
};

/* The same for that thread, beginning with `address`, or with `first` unless that is null. The
 * thread may move on meanwhile, so the result must be checked. */
size_t stack_of_other_thread(struct registers registers, const void *first, const void **frames,
                             size_t capacity);

/* How many signal handlers the thread is inside. */
size_t stack_signal_frames(void);
bool stack_is_inside_abort(void);

/* For a signal handler. If one of the three functions above has faulted on a broken stack, this
 * jumps out of the handler and ends that walk. */
void stack_abandon_walk(void);

#endif
