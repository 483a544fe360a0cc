/* HIP kernels, variables and parameter layouts of each common sort. */
#include "bare.h"

struct Pair {
    char c;
    double d;
};

__device__ int counter = 3;
__constant__ float table[4] = {1, 2, 3, 4};
__device__ __managed__ int shared_flag = 7;

__device__ __attribute__((noinline)) int not_a_kernel(int x) {
    return x * counter;
}

extern "C" __global__ void hip_mix(char a, int *p, Pair q) {
    *p = (int)(not_a_kernel(a) + q.d + table[a] + shared_flag);
}

__global__ void hip_set(float *p) {
    *p = 1;
}
