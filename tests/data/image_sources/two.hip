/* One HIP kernel, as a second translation unit beside one.hip. */
#include "bare.h"

extern "C" __global__ void hip_negate(int *p) {
    *p = -*p;
}
