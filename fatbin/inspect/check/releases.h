/* Knows which release of CUDA supports which GPU and PTX version. CUDA versions are encoded as the
 * driver does, 12040 for 12.4, and PTX versions as 84 for 8.4. */
#ifndef FATBIN_INSPECT_CHECK_RELEASES_H
#define FATBIN_INSPECT_CHECK_RELEASES_H

#include <fatrt/inspect.h>

#include <stdbool.h>

struct capability {
    uint32_t number;
    uint32_t first_ptx;                 /* the oldest .version that may name it */
    uint32_t first;                     /* the first toolkit and driver; 0 for one before 9.0 */
    uint32_t last_driver, last_toolkit; /* 0 if it has not been dropped */
};

/* All zeros for a GPU that is not known. */
struct capability capability_of(uint32_t number);
/* In rising order. Null past the last. */
const struct capability *capability_at(size_t index);

/* False for a version that NVIDIA has skipped. */
bool ptx_version_exists(uint32_t ptx_version);
/* The first driver that compiles this PTX, or FATRT_DRIVER_UNKNOWN. */
uint32_t driver_for_ptx(uint32_t ptx_version);
uint32_t newest_known_driver(void);

/* A branch is the first part of a driver's own number, such as 550. One that lies between two
 * releases has the earlier one's CUDA. Both give 0 for what is not known. */
uint32_t driver_branch(uint32_t version);
uint32_t driver_of_branch(uint64_t branch);

struct version_name {
    char chars[16];
};

/* "12.4" */
struct version_name cuda_version_name(uint32_t version);

#endif
