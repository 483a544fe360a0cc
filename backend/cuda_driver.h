/* The CUDA driver's entry points, found at first use. */
#ifndef BACKEND_CUDA_DRIVER_H
#define BACKEND_CUDA_DRIVER_H

#include "backend/backend.h"
#include "backend/cuda_api.h"

#define CUDA_DECLARE_POINTER(name, parameters) int(*name) parameters;
struct cuda_driver {
    CUDA_REQUIRED_CALLS(CUDA_DECLARE_POINTER)
    CUDA_OPTIONAL_CALLS(CUDA_DECLARE_POINTER)
};

extern struct cuda_driver cuda;

enum start_outcome cuda_start(struct start_report *report);
const char *cuda_error_name(vendor_code code);

#endif
