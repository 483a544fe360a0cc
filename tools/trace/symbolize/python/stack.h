/* Reads the calling thread's Python frames, on CPython 3.9 to 3.14. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_STACK_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_STACK_H

#include "util/text.h"

/* Never changed or freed. */
struct python_stack;

/* Null if the thread runs no Python code. It does not need the interpreter's lock, and is safe in a
 * signal handler. It costs little for a stack that it has seen before, and gives the same pointer.
 * It keeps the innermost 32 frames. All stacks share 32 MiB; once that is full, a new one is null
 * or lacks its outer frames. */
const struct python_stack *python_stack_capture(void);

/* One line for each frame, innermost first: "forward (/src/model.py:12)". `stack` may be null. */
void python_stack_describe(const struct python_stack *stack, struct text *out);

/* Null, unless the process has had an interpreter whose frames cannot be read. Then it is a lasting
 * phrase such as "Python's lines: Python 3.15 is newer than this fatrt". */
const char *python_stack_gap(void);

#endif
