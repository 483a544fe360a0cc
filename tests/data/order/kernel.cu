// A kernel and a variable, for CUDA and HIP.
#include "order.h"

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define API(name) hip##name
#else
#define API(name) cuda##name
#endif
#include <stdio.h>

__device__ int launches;

__global__ void count_launch() {
    launches++;
}

void launch(const char *when) {
    int count = 0;
    count_launch<<<1, 1>>>();
    int error = API(GetLastError)();
    if (error == 0)
        error = API(MemcpyFromSymbol)(&count, launches, sizeof count);
    printf("%s=%d/%d ", when, error, count);
}
