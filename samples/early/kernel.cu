// The kernel that main.cu launches before this file has registered it.
__global__ void kernel() {}

cudaError_t launch() {
    kernel<<<1, 1>>>();
    return cudaGetLastError();
}
