/* Stands in for the Triton sample's kernel, and prints how it was launched. */
#include <fatrt/host.h>

#include <stdio.h>

FATRT_HOST_KERNEL(row_sums) {
    if (block->index.x == 0 && block->index.y == 0)
        printf("grid %u %u, block %u, cluster %u, shared %zu, scratch %d %d\n", block->grid.x,
               block->grid.y, block->size.x, block->cluster.x, block->shared_bytes,
               FATRT_HOST_ARG(4, void *) != NULL, FATRT_HOST_ARG(5, void *) != NULL);
}
