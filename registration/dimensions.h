/* Gives a launch the dimensions that its initializer left out. */
#ifndef REGISTRATION_DIMENSIONS_H
#define REGISTRATION_DIMENSIONS_H

#include <fatrt/kernel.h>

/* An initializer such as {4} leaves zeros at the end. */
static inline void fill_omitted(fatrt_dim3 *size) {
    if (size->z == 0)
        *size = (fatrt_dim3){size->x, size->y ? size->y : 1, 1};
}

/* Beside a block that is given in full, the grid {x, y, 0} is taken as empty on purpose. */
static inline const fatrt_launch *fill_grid_and_block(fatrt_launch *launch) {
    if (!launch->grid.y || !launch->block.z)
        fill_omitted(&launch->grid);
    fill_omitted(&launch->block);
    return launch;
}

#endif
