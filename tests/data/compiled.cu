/* For nvcc, clang and NVRTC to compile. It uses no header. */
#ifndef __global__
#ifdef __clang__
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __constant__ __attribute__((constant))
#endif
#endif

struct Mixed {
    char c;
    double d;
    short s[3];
};

__device__ int bias = 100;
__constant__ int table[4] = {1, 2, 3, 4};

extern "C" __global__ void set(int *out, int value) {
    *out = value + bias;
}

__global__ void mix(char index, int *out, Mixed mixed, short last) {
    *out = table[index & 3] + mixed.c + (int)mixed.d + mixed.s[2] + last;
}
