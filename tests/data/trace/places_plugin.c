/* The library that places.c opens and closes. */
#include "tests/data/trace/gpu.h"

#ifndef DEPTH
#define DEPTH 0 /* the further frames that a release goes through */
#endif

int counter;

void on_done(void) { /* callback */ }

void release(void *memory) {
    if (counter++ < DEPTH)
        release(memory);
    else
        gpu_free(memory); /* plugin's free */
    counter++;
}
