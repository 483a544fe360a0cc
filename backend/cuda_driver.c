/* Opens and starts the CUDA driver. */
#include "backend/cuda_driver.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>

#define SONAME "libcuda.so.1"

enum {
    OLDEST_DRIVER = 12000
};

struct cuda_driver cuda;

const char *cuda_error_name(vendor_code code) {
    const char *name = NULL;
    if (cuda.cuGetErrorName)
        cuda.cuGetErrorName(code, &name);
    return name ? name : "an unknown CUDA error";
}

/* Threads that race to start the driver find the same addresses, and one of them stores those. The
 * others wait for that copy alone, which cannot block. */
static void publish(const struct cuda_driver *found) {
    static atomic_bool claimed;
    static atomic_bool stored;
    if (!atomic_exchange(&claimed, true)) {
        cuda = *found;
        stored = true;
    }
    while (!stored)
        sched_yield();
}

/* Returns the name of a required symbol that is missing, or null. */
static const char *resolve(void *library) {
    struct cuda_driver found;
    const char *missing = NULL;
#define RESOLVE(name, parameters)                                                                  \
    found.name = __extension__(int(*) parameters) dlsym(library, #name);
#define REQUIRE(name, parameters) missing = found.name ? missing : #name;
    CUDA_REQUIRED_CALLS(RESOLVE)
    CUDA_OPTIONAL_CALLS(RESOLVE)
    CUDA_REQUIRED_CALLS(REQUIRE)
    dlerror(); /* an optional symbol's absence is not the program's error */
    publish(&found);
    return missing;
}

static enum start_outcome report_unopened(struct start_report *report) {
    const char *error = dlerror();
    text_add(&report->why, "%s", error ? error : SONAME " cannot be opened");
    /* The loader's message starts with a path, or with a dependency, if it found the file. */
    return !error || span_starts_with(span_of_string(error), SONAME ": ") ? START_ABSENT
                                                                          : START_FAILED;
}

static enum start_outcome report_failure(struct start_report *report) {
    if (report->code == VENDOR_STUB_LIBRARY) {
        text_add(&report->why, SONAME " is the toolkit's stub, not a driver");
        return START_ABSENT;
    }
    if (report->code == VENDOR_NO_DEVICE || report->code == VENDOR_OK) {
        text_add(&report->why, "the driver sees no device");
        return START_ABSENT;
    }
    text_add(&report->why, "the driver failed to start: %s (%d). Check that nvidia-smi works",
             cuda_error_name(report->code), report->code);
    return START_FAILED;
}

enum start_outcome cuda_start(struct start_report *report) {
    /* A copy that is already loaded under this soname wins. It is never closed: the driver's
     * threads and exit handlers outlive us. */
    void *library = dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return report_unopened(report);
    const char *missing = resolve(library);
    int version = 0;
    if (cuda.cuInit && cuda.cuDeviceGetCount && cuda.cuDriverGetVersion) {
        report->code = cuda.cuInit(0);
        if (!report->code)
            report->code = cuda.cuDeviceGetCount(&report->device_count);
        if (!report->code)
            report->code = cuda.cuDriverGetVersion(&version);
        if (report->code || report->device_count < 1)
            return report_failure(report);
    }
    if (version && version < OLDEST_DRIVER) {
        text_add(
            &report->why,
            "the driver supports CUDA %d.%d, and fatrt needs 12.0. Install driver 525 or later",
            version / 1000, version % 1000 / 10);
        return START_TOO_OLD;
    }
    if (missing)
        text_add(&report->why, SONAME " lacks %s", missing);
    return missing ? START_FAILED : START_OK;
}
