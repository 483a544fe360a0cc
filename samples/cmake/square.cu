// A device function that another file calls.
#include "tables.h"

__device__ int square(int value) {
    return value * value;
}
