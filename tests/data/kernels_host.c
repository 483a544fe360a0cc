/* The kernels of kernels.ptx for the host backend. */
#include <fatrt/host.h>

#include <string.h>
#include <unistd.h>

#ifndef BIAS
#define BIAS 100
#endif

extern int bias;
int bias = BIAS;

FATRT_HOST_PARAMS(set, sizeof(int *), sizeof(int));
FATRT_HOST_KERNEL(set) {
    *FATRT_HOST_ARG(0, int *) = FATRT_HOST_ARG(1, int) + bias;
}

FATRT_HOST_KERNEL(through_shared) {
    uint32_t bytes = FATRT_HOST_ARG(1, uint32_t);
    char *last = (char *)block->shared + block->shared_bytes - sizeof bytes;
    memcpy(last, &bytes, sizeof bytes);
    memcpy(FATRT_HOST_ARG(0, int *), last, sizeof bytes);
}

FATRT_HOST_KERNEL(slow) {
    usleep(1000 * FATRT_HOST_ARG(0, uint32_t));
}

FATRT_HOST_KERNEL(fault) {
    __builtin_trap();
}

FATRT_HOST_PARAMS(empty, 0);
FATRT_HOST_KERNEL(empty) {}
