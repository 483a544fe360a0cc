/* Explains why a GPU driver does not start, from its error code and from the kernel driver's files.
 * The trace and `fatrt doctor` share it. A cause and a remedy are each a clause in lower case. */
#ifndef UTIL_PROCESS_START_FAILURE_H
#define UTIL_PROCESS_START_FAILURE_H

#include "util/text.h"

/* The codes that only a start gives. */
enum {
    START_INSUFFICIENT_DRIVER = 35,
    START_SYSTEM_NOT_READY = 802,
    START_DRIVER_MISMATCH = 803,
    START_COMPAT_NOT_SUPPORTED = 804
};

/* For a code that says nothing about the library or the devices. It may leave `cause` as it is. */
void start_code_explain(int code, struct text *cause, struct text *remedy);

/* The variables that hide that vendor's GPUs, with a null after the last. */
const char *const *visibility_variables(bool is_hip);

enum device_files {
    DEVICE_FILES_USABLE,
    DEVICE_FILES_MISSING,
    DEVICE_FILES_FORBIDDEN
};

/* Says what is wrong with the kernel driver's files under /dev, if anything. It opens none of them,
 * since that blocks while the driver hangs. Some are made on demand, so ask only after a start has
 * failed. */
enum device_files device_files_explain(bool is_hip, struct text *cause, struct text *remedy);

/* For a driver that has no GPU to show, though its files are usable and no variable hides any. */
void no_gpu_explain(bool is_hip, struct text *cause, struct text *remedy);

struct kernel_module {
    bool is_loaded;   /* as far as /sys and /proc show */
    char version[32]; /* or "" */
};

struct kernel_module kernel_module_find(bool is_hip);

/* True on WSL and on a Jetson, whose GPUs have other device files and are not on the PCI bus. */
bool has_other_kernel_driver(bool is_hip);

bool is_in_container(void);

/* Whether a libcuda lies where NVIDIA's forward-compatibility packages put theirs. */
bool is_of_compat_package(const char *path);

#endif
