/* What the two programs of the pipeline share: a matrix in tiles, and the check of their sums. */
#ifndef TILES_H
#define TILES_H

#include <cuda.h>
#include <stdio.h>

enum {
    TILES = 8,
    TILE_ROWS = 16,
    COLUMNS = 32,
    SUMS_BYTES = sizeof(float[TILES][COLUMNS]),
    MATRIX_BYTES = SUMS_BYTES * TILE_ROWS
};

struct tiles {
    CUtensorMap map;
    void *matrix; /* of floats */
};

/* Sets `map` from `matrix`. A context must be current. */
static inline CUresult encode_tiles(struct tiles *tiles) {
    const cuuint64_t sizes[] = {COLUMNS, (cuuint64_t)TILES * TILE_ROWS};
    const cuuint64_t row_bytes = sizeof(float[COLUMNS]);
    const cuuint32_t box[] = {COLUMNS, TILE_ROWS};
    const cuuint32_t steps[] = {1, 1};
    return cuTensorMapEncodeTiled(&tiles->map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, tiles->matrix,
                                  sizes, &row_bytes, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                  CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/* Prints whether each is the sum of one column of one tile, and returns an exit status. */
static inline int check_sums(const float *sums) {
    for (int i = 0; i < TILES * COLUMNS; i++) {
        int wanted = 0;
        for (int row = 0; row < TILE_ROWS; row++)
            wanted += (i / COLUMNS * TILE_ROWS + row) * COLUMNS + i % COLUMNS;
        if (sums[i] != (float)wanted)
            return printf("sum %d is %g, not %d\n", i, (double)sums[i], wanted), 1;
    }
    return printf("ok: %d sums\n", TILES * COLUMNS), 0;
}

#endif
