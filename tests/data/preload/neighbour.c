/* A user's own preload, which prints the calls that reach it. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

int munmap(void *addr, size_t len) {
    if (len == 12345)
        puts("munmap");
    return ((__typeof__(&munmap))dlsym(RTLD_NEXT, __func__))(addr, len);
}

int cudaFuncSetAttribute(const void *stub, int attribute, int value) {
    __typeof__(&cudaFuncSetAttribute) next = dlsym(RTLD_NEXT, __func__);
    puts(__func__);
    return next ? next(stub, attribute, value) : -1;
}
