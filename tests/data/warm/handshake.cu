// One kernel waits, for two seconds at most, until a second has run.
#include <cstdio>

__global__ void consumer(volatile int *flags) {
    for (long long start = clock64(); !flags[0] && clock64() - start < 3000000000LL;) {
    }
    flags[1] = flags[0];
}

__global__ void producer(int *flags) {
    flags[0] = 1;
}

int main() {
    int *flags = nullptr;
    int met = 0;
    cudaStream_t streams[2];
    cudaMalloc(&flags, 2 * sizeof *flags);
    cudaMemset(flags, 0, 2 * sizeof *flags);
    for (cudaStream_t &stream : streams)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaDeviceSynchronize();
    consumer<<<1, 1, 0, streams[0]>>>(flags);
    producer<<<1, 1, 0, streams[1]>>>(flags);
    cudaDeviceSynchronize();
    cudaMemcpy(&met, flags + 1, sizeof met, cudaMemcpyDeviceToHost);
    puts(met ? "met" : "gave up");
}
