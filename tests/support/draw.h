/* Draws the numbers of a seeded test. */
#ifndef TESTS_SUPPORT_DRAW_H
#define TESTS_SUPPORT_DRAW_H

#include <stdint.h>

static inline unsigned draw(uint64_t *state, unsigned limit) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((*state ^ *state >> 29) * 0xbf58476d1ce4e5b9U >> 40) % limit;
}

#endif
