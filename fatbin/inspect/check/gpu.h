/* Parses the names of GPUs and drivers, and knows which driver supports which GPU and PTX
 * version. */
#ifndef FATBIN_INSPECT_CHECK_GPU_H
#define FATBIN_INSPECT_CHECK_GPU_H

#include "fatbin/format/target.h"

#include <fatrt/inspect.h>

fatrt_status gpu_parse(const char *text, struct target *gpu);

/* CUDA versions are encoded as the driver does, 12040 for 12.4, and PTX versions as 84 for 8.4. */

/* The first driver that compiles this PTX, or FATRT_DRIVER_UNKNOWN. */
uint32_t driver_for_ptx(uint32_t ptx_version);
uint32_t newest_known_driver(void);
/* The first part of that driver's own number, such as 550, or 0 if it is not known. */
uint32_t driver_branch(uint32_t version);

/* The first and the last driver that support the GPU with this SM number; 0 for no limit. */
uint32_t gpu_first_driver(uint32_t number);
uint32_t gpu_last_driver(uint32_t number);

struct version_name {
    char chars[16];
};

/* "12.4" */
struct version_name cuda_version_name(uint32_t version);

#endif
