/* Prints "registered " as a module reaches the vendor's runtime, with or without fatrt. For CUDA,
 * link it with --wrap=__cudaRegisterFatBinaryEnd. For HIP, preload it, built with -DHIP. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef HIP
void **__hipRegisterFatBinary(const void *wrapper) {
    __typeof__(__hipRegisterFatBinary) *real = dlsym(RTLD_NEXT, __func__);
    fputs("registered ", stdout);
    return real(wrapper);
}
#else
void __real___cudaRegisterFatBinaryEnd(void **handle);

void __wrap___cudaRegisterFatBinaryEnd(void **handle) {
    fputs("registered ", stdout);
    __real___cudaRegisterFatBinaryEnd(handle);
}
#endif
