/* Opens and starts HIP's library. */
#include "backend/hip/hip_driver.h"

#include <unistd.h>

#define KERNEL_DRIVER "/dev/kfd"

struct hip_driver hip;

const char *hip_error_name(vendor_code code) {
    const char *name = hip.hipGetErrorName ? hip.hipGetErrorName(code) : NULL;
    return name ? name : "an unknown HIP error";
}

/* Returns the name of a required symbol that is missing, or null. */
static const char *resolve(void *library) {
    static struct publication publication;
    struct hip_driver found;
    const char *missing = NULL;
    HIP_REQUIRED_CALLS(VENDOR_RESOLVE)
    HIP_OPTIONAL_CALLS(VENDOR_RESOLVE)
    HIP_REQUIRED_CALLS(VENDOR_REQUIRE)
    found.hipGetErrorName = __extension__(const char *(*)(int)) dlsym(library, "hipGetErrorName");
    vendor_publish(&publication, &hip, &found, sizeof found);
    return missing;
}

/* HIP reports "no device" whatever the cause, so look for the cause here. */
static enum start_outcome report_no_device(struct start_report *report, int version) {
    text_add(&report->why, "HIP %d.%d sees no device", version / 10000000, version / 100000 % 100);
    if (vendor_device_is_forbidden(KERNEL_DRIVER, &report->why))
        return START_FAILED;
    if (access(KERNEL_DRIVER, F_OK) != 0)
        text_add(&report->why, ", and there is no " KERNEL_DRIVER " from the amdgpu driver");
    return START_ABSENT;
}

enum start_outcome hip_start(struct start_report *report) {
    static const char *const sonames[] = {"libamdhip64.so.7", "libamdhip64.so.6",
                                          "libamdhip64.so.5"};
    void *library = NULL;
    enum start_outcome outcome = vendor_open(sonames, COUNT_OF(sonames), &library, &report->why);
    if (outcome != START_OK)
        return outcome;
    const char *missing = resolve(library);
    int version = 0;
    if (hip.hipGetDeviceCount && hip.hipRuntimeGetVersion) {
        report->code = hip.hipGetDeviceCount(&report->device_count); /* any call starts HIP */
        if (report->code == VENDOR_NO_DEVICE || (!report->code && report->device_count < 1)) {
            hip.hipRuntimeGetVersion(&version);
            return report_no_device(report, version);
        }
    }
    if (report->code) {
        text_add(&report->why, "HIP failed to start: %s (%d). Check that rocminfo works",
                 hip_error_name(report->code), report->code);
        return START_FAILED;
    }
    if (missing) {
        text_add(&report->why, "libamdhip64 lacks %s. Install HIP 5.2 or later", missing);
        return START_TOO_OLD;
    }
    if (report->device_count > HIP_MAX_DEVICES)
        report->device_count = HIP_MAX_DEVICES;
    report->library_address = __extension__(const void *) hip.hipGetDeviceCount;
    return START_OK;
}
