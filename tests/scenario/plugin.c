/* A scenario's plugin, which has kernels of its own. */
#include "tests/scenario/steps.h"

__attribute__((visibility("default"))) plugin_fn plugin_launch;

bool plugin_launch(void) {
    struct memory memory;
    int value = 0;
    return step_start() && step_allocate(DEVICE, &memory) &&
           step_launch_set((struct stream){0}, memory, 1) && step_read(memory, &value) &&
           value == 1 + BIAS && step_free(memory);
}
