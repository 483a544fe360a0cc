/* Finds the vendor's library that the subject would load, and the GPUs that it shows. For NVIDIA
 * that is libcuda, and for AMD libamdhip64. */
#ifndef TOOLS_CLI_DOCTOR_MACHINE_DRIVER_H
#define TOOLS_CLI_DOCTOR_MACHINE_DRIVER_H

#include "tools/cli/doctor/machine/driver_probe.h"
#include "tools/cli/doctor/subject/subject.h"
#include "util/process/start_failure.h"

struct driver {
    enum vendor vendor;
    unsigned seconds;              /* that each probe may take */
    const struct gpu_user *user;   /* that asks for it, or null */
    const struct library *library; /* it has no path if there is none */
    char release[32];              /* of libcuda, as in 550.54.15; or "" */
    struct kernel_module module;
    struct probe probe;
    /* If it does not start, the first of these that does. */
    enum {
        CURE_NONE,
        CURE_UNSET_VARIABLES, /* those that hide GPUs */
        CURE_OTHER_COPY
    } cure;
    const struct library *other_copy;
    struct probe cured;
};

/* The library that the user gets, which may have no path. `user` may be null. */
const struct library *driver_library_of(const struct gpu_user *user, enum vendor vendor);

/* The user whose choice counts for the subject, or null. */
const struct gpu_user *driver_first_user(const struct subject *subject, enum vendor vendor);

void driver_examine(struct driver *driver, const struct gpu_user *user, enum vendor vendor,
                    unsigned seconds);

/* The first copy that the library hides which starts, and has that version or a later one. Null if
 * there is none. */
const struct library *driver_find_other_copy(const struct driver *driver, int version,
                                             struct probe *probe);

/* The probe that has seen the GPUs, if any has. */
static inline const struct probe *driver_gpus(const struct driver *driver) {
    return driver->cure ? &driver->cured : &driver->probe;
}

bool driver_is_compat(const struct driver *driver);

/* "CUDA 12.4", "HIP 6.3", or "" if it gave no version. */
void driver_describe_version(const struct driver *driver, const struct probe *probe,
                             struct text *out);

static inline const char *vendor_name(enum vendor vendor) {
    return vendor == VENDOR_AMD ? "AMD" : "NVIDIA";
}

#endif
