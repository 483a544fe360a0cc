/* Asks a libcuda or a libamdhip64 for its GPUs, in a child process, since it may crash or hang. */
#ifndef TOOLS_CLI_DOCTOR_MACHINE_DRIVER_PROBE_H
#define TOOLS_CLI_DOCTOR_MACHINE_DRIVER_PROBE_H

#include "fatbin/format/target.h"
#include "tools/cli/doctor/loader/library_search.h"

enum {
    MAX_PROBED_GPUS = 128
};

enum probe_outcome {
    PROBE_NOT_MADE,
    PROBE_WORKS,
    PROBE_NOT_LOADED,
    PROBE_NOT_STARTED,
    PROBE_GPU_UNUSABLE, /* it has started and has GPUs, but a later call failed */
    PROBE_CRASHED,
    PROBE_HUNG
};

struct probed_gpu {
    char name[256], target[TARGET_NAME_SIZE];
};

struct probe {
    enum probe_outcome outcome;
    char call[40]; /* the last that was made */
    int code;      /* that it gave */
    char code_name[64];
    char message[512]; /* the loader's, or how the process ended */
    int version;       /* as cuDriverGetVersion or hipRuntimeGetVersion gives it, or 0 */
    bool lacks_jit;    /* the driver cannot load its PTX compiler */
    int gpu_count;
    struct probed_gpu gpus[MAX_PROBED_GPUS];
};

struct probe_request {
    bool is_hip;
    const struct library *library;
    const struct library *order; /* whose copies of its dependencies it gets; or null */
    unsigned seconds;
    const char *const *unset; /* variables to do without, up to a null; or null */
    bool uses_gpu;            /* it goes on to make a context on one of the GPUs */
};

void probe_driver(const struct probe_request *request, struct probe *probe);

#endif
