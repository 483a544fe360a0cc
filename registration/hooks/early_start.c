/* Starts the driver before the program's constructors, for `fatrt cc --early-init`. Exit handlers
 * run last in, first out, so the driver is then still up when the program's destructors run. */
#include "registration/hooks/hooks.h"

#include <fatrt/lifecycle.h>

/* Null if the program does not have that runtime. */
__attribute__((weak, visibility("default"))) int cudaGetDeviceCount(int *count);
__attribute__((weak, visibility("default"))) int hipGetDeviceCount(int *count);

/* Pulls fatrt_cc_marker into a link that registers no modules. */
__attribute__((used)) static void (*const needs_marker)(void) = fatrt_cc_marker;

/* A failure to start is ignored, since the program's own first call reports it. */
__attribute__((constructor(152))) void fatrt_cc_early_start(void) {
    int count = 0;
    if (cudaGetDeviceCount && cudaGetDeviceCount(&count) == 0)
        fatrt_start(FATRT_BACKEND_CUDA);
    if (hipGetDeviceCount && hipGetDeviceCount(&count) == 0)
        fatrt_start(FATRT_BACKEND_HIP);
    if (count == 0)
        fatrt_start(FATRT_BACKEND_DEFAULT);
}
