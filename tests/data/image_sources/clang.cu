/* Two kernels and a variable, for clang's CUDA mode. */
#include "bare.h"

__device__ int step = 2;

extern "C" __global__ void clang_step(int *p) {
    *p += step;
}

__global__ void clang_copy(double *a, const double *b) {
    *a = *b;
}
