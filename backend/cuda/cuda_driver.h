/* The CUDA driver's entry points, found at first use. */
#ifndef BACKEND_CUDA_CUDA_DRIVER_H
#define BACKEND_CUDA_CUDA_DRIVER_H

#include "backend/cuda/cuda_api.h"
#include "backend/vendor_library.h"

struct cuda_driver {
    CUDA_REQUIRED_CALLS(VENDOR_POINTER)
    CUDA_OPTIONAL_CALLS(VENDOR_POINTER)
};

extern struct cuda_driver cuda;

enum start_outcome cuda_start(struct start_report *report);
const char *cuda_error_name(vendor_code code);
/* Fills the keys and values from the options, and returns their number. */
unsigned cuda_set_jit_options(struct jit_state *jit);

#endif
