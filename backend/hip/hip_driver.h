/* HIP's entry points, found at first use. */
#ifndef BACKEND_HIP_HIP_DRIVER_H
#define BACKEND_HIP_HIP_DRIVER_H

#include "backend/hip/hip_api.h"
#include "backend/vendor_library.h"
#include "fatbin/match/hip_support.h"

enum {
    HIP_MAX_DEVICES = 256
};

/* What some versions of HIP cannot do. */
enum {
    HIP_LIMIT_CLUSTERS = -1,
    HIP_LIMIT_COOPERATIVE = -2,
    HIP_LIMIT_CAPTURED_LAUNCH = -3,
    HIP_LIMIT_CAPTURED_COOPERATIVE = -4,
    HIP_LIMIT_QUERY_IN_CAPTURE = -5,
    HIP_LIMIT_CAPTURE = -6
};

struct hip_driver {
    HIP_REQUIRED_CALLS(VENDOR_POINTER)
    HIP_OPTIONAL_CALLS(VENDOR_POINTER)
    const char *(*hipGetErrorName)(int);
};

extern struct hip_driver hip;
extern _Atomic uint32_t hip_version; /* to compare with HIP_RELEASE */

enum start_outcome hip_start(struct start_report *report);
const char *hip_error_name(vendor_code code);
void hip_describe_limit(vendor_code code, struct text *out);
bool hip_error_is_sticky(vendor_code code);

/* Clears an error that we expect, so that the program's own hipGetLastError does not return it. */
static inline vendor_code hip_clear_error(vendor_code code) {
    if (code)
        hip.hipGetLastError();
    return code;
}

#endif
