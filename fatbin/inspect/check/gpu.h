/* Parses the GPUs and drivers that a check is made for. */
#ifndef FATBIN_INSPECT_CHECK_GPU_H
#define FATBIN_INSPECT_CHECK_GPU_H

#include "fatbin/format/target.h"
#include "fatbin/inspect/check/releases.h"

/* What an entry of a build's list of targets asks a container to hold. */
struct requirement {
    bool cubin, ptx;
    char suffix;
};

struct gpu {
    struct target target; /* with no suffix */
    struct requirement required;
    bool is_optional; /* it counts only for a file whose toolkit can build for it */
};

fatrt_status gpu_parse(const char *text, struct gpu *gpu);

/* gpu_models.c: the target of a name such as "NVIDIA GeForce RTX 4090", or null. */
const char *gpu_model_target(const char *name);

#endif
