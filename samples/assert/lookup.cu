/* Gathers values by index. `make sample-images` makes lookup.ptx and lookup.hipfb from it. */
#include <fatrt/device.h>

#ifdef __AMDGCN__
#define THREAD __builtin_amdgcn_workitem_id_x()
#else
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#endif

extern "C" __attribute__((global)) void lookup(const int *table, int size, int *indexes) {
    unsigned thread = THREAD;
    int index = indexes[thread];
    FATRT_CHECK_BOUNDS(index, size);
    indexes[thread] = table[index];
}
