/* Knows the GPU vendors' libraries by their names. A name may have the hash that auditwheel adds,
 * as in libcudart-9335f6a2.so.12.1.105. */
#ifndef TOOLS_CLI_DOCTOR_LOADER_GPU_LIBRARIES_H
#define TOOLS_CLI_DOCTOR_LOADER_GPU_LIBRARIES_H

#include "fatbin/format/target.h"

/* For sets of vendors. */
#define VENDOR_BIT(vendor) (1U << (vendor))
#define NVIDIA_BIT VENDOR_BIT(VENDOR_NVIDIA)
#define AMD_BIT VENDOR_BIT(VENDOR_AMD)
#define BOTH_VENDORS (NVIDIA_BIT | AMD_BIT)

bool is_libcuda(const char *name);

/* VENDOR_NVIDIA for a libcudart, VENDOR_AMD for a libamdhip64, and VENDOR_OTHER for the rest. */
enum vendor runtime_vendor(const char *name);

/* The same for any library of CUDA or ROCm, such as libcublas. */
enum vendor library_vendor(const char *name);

/* The number after ".so.", or 0. */
uint32_t library_major(const char *name);

#endif
