/* The kernels of asserts.cu for the host backend. */
#include <fatrt/device.h>
#include <fatrt/host.h>

FATRT_HOST_KERNEL(one_fails) {
    int culprit = FATRT_HOST_ARG(1, int);
    for (int thread = 0; thread < (int)block->size.x; thread++)
        FATRT_ASSERT(block->index.x != 2 || thread != culprit, "%s %d weighs %.2f at %#llx",
                     "thread", thread, 1.5F, 0xfedcba9876ULL);
    *FATRT_HOST_ARG(0, int *) = (int)block->index.x;
}

FATRT_HOST_KERNEL(all_fail) {
    FATRT_ASSERT(FATRT_HOST_ARG(1, int) < 0, "%u %u %u", block->index.x, 0U, block->index.x * 1000);
}

FATRT_HOST_KERNEL(bounded) {
    int index = FATRT_HOST_ARG(1, int);
    FATRT_CHECK_BOUNDS(index, 4);
    FATRT_HOST_ARG(0, int *)[index] = 1;
}
