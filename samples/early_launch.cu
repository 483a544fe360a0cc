// Launches a kernel from a global constructor. Built with -rdc, that needs `fatrt cc`.
#include <stdio.h>

__global__ void kernel() {}

struct Early {
    Early() noexcept {
        kernel<<<1, 1>>>();
        printf("before main: %s\n", cudaGetErrorName(cudaGetLastError()));
    }
};

static Early early;

int main() {}
