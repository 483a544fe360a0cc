/* The library that places.c opens and closes. */
#include "tests/data/trace/gpu.h"

int counter;

void on_done(void) { /* callback */ }

void release(void *memory) {
    gpu_free(memory); /* plugin's free */
    counter++;
}
