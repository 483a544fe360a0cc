/* What rdc_a.cu refers to, and a kernel that the device link drops because nothing launches it. */
__device__ int bias = 5;
__constant__ int factor = 2;
__managed__ int calls;

__device__ int twice(int x) {
    calls++;
    return factor * x;
}

extern "C" __global__ void reset_bias() {
    bias = 0;
}
