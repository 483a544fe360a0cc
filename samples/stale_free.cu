// Frees a buffer from before a reset, and so the new one at its address. `fatrt trace` finds that.
#include <stdio.h>

int main() {
    void *old = nullptr;
    void *fresh = nullptr;
    cudaMalloc(&old, 4096);
    cudaDeviceReset();
    cudaMalloc(&fresh, 4096);
    cudaFree(old);
    printf("the new buffer is %s\n", cudaMemset(fresh, 0, 4096) == cudaSuccess ? "intact" : "gone");
}
