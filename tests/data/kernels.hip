/* The kernels of kernels.ptx for AMD GPUs. `make test-images` makes images/kernels_*.hipfb. */
#define KERNEL extern "C" __attribute__((global)) void

__attribute__((device)) int bias = BIAS;
extern __attribute__((shared)) volatile unsigned scratch[];

KERNEL set(int *out, int value) {
    *out = value + bias;
}

KERNEL through_shared(unsigned *out, unsigned bytes) {
    scratch[bytes / 4 - 1] = bytes;
    *out = scratch[bytes / 4 - 1];
}

/* The counter runs at 100 MHz. */
KERNEL slow(unsigned milliseconds) {
    unsigned long long end = __builtin_readsteadycounter() + milliseconds * 100000ULL;
    while (__builtin_readsteadycounter() < end) {
    }
}

KERNEL fault() {
    __builtin_trap();
}

KERNEL __attribute__((amdgpu_flat_work_group_size(1, 256))) empty() {}
