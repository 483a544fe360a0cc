/* Reads the calling thread's Python frames, on CPython 3.9 to 3.14. */
#ifndef TOOLS_TRACE_SYMBOLIZE_PYTHON_STACK_H
#define TOOLS_TRACE_SYMBOLIZE_PYTHON_STACK_H

#include "util/text.h"

/* Never changed or freed. */
struct python_stack;

/* Null if the thread runs no Python code. It does not need the interpreter's lock, and is safe in a
 * signal handler. It costs little for a stack that it has seen before. */
const struct python_stack *python_stack_capture(void);

/* One line for each frame, innermost first: "forward (/src/model.py:12)". `stack` may be null. */
void python_stack_describe(const struct python_stack *stack, struct text *out);

#endif
