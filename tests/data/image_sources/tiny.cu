/* Two small kernels, one with a C name and one with a mangled name. */
extern "C" __global__ void add_one(int *p) {
    p[threadIdx.x] += 1;
}

__global__ void scale(float *p, float k, int n) {
    if (threadIdx.x < n)
        p[threadIdx.x] *= k;
}
