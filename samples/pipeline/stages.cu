// The pipeline's two kernels, for sm_90. The second is launched as a dependent of the first, and
// loads its tile through a tensor map.
#include "tiles.h"

__global__ void number(float *matrix) {
    asm volatile("griddepcontrol.launch_dependents;");
    unsigned column = threadIdx.x;
    for (unsigned row = blockIdx.x * TILE_ROWS; row < (blockIdx.x + 1) * TILE_ROWS; row++)
        matrix[row * COLUMNS + column] = (float)(row * COLUMNS + column);
}

// Starts the copy of this block's tile, which completes the barrier's first phase.
static __device__ void load_tile(const CUtensorMap *map, unsigned tile, unsigned barrier) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                 "r"((unsigned)(sizeof(float[TILE_ROWS][COLUMNS])))
                 : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
                 "[%0], [%1, {%2, %3}], [%4];" ::"r"(tile),
                 "l"(map), "r"(0), "r"(blockIdx.x * TILE_ROWS), "r"(barrier)
                 : "memory");
}

static __device__ bool first_phase_is_over(unsigned barrier) {
    unsigned over = 0;
    asm volatile("{ .reg .pred over; mbarrier.try_wait.parity.shared::cta.b64 over, [%1], 0;"
                 "selp.u32 %0, 1, 0, over; }"
                 : "=r"(over)
                 : "r"(barrier)
                 : "memory");
    return over;
}

__global__ void add_up(const __grid_constant__ CUtensorMap map, float *sums) {
    __shared__ __align__(128) float tile[TILE_ROWS][COLUMNS];
    __shared__ unsigned long long arrivals;
    unsigned barrier = (unsigned)__cvta_generic_to_shared(&arrivals);
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier)
                     : "memory");
    __syncthreads();
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (threadIdx.x == 0)
        load_tile(&map, (unsigned)__cvta_generic_to_shared(tile), barrier);
    while (!first_phase_is_over(barrier)) {
    }
    float sum = 0;
    for (auto &row : tile)
        sum += row[threadIdx.x];
    sums[blockIdx.x * COLUMNS + threadIdx.x] = sum;
}
