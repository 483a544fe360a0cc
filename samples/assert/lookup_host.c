/* The kernel of lookup.cu for the host backend. */
#include <fatrt/device.h>
#include <fatrt/host.h>

FATRT_HOST_KERNEL(lookup) {
    const int *table = FATRT_HOST_ARG(0, const int *);
    const int size = FATRT_HOST_ARG(1, int);
    int *indexes = FATRT_HOST_ARG(2, int *);
    for (uint32_t thread = 0; thread < block->size.x; thread++) {
        int index = indexes[thread];
        FATRT_CHECK_BOUNDS(index, size);
        indexes[thread] = table[index];
    }
}
