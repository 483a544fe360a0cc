/* What libframes.so exports, for ctypes and for a program that embeds Python. */
#ifndef TESTS_DATA_TRACE_PYTHON_FRAMES_H
#define TESTS_DATA_TRACE_PYTHON_FRAMES_H

#include "tools/trace/symbolize/python/stack.h"

#include <stdint.h>

EXPORTED const struct python_stack *frames_capture(void);
EXPORTED const char *frames_gap(void);
/* The text lasts until the thread's next call of either. */
EXPORTED const char *frames_describe(const struct python_stack *stack);
EXPORTED const char *frames_here(void);

/* What a new thread, which has no Python state, captures. */
EXPORTED const struct python_stack *frames_of_native_thread(void);
/* What is captured while the word at `address` holds `value`. */
EXPORTED const struct python_stack *frames_with_word(uintptr_t *address, uintptr_t value);
/* The best time of one capture, in nanoseconds. */
EXPORTED double frames_cost(void);

/* Captures in a signal handler at this interval, or stops for 0. */
EXPORTED void frames_sample_every(long microseconds);
/* The stacks that the handler has captured, and null after the last. */
EXPORTED const struct python_stack *frames_sample(size_t index);

/* Captures until the process ends. */
EXPORTED void frames_capture_forever(void);
/* Has an exit handler print the stack that it sees. */
EXPORTED void frames_print_at_exit(void);

/* Sets a frame evaluator that passes each frame on to the default one, as torch.compile's does. */
EXPORTED void frames_set_evaluator(void);
EXPORTED long frames_evaluated(void);

#endif
