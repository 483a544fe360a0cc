/* Finds the vendor's library that the subject would load, and the GPUs that it shows. */
#include "tools/cli/doctor/machine/driver.h"

#include "fatbin/inspect/check/releases.h"
#include "fatbin/inspect/mapped_file.h"
#include "fatbin/match/hip_support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define BEFORE_RELEASE "/usr/share/nvidia/nvidia-application-profiles-"

enum {
    MAX_OTHER_COPIES = 4
};

static bool is_driver(const char *name, enum vendor vendor) {
    return vendor == VENDOR_AMD ? runtime_vendor(name) == VENDOR_AMD : is_libcuda(name);
}

static const struct library *linked_driver(const struct gpu_user *user, enum vendor vendor) {
    const struct library *library = user ? user->order : NULL;
    while (library && !is_driver(library_soname(library), vendor))
        library = library->next;
    return library;
}

/* A shared cudart opens the driver, so its run path counts and the program's RUNPATH does not. */
static const struct library *opener_of(const struct gpu_user *user) {
    for (const struct library *library = user ? user->order : NULL; library;
         library = library->next)
        if (library->file && runtime_vendor(library_soname(library)) == VENDOR_NVIDIA)
            return library;
    return user ? user->library : NULL;
}

const struct library *driver_library_of(const struct gpu_user *user, enum vendor vendor) {
    static const struct library no_libcuda = {.name = "libcuda.so.1"};
    static const struct library no_hip = {.name = "libamdhip64.so"};
    static const char *const hip_names[] = {"libamdhip64.so.7", "libamdhip64.so.6",
                                            "libamdhip64.so.5", "libamdhip64.so"};
    const struct library *library = linked_driver(user, vendor);
    if (!library && vendor == VENDOR_NVIDIA)
        library = library_copies(opener_of(user), no_libcuda.name);
    for (size_t i = 0; !library && vendor == VENDOR_AMD && i < COUNT_OF(hip_names); i++)
        library = library_copies(opener_of(user), hip_names[i]);
    return library ? library : vendor == VENDOR_AMD ? &no_hip : &no_libcuda;
}

const struct gpu_user *driver_first_user(const struct subject *subject, enum vendor vendor) {
    const struct gpu_user *best = NULL;
    unsigned best_score = 0;
    for (const struct gpu_user *user = subject->users; user; user = user->next) {
        bool is_linked = user->linked_vendors & VENDOR_BIT(vendor);
        if (is_linked && !user->package)
            return user;
        if (!is_linked && !(user->mentions.vendors & VENDOR_BIT(vendor)))
            continue;
        unsigned score = 1U + is_linked + (driver_library_of(user, vendor)->path ? 2U : 0U);
        best = score > best_score ? user : best;
        best_score = score > best_score ? score : best_score;
    }
    return best;
}

static void take_release(struct driver *driver, struct span text) {
    size_t length = 0;
    while (length < text.size && text.data[length] && strchr("0123456789.", text.data[length]))
        length++;
    if (length >= strlen("100.0") && length < sizeof driver->release)
        memcpy(driver->release, text.data, length);
}

/* The installer names the file for its release. A copy under another name still holds it. */
static void find_release(struct driver *driver) {
    char real[PATH_MAX];
    struct mapped_file mapping = {0};
    const char *suffix = realpath(driver->library->path, real)
                             ? after_prefix(path_basename(real), "libcuda.so.")
                             : NULL;
    take_release(driver, span_of_string(suffix ? suffix : ""));
    if (!driver->release[0] && mapped_file_open(&mapping, driver->library->path, false) == 0) {
        const uint8_t *at = mapped_file_find(&mapping, mapping.bytes, BEFORE_RELEASE);
        if (at)
            take_release(driver, span_from(mapping.bytes, (size_t)(at - mapping.bytes.data) +
                                                              strlen(BEFORE_RELEASE)));
    }
    mapped_file_close(&mapping);
}

static struct probe_request request_for(const struct driver *driver) {
    return (struct probe_request){.is_hip = driver->vendor == VENDOR_AMD,
                                  .library = driver->library,
                                  .order = driver->user ? driver->user->order : NULL,
                                  .seconds = driver->seconds};
}

const struct library *driver_find_other_copy(const struct driver *driver, int version,
                                             struct probe *probe) {
    const struct library *library = driver->library;
    const char *name = path_basename(library_soname(library));
    struct probe_request request = request_for(driver);
    request.order = NULL;
    request.unset = visibility_variables(request.is_hip);
    request.library = library_copies(library->needed_by, name);
    for (int i = 0; request.library && i <= MAX_OTHER_COPIES;
         i++, request.library = request.library->next) {
        if (request.library->file == library->file)
            continue;
        probe_driver(&request, probe);
        if (probe->outcome == PROBE_WORKS && probe->version >= version)
            return request.library;
        if (probe->outcome == PROBE_HUNG)
            break;
    }
    return NULL;
}

static bool starts_without_variables(struct driver *driver) {
    struct probe_request request = request_for(driver);
    request.unset = visibility_variables(request.is_hip);
    const char *const *name = request.unset;
    while (*name && !getenv(*name))
        name++;
    if (*name)
        probe_driver(&request, &driver->cured);
    return *name && driver->cured.outcome == PROBE_WORKS;
}

void driver_examine(struct driver *driver, const struct gpu_user *user, enum vendor vendor,
                    unsigned seconds) {
    *driver = (struct driver){.vendor = vendor,
                              .seconds = seconds,
                              .user = user,
                              .library = driver_library_of(user, vendor)};
    if (driver->library->path) {
        struct probe_request request = request_for(driver);
        request.uses_gpu = true;
        probe_driver(&request, &driver->probe);
    }
    /* The probe may have loaded the module. */
    driver->module = kernel_module_find(vendor == VENDOR_AMD);
    if (driver->library->path && vendor == VENDOR_NVIDIA)
        find_release(driver);
    enum probe_outcome outcome = driver->probe.outcome;
    if (outcome != PROBE_NOT_LOADED && outcome != PROBE_NOT_STARTED && outcome != PROBE_CRASHED)
        return;
    if (outcome == PROBE_NOT_STARTED && starts_without_variables(driver))
        driver->cure = CURE_UNSET_VARIABLES;
    else if (driver->cured.outcome != PROBE_HUNG &&
             (driver->other_copy = driver_find_other_copy(driver, 0, &driver->cured)))
        driver->cure = CURE_OTHER_COPY;
}

bool driver_is_compat(const struct driver *driver) {
    char real[PATH_MAX];
    const char *path = driver->library->path;
    return driver->vendor == VENDOR_NVIDIA && path &&
           (is_of_compat_package(path) || (realpath(path, real) && is_of_compat_package(real)));
}

void driver_describe_version(const struct driver *driver, const struct probe *probe,
                             struct text *out) {
    if (probe->version > 0 && driver->vendor == VENDOR_AMD)
        hip_release_name((uint32_t)probe->version, out);
    else if (probe->version > 0)
        text_add(out, "CUDA %s", cuda_version_name((uint32_t)probe->version).chars);
}
