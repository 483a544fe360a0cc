/* Kernels with assertions, for nvcc, NVRTC, and clang for CUDA and HIP. It needs no vendor header.
 * asserts_host.c has the same kernels for the host backend. */
#include <fatrt/device.h>

#if defined(__AMDGCN__)
#define THREAD __builtin_amdgcn_workitem_id_x()
#define BLOCK __builtin_amdgcn_workgroup_id_x()
#define BARRIER() __builtin_amdgcn_s_barrier()
#elif defined(__clang__)
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define BARRIER() __nvvm_bar_sync(0)
#else
#define THREAD threadIdx.x
#define BLOCK blockIdx.x
#define BARRIER() __syncthreads()
#endif
#ifdef __clang__
#define __global__ __attribute__((global))
#endif

extern "C" __global__ void one_fails(int *out, int culprit) {
    int thread = (int)THREAD;
    FATRT_ASSERT(BLOCK != 2 || thread != culprit, "%s %d weighs %.2f at %#llx", "thread", thread,
                 1.5F, 0xfedcba9876ULL);
    BARRIER();
    *out = 1;
}

extern "C" __global__ void all_fail(int *out, int limit) {
    unsigned block = BLOCK;
    unsigned thread = THREAD;
    FATRT_ASSERT(limit < 0, "%u %u %u", block, thread, block * 1000 + thread);
    *out = 1;
}

extern "C" __global__ void bounded(int *out, int index) {
    FATRT_CHECK_BOUNDS(index, 4);
    out[index] = 1;
}
