/* Replaces the start of a function with a jump, on x86-64. */
#include "tools/trace/patch/prologue.h"

#include <string.h>

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    JUMP_SIZE = 5
};

/* The length of an instruction that compilers begin a function with, and that refers to no address;
 * otherwise 0. */
static size_t length_of(const uint8_t *code) {
    size_t prefix = (code[0] & 0xf0) == 0x40;
    const uint8_t *rest = code + prefix;
    if ((rest[0] & 0xf0) == 0x50) /* push or pop */
        return prefix + 1;
    if ((rest[0] == 0x89 || rest[0] == 0x31) && rest[1] >= 0xc0) /* mov or xor, of registers */
        return prefix + 2;
    if ((rest[0] == 0x83 || rest[0] == 0x81) && rest[1] == 0xec) /* sub from the stack pointer */
        return prefix + (rest[0] == 0x83 ? 3 : 6);
    if (code[0] == 0x66 && code[1] == 0x0f && code[2] == 0xef && code[3] >= 0xc0) /* pxor */
        return 4;
    return code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e && code[3] == 0xfa
               ? 4
               : 0; /* endbr64 */
}

void prologue_write_jump(uint8_t *function, const uint8_t *target) {
    uint32_t distance = (uint32_t)((uintptr_t)target - (uintptr_t)function - JUMP_SIZE);
    function[0] = JUMP;
    memcpy(function + 1, &distance, sizeof distance);
}

/* A call becomes a push of its old return address and a jump, so that the unwinder still finds the
 * function. */
static void move_branch(const uint8_t *branch, uint8_t *to) {
    static const uint8_t push_what_follows_the_jump[] = {0xff, 0x35, JUMP_SIZE, 0, 0, 0};
    const uint8_t *next = branch + JUMP_SIZE;
    int32_t distance = 0;
    memcpy(&distance, branch + 1, sizeof distance);
    if (branch[0] == CALL)
        to = mempcpy(to, push_what_follows_the_jump, sizeof push_what_follows_the_jump);
    prologue_write_jump(to, next + distance);
    memcpy(to + JUMP_SIZE, (const void *)&next, sizeof next);
}

bool prologue_move(const uint8_t *function, size_t size, uint8_t trampoline[TRAMPOLINE_SIZE]) {
    size_t moved = 0;
#if !defined(__x86_64__)
    size = 0;
#endif
    for (size_t length;
         size >= JUMP_SIZE && moved < JUMP_SIZE && (length = length_of(function + moved));)
        moved += length;
    memcpy(trampoline, function, moved);
    if (moved >= JUMP_SIZE)
        prologue_write_jump(trampoline + moved, function + moved);
    else if (moved + JUMP_SIZE <= size && (function[moved] == CALL || function[moved] == JUMP))
        move_branch(function + moved, trampoline + moved);
    else
        return false;
    return true;
}
