/* Reads the calling thread's Python frames. */
#include "tools/trace/symbolize/python_stack.h"

const struct python_stack *python_stack_capture(void) {
    return NULL;
}

void python_stack_describe(const struct python_stack *stack, struct text *out) {
    (void)stack;
    (void)out;
}
