/* The vendor's library, real or fake, as a program that does not go through fatrt would use it. */
#ifndef TESTS_SUPPORT_DRIVER_H
#define TESTS_SUPPORT_DRIVER_H

#include "backend/vendor_library.h"
#include "tests/fake/control.h"
#include "tests/support/driver_api.h"
#include "tests/support/hip_api.h"

struct raw_driver {
    CUDA_ALL_CALLS(VENDOR_POINTER)
};

struct raw_hip {
    HIP_REQUIRED_CALLS(VENDOR_POINTER)
    HIP_OPTIONAL_CALLS(VENDOR_POINTER)
    HIP_TEST_CALLS(VENDOR_POINTER)
};

extern struct raw_driver raw;
extern struct raw_hip raw_hip;
extern struct fake_control *fake; /* null with the real driver */

/* Opens libcuda.so.1 without starting it. False if there is none. */
bool raw_open(void);

/* The same for HIP. It also fills `raw` with HIP's counterparts, so that one test works for
 * both. */
bool raw_open_hip(void);

#endif
