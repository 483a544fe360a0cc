/* Opens and starts the CUDA driver. */
#include "backend/cuda_driver.h"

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

/* Returns the name of a required symbol that is missing, or null. */
static const char *resolve(void *library) {
    static struct publication publication;
    struct cuda_driver found;
    const char *missing = NULL;
    CUDA_REQUIRED_CALLS(VENDOR_RESOLVE)
    CUDA_OPTIONAL_CALLS(VENDOR_RESOLVE)
    CUDA_REQUIRED_CALLS(VENDOR_REQUIRE)
    vendor_publish(&publication, &cuda, &found, sizeof found);
    return missing;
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
    void *library = NULL;
    enum start_outcome outcome = vendor_open(&(const char *){SONAME}, 1, &library, &report->why);
    if (outcome != START_OK)
        return outcome;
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
