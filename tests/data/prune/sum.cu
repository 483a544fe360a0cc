// Prints what two kernels compute. With SLOW_TO_COMPILE, they keep the JIT busy for seconds.
#include <cstdio>

#ifdef SLOW_TO_COMPILE
constexpr int kernel_count = 24, rounds = 1500;
#else
constexpr int kernel_count = 2, rounds = 4;
#endif

template <int N> __global__ void stir(unsigned *word, float *sum) {
    unsigned value = *word;
#pragma unroll
    for (int i = 0; i < rounds; i++)
        asm volatile("mad.lo.u32 %0, %0, %1, %2; xor.b32 %0, %0, %2;"
                     : "+r"(value)
                     : "r"(2 * N + 3), "r"(i));
    *word = value;
    *sum = *sum * 1.0001F + (float)(value % 1000) / 7;
}

template <int N> void launch(unsigned *word, float *sum) {
    stir<N><<<1, 1>>>(word, sum);
    if constexpr (N > 1)
        launch<N - 1>(word, sum);
}

extern "C" int print_sum() {
    struct {
        unsigned word;
        float sum;
    } host = {1, 0}, *device = nullptr;
    cudaMalloc(&device, sizeof host);
    cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice);
    launch<kernel_count>(&device->word, &device->sum);
    int error = cudaGetLastError();
    cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost);
    printf("%u %a, error %d\n", host.word, host.sum, error);
    return error != 0;
}
