/* A few GPU calls under one set of names, for each way in which a program may reach them: LINKED to
 * the driver, FETCHED from it as a static cudart does, HIP, or CUDART. All give the vendor's code.
 */
#ifndef TESTS_DATA_TRACE_GPU_H
#define TESTS_DATA_TRACE_GPU_H

#include "backend/cuda/cuda_api.h"

/* Each is inlined, so that its caller is the one to blame. */
#define GPU_CALL static inline __attribute__((always_inline, unused)) int

#if defined(CUDART)
#include "gpu_cudart.h"
#elif defined(HIP)
#include "gpu_hip.h"
#else
#include "gpu_driver.h"
#endif

#endif
