/* Kernels, variables and parameter layouts of each common sort. */
struct Mixed {
    char c;
    double d;
    short s[3];
};

__device__ int counter = 3;
__device__ float zeroed[5];
__constant__ float table[4] = {1, 2, 3, 4};
__managed__ int shared_flag = 7;

__device__ __noinline__ int not_a_kernel(int x) {
    return x * counter;
}

extern "C" __global__ void mix(char a, int *p, Mixed q, short z) {
    *p = (int)(not_a_kernel(a) + q.d + table[z] + shared_flag + zeroed[a]);
}

static __global__ void hidden() {
    counter++;
}

template <class T> __global__ void fill(T *p, T v) {
    p[threadIdx.x] = v;
}

void launch_basic() {
    hidden<<<1, 1>>>();
    fill<float><<<1, 1>>>(0, 1);
}
