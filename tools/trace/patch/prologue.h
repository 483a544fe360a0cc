/* Replaces the start of a function with a jump, on x86-64. The instructions that were there move to
 * a trampoline, through which the function can still be called. */
#ifndef TOOLS_TRACE_PATCH_PROLOGUE_H
#define TOOLS_TRACE_PATCH_PROLOGUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How far the trampoline and the new target may be from the function. */
#define PROLOGUE_REACH (UINT64_C(15) << 27)

enum {
    TRAMPOLINE_SIZE = 32
};

/* Writes the trampoline. False if the function begins with an instruction that is not known to work
 * at another address, and on any other processor. */
bool prologue_move(const uint8_t *function, size_t size, uint8_t trampoline[TRAMPOLINE_SIZE]);

/* The function must be writable, and no thread may be running it. */
void prologue_write_jump(uint8_t *function, const uint8_t *target);

#endif
