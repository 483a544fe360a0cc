// The kernels `set` and `slow` of tests/data/kernels.ptx, for the scenarios on cudart.
static __global__ void set(int *out, int value) {
    *out = value + 100;
}

static __device__ unsigned long long nanoseconds() {
    unsigned long long now = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

static __global__ void slow(unsigned milliseconds) {
    for (unsigned long long end = nanoseconds() + milliseconds * 1000000ULL; nanoseconds() < end;) {
    }
}

extern "C" const void *const set_stub = (const void *)set;
extern "C" const void *const slow_stub = (const void *)slow;
