/* The library that places.c opens and closes. */
#include "tests/data/trace/gpu.h"

#ifndef DEPTH
#define DEPTH 0 /* the further frames that a release goes through */
#endif

int counter;

void on_done(void) { /* callback */ }

static void release_deeply(void *memory) {
    if (counter++ < DEPTH)
        release_deeply(memory);
    else
        gpu_free(memory);
    counter++;
}

void release(void *memory) {
    if (DEPTH)
        release_deeply(memory);
    else
        gpu_free(memory); /* plugin's free */
    counter++;
}
