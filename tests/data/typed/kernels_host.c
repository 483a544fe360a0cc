/* The kernels of kernels.ptx for the host backend. */
#include <fatrt/host.h>

struct pair {
    int first, second;
};

/* mark(int*) and mark(unsigned int*) */
FATRT_HOST_KERNEL(_Z4markPi) {
    *FATRT_HOST_ARG(0, int *) = 1;
}

FATRT_HOST_KERNEL(_Z4markPj) {
    *FATRT_HOST_ARG(0, unsigned *) = 2;
}

/* void math::sum<float, 4>(int*, float const*, float, Pair, bool, short, unsigned long) */
FATRT_HOST_KERNEL(_ZN4math3sumIfLi4EEEvPiPKT_S2_4Pairbsm) {
    *FATRT_HOST_ARG(0, int *) = (int)FATRT_HOST_ARG(2, float) +
                                FATRT_HOST_ARG(3, struct pair).second + FATRT_HOST_ARG(4, uint8_t) +
                                FATRT_HOST_ARG(5, short) + (int)(FATRT_HOST_ARG(6, uint64_t) >> 32);
}

FATRT_HOST_KERNEL(plain) {
    *FATRT_HOST_ARG(0, int *) =
        FATRT_HOST_ARG(1, int) + (int)FATRT_HOST_ARG(2, double) + FATRT_HOST_ARG(3, int);
}
