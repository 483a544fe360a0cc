/* libcuda.so.1, real or fake, as a program that does not go through fatrt would use it. */
#ifndef TESTS_SUPPORT_DRIVER_H
#define TESTS_SUPPORT_DRIVER_H

#include "tests/fake/control.h"
#include "tests/support/driver_api.h"

#define DECLARE_POINTER(name, parameters) int(*name) parameters;
struct raw_driver {
    CUDA_ALL_CALLS(DECLARE_POINTER)
};

extern struct raw_driver raw;
extern struct fake_control *fake; /* null with the real driver */

/* Opens the library without starting it. False if there is none. */
bool raw_open(void);

#endif
