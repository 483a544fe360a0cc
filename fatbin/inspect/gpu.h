/* GPUs and drivers, as people name them. */
#ifndef FATBIN_INSPECT_GPU_H
#define FATBIN_INSPECT_GPU_H

#include "fatbin/target.h"

#include <fatrt/inspect.h>

fatrt_status gpu_parse(const char *text, struct target *gpu);

/* CUDA versions count as the driver does, 12040 for 12.4, and PTX versions as 84 for 8.4. */

/* The first driver that compiles this PTX, or 0 for PTX that is newer than all that we know. */
uint32_t driver_for_ptx(uint32_t ptx_version);
uint32_t newest_known_driver(void);

#endif
