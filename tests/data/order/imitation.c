/* What a compiler emits for a module of two kernels and two variables, for tests that have no GPU
 * compiler. It is linked with vendor.c. */
#include "vendor.h"

#include <stdio.h>
#include <stdlib.h>

__asm__(".hidden atexit");

__attribute__((section(WRAPPER_SECTION), aligned(8))) static struct fatbin_wrapper wrapper = {
    WRAPPER_MAGIC, 1, "image", NULL};
static fatrt_vendor_handle handle;
static char stubs[2];
static void *shadows[2];

static void module_dtor(void) {
    VENDOR(UnregisterFatBinary)(handle);
    if (getenv("UNREGISTER_TWICE"))
        VENDOR(UnregisterFatBinary)(handle);
}

__attribute__((constructor)) static void VENDOR(_module_ctor)(void) {
    handle = VENDOR(RegisterFatBinary)(&wrapper);
    VENDOR(RegisterFunction)(handle, &stubs[0], NULL, "second", -1, NULL, NULL, NULL, NULL, NULL);
    VENDOR(RegisterFunction)(handle, &stubs[1], NULL, "first", -1, NULL, NULL, NULL, NULL, NULL);
    VENDOR(RegisterVar)(handle, &shadows[0], NULL, "plain", 0, 4, 1, 0);
#ifdef HIP
    VENDOR(RegisterManagedVar)(handle, &shadows[1], NULL, "managed", 8, 16);
#else
    VENDOR(RegisterManagedVar)(handle, &shadows[1], NULL, "managed", 0, 8, 0, 0);
#endif
    atexit(module_dtor);
}

/* As order.h has it, for C++. */
void launch(const char *when) __asm__("_Z6launchPKc");

void launch(const char *when) {
    printf("%s ", when);
}
