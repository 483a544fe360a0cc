/* The HIP calls that tests make directly, beyond those that fatrt makes itself. */
#ifndef TESTS_SUPPORT_HIP_API_H
#define TESTS_SUPPORT_HIP_API_H

#include "backend/hip/hip_api.h"

#define HIP_TEST_CALLS(X)                                                                          \
    X(hipInit, (unsigned))                                                                         \
    X(hipDeviceReset, (void))                                                                      \
    X(hipCtxGetCurrent, (struct native_context **))                                                \
    X(hipCtxSetCurrent, (struct native_context *))                                                 \
    X(hipMemGetAddressRange, (void **, size_t *, void *))                                          \
    X(hipMemGetInfo, (size_t *, size_t *))                                                         \
    X(hipStreamWriteValue32, (struct native_stream *, void *, uint32_t, unsigned))

#endif
