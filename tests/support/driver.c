/* libcuda.so.1, real or fake, as a program that does not go through fatrt would use it. */
#include "tests/support/driver.h"

#include <dlfcn.h>

struct raw_driver raw;
struct fake_control *fake;

bool raw_open(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return false;
#define RESOLVE(name, parameters) raw.name = __extension__(int(*) parameters) dlsym(library, #name);
    CUDA_ALL_CALLS(RESOLVE)
    fake = dlsym(library, "fake_control");
    return true;
}
