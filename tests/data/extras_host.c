/* Host kernels that are loaded at run time: the one of cluster.ptx, and two for the host alone. */
#include <fatrt/host.h>

FATRT_HOST_KERNEL(cluster_size) {
    *FATRT_HOST_ARG(0, uint32_t *) = block->cluster.x * block->cluster.y * block->cluster.z;
}

/* Adds each block's thread count at the block's position. */
FATRT_HOST_KERNEL(visit) {
    fatrt_dim3 at = block->index;
    FATRT_HOST_ARG(0, uint32_t *)
    [(at.z * block->grid.y + at.y) * block->grid.x + at.x] +=
        block->size.x * block->size.y * block->size.z;
}

typedef void (*action)(void);

FATRT_HOST_KERNEL(call_back) {
    FATRT_HOST_ARG(0, action)();
}
