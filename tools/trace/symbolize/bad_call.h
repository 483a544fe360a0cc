/* Finds the caller after a call to an address that has no code: a null or wild function pointer, or
 * one into a closed library. These may fault on a broken stack. */
#ifndef TOOLS_TRACE_SYMBOLIZE_BAD_CALL_H
#define TOOLS_TRACE_SYMBOLIZE_BAD_CALL_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

struct bad_call {
    mcontext_t *registers; /* as the kernel saved them for a signal */
    uintptr_t target;
};

/* Whether the frame with this return address and stack pointer is that of a signal which was raised
 * by fetching an instruction. */
bool bad_call_find(uintptr_t return_address, uintptr_t stack, struct bad_call *call);

/* Changes the saved registers to what they were in the caller. It returns false, and changes
 * nothing, if the address was reached in another way, such as a return. */
bool bad_call_undo(const struct bad_call *call);
void bad_call_redo(const struct bad_call *call);

#endif
