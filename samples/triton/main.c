/* Launches the Triton kernel of compile.py, and checks it against a plain loop. */
#include "rows.h"

#include <stdio.h>

enum {
    ROWS = 100,
    COLUMNS = 1000
};

static struct data {
    float matrix[ROWS][COLUMNS], sums[ROWS];
} data;

int main(void) {
    float wanted[ROWS] = {0};
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++) {
            data.matrix[row][column] = (float)(row + column % 7); /* so that every sum is exact */
            wanted[row] += 0.5F * data.matrix[row][column];
        }

    /* The block, the shared memory and the hidden arguments come from row_sums.json. */
    fatrt_context context;
    fatrt_buffer buffer;
    struct data *on_gpu = NULL;
    if (fatrt_context_primary(FATRT_BACKEND_DEFAULT, 0, &context) ||
        fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof data, &buffer) ||
        fatrt_buffer_write(buffer, 0, &data, sizeof data) ||
        fatrt_buffer_address(buffer, (void **)&on_gpu) ||
        rows_launch_row_sums(context, FATRT_LAUNCH(.grid = {ROWS}), on_gpu->sums, on_gpu->matrix,
                             COLUMNS, 0.5F) ||
        fatrt_buffer_read(buffer, 0, &data, sizeof data) || fatrt_buffer_free(buffer)) {
        fprintf(stderr, "%s\n", fatrt_error_message());
        return 1;
    }

    for (int row = 0; row < ROWS; row++)
        if (data.sums[row] != wanted[row]) {
            fprintf(stderr, "row %d sums to %g, not %g\n", row, data.sums[row], wanted[row]);
            return 1;
        }
    printf("ok: %d row sums\n", ROWS);
    return 0;
}
