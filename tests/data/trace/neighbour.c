/* Another preload. It finds the driver's function through RTLD_NEXT, or with $BY_HANDLE as
 * profilers do. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int cuMemFree_v2(unsigned long long address) {
    int (*next)(unsigned long long) =
        dlsym(getenv("BY_HANDLE") ? dlopen("libcuda.so.1", RTLD_NOW) : RTLD_NEXT, __func__);
    static int calls;
    if (calls++ == 0)
        puts("the neighbour was called");
    return next == cuMemFree_v2 ? 99 : next(address);
}
