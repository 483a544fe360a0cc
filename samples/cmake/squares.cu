// A kernel that needs a device link, and a managed variable.
#include "tables.h"

__managed__ int result;

__global__ void add_squares() {
    atomicAdd(&result, square(static_cast<int>(threadIdx.x) + 1));
}

int sum_of_squares(int count) noexcept {
    add_squares<<<1, count>>>();
    cudaError_t error = cudaGetLastError();
    if (error == cudaSuccess)
        error = cudaDeviceSynchronize();
    if (error != cudaSuccess)
        return -error;
    int sum = result;
    result = 0;
    return sum;
}
