/* Two kernels, each with no check, with CUDA's assert, and with fatrt's. No check fails. */
#include <assert.h>
#include <fatrt/device.h>

#define KERNELS(way, CHECK)                                                                        \
    /* One check for each load from memory. */                                                     \
    extern "C" __global__ void gather_##way(const int *indexes, int *out, int count) {             \
        int i = (int)(blockIdx.x * blockDim.x + threadIdx.x);                                      \
        int index = i ^ indexes[i];                                                                \
        CHECK(index, count);                                                                       \
        out[i] = indexes[index];                                                                   \
    }                                                                                              \
    /* One check for every few instructions. */                                                    \
    extern "C" __global__ void loop_##way(const int *indexes, int *out, int count) {               \
        int i = (int)(blockIdx.x * blockDim.x + threadIdx.x);                                      \
        int mask = 0xffff + indexes[0];                                                            \
        int index = i & mask;                                                                      \
        for (int round = 0; round < 64; round++) {                                                 \
            index = (index * 75 + round) & mask;                                                   \
            CHECK(index, count);                                                                   \
        }                                                                                          \
        out[i] = index;                                                                            \
    }

#define NO_CHECK(index, count) (void)(count)
#define CUDA_CHECK(index, count) assert((index) >= 0 && (index) < (count))
#define FATRT_CHECK(index, count)                                                                  \
    FATRT_ASSERT((index) >= 0 && (index) < (count), "%d is not below %d", index, count)

/* NOLINTBEGIN(misc-unused-parameters): the linter has no device assert. */
KERNELS(none, NO_CHECK)
KERNELS(assert, CUDA_CHECK)
KERNELS(FATRT_ASSERT, FATRT_CHECK)
KERNELS(FATRT_CHECK_BOUNDS, FATRT_CHECK_BOUNDS)
/* NOLINTEND(misc-unused-parameters) */
