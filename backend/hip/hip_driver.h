/* HIP's entry points, found at first use. */
#ifndef BACKEND_HIP_HIP_DRIVER_H
#define BACKEND_HIP_HIP_DRIVER_H

#include "backend/hip/hip_api.h"
#include "backend/vendor_library.h"

enum {
    HIP_MAX_DEVICES = 256
};

struct hip_driver {
    HIP_REQUIRED_CALLS(VENDOR_POINTER)
    HIP_OPTIONAL_CALLS(VENDOR_POINTER)
    const char *(*hipGetErrorName)(int);
};

extern struct hip_driver hip;

enum start_outcome hip_start(struct start_report *report);
const char *hip_error_name(vendor_code code);

/* Clears an error that we expect, so that the program's own hipGetLastError does not return it. */
static inline vendor_code hip_clear_error(vendor_code code) {
    if (code)
        hip.hipGetLastError();
    return code;
}

#endif
