/* Looks the driver's calls up by name, as a language's binding does. usage: binding ALLOCATOR */
#include <dlfcn.h>
#include <stddef.h>

int main(int argc, char **argv) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *context = NULL;
    void *buffer = NULL;
    if (argc != 2 || !driver || ((int (*)(unsigned))dlsym(driver, "cuInit"))(0) ||
        ((int (*)(void **, int))dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context, 0) ||
        ((int (*)(void *))dlsym(driver, "cuCtxSetCurrent"))(context))
        return 9;
    ((int (*)(void **, size_t))dlsym(driver, argv[1]))(&buffer, 4096);
    return 0;
}
