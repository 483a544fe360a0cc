/* The kernel of saxpy.ptx for the host backend: one call for each block. */
#include <fatrt/host.h>

FATRT_HOST_PARAMS(saxpy, sizeof(uint32_t), sizeof(float), sizeof(float *), sizeof(float *));
FATRT_HOST_KERNEL(saxpy) {
    const uint32_t n = FATRT_HOST_ARG(0, uint32_t);
    const float a = FATRT_HOST_ARG(1, float);
    const float *x = FATRT_HOST_ARG(2, const float *);
    float *y = FATRT_HOST_ARG(3, float *);
    for (uint32_t thread = 0; thread < block->size.x; thread++) {
        uint32_t i = block->index.x * block->size.x + thread;
        if (i < n)
            y[i] = a * x[i] + y[i];
    }
}
