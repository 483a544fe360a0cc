/* Explains why a driver does not start, or shows no GPU. */
#include "tools/cli/doctor/rules/rules.h"

#include "backend/backend.h"
#include "fatbin/inspect/check/releases.h"
#include "tools/cli/doctor/machine/pci_bus.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_DRIVERS = 4,
    INVALID_DEVICE = 101
};

static void name_library(const struct driver *driver, struct text *out) {
    text_add(out, "%s, found through ", driver->library->path);
    library_describe_reason(driver->library, out);
    text_add(out, ",");
}

static void name_failed_call(const struct probe *probe, struct text *out) {
    text_add(out, "%s gives %s (%d)", probe->call, probe->code_name, probe->code);
}

/* False if no other copy is known to start. */
static bool advise_other_copy(const struct driver *driver, struct finding *finding) {
    if (driver->cure != CURE_OTHER_COPY)
        return false;
    text_add(&finding->message, "; it hides %s, which works", driver->other_copy->path);
    library_describe_removal(driver->library, &finding->remedy);
    return true;
}

/* Where containers, WSL and NixOS keep the driver. */
static const char *directory_with_libcuda(void) {
    static const char *const directories[] = {"/usr/local/nvidia/lib64", "/usr/lib/wsl/lib",
                                              "/run/opengl-driver/lib", "/usr/lib64-nvidia",
                                              "/.singularity.d/libs"};
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        struct text path;
        text_clear(&path);
        text_add(&path, "%s/libcuda.so.1", directories[i]);
        if (linked_file_read(path.chars))
            return directories[i];
    }
    return NULL;
}

static void advise_installation(const struct driver *driver, struct text *remedy) {
    const char *directory = directory_with_libcuda();
    const char *listed = getenv("LD_LIBRARY_PATH");
    struct pci_gpus bus = pci_gpus_of(driver->vendor);
    if (driver->vendor == VENDOR_AMD)
        text_add(remedy,
                 "install ROCm's HIP runtime, or add the directory that has %s to "
                 "LD_LIBRARY_PATH",
                 driver->library->name);
    else if (directory && !(listed && strstr(listed, directory)))
        text_add(remedy, "add %s to LD_LIBRARY_PATH", directory);
    else if (bus.is_known && !bus.count && !driver->module.is_loaded)
        text_add(remedy, "use a machine that has an NVIDIA GPU, and install NVIDIA's driver there");
    else if (is_in_container())
        text_add(remedy, "start the container with the GPU and the host's driver, as in `docker "
                         "run --gpus all`");
    else if (driver->module.version[0])
        text_add(remedy, "install the libraries of NVIDIA's driver %s", driver->module.version);
    else
        text_add(remedy, "install NVIDIA's driver, and reboot");
}

static void report_absence(struct diagnosis *diagnosis, const struct driver *driver) {
    struct finding *finding = finding_add(diagnosis, "no-driver");
    text_add(&finding->message, "the dynamic loader finds no %s, which %s", driver->library->name,
             driver->vendor == VENDOR_AMD ? "is HIP's runtime"
                                          : "comes with NVIDIA's driver and not with the toolkit");
    advise_installation(driver, &finding->remedy);
}

static void report_stub(struct diagnosis *diagnosis, const struct driver *driver) {
    struct finding *finding = finding_add(diagnosis, "stub-library");
    name_library(driver, &finding->message);
    text_add(&finding->message, " is the toolkit's stub, which is only for linking");
    if (advise_other_copy(driver, finding))
        return;
    library_describe_removal(driver->library, &finding->remedy);
    const struct library *copy = library_copies(driver->library->needed_by, "libcuda.so.1");
    while (copy && copy->file == driver->library->file)
        copy = copy->next;
    if (copy)
        return;
    text_add(&finding->message, ", and the dynamic loader finds no other");
    text_add(&finding->remedy, "; then ");
    advise_installation(driver, &finding->remedy);
}

/* A library that cannot be loaded, crashes or hangs. */
static void report_broken(struct diagnosis *diagnosis, const struct driver *driver) {
    const struct probe *probe = &driver->probe;
    const char *tool = driver->vendor == VENDOR_AMD ? "rocminfo" : "nvidia-smi";
    struct finding *finding =
        finding_add(diagnosis, probe->outcome == PROBE_HUNG      ? "driver-hangs"
                               : probe->outcome == PROBE_CRASHED ? "driver-crashes"
                                                                 : "driver-fails");
    name_library(driver, &finding->message);
    if (probe->outcome == PROBE_HUNG) {
        text_add(&finding->message, " hangs: %s has not returned after %u second%s", probe->call,
                 driver->seconds, plural(driver->seconds));
        text_add(&finding->remedy,
                 "look for the GPU's errors in `sudo dmesg`, and reboot if %s hangs too; if the "
                 "GPUs are only slow to start, give a longer --timeout",
                 tool);
        return;
    }
    if (probe->outcome == PROBE_CRASHED)
        text_add(&finding->message, " crashes in %s: %s", probe->call, probe->message);
    else
        text_add(&finding->message, " cannot be loaded: %s", probe->message);
    if (!advise_other_copy(driver, finding))
        text_add(&finding->remedy, "install %s again, and see that %s works",
                 driver->vendor == VENDOR_AMD ? "ROCm" : "NVIDIA's driver", tool);
}

static bool has_other_version(const struct driver *driver) {
    return driver->release[0] && driver->module.version[0] &&
           strcmp(driver->release, driver->module.version) != 0;
}

static void report_mismatch(struct diagnosis *diagnosis, const struct driver *driver) {
    bool is_compat = driver_is_compat(driver) || driver->probe.code == START_COMPAT_NOT_SUPPORTED;
    struct finding *finding =
        finding_add(diagnosis, is_compat ? "compat-package" : "driver-mismatch");
    struct text *message = &finding->message;
    name_library(driver, message);
    text_add(message, " %s%s%s%s", is_compat ? "is of a compatibility package and " : "",
             driver->release[0] ? "has version " : "", driver->release,
             driver->release[0] ? ", which " : "");
    if (driver->probe.code == START_COMPAT_NOT_SUPPORTED)
        text_add(message, "serves only data center GPUs");
    else if (driver->module.version[0])
        text_add(message, "does not go with the kernel driver's version %s",
                 driver->module.version);
    else
        text_add(message, "does not go with the kernel driver's version");
    text_add(message, ": ");
    name_failed_call(&driver->probe, message);
    if (advise_other_copy(driver, finding))
        return;
    bool is_installed = driver->library->reason >= LOADED_BY_CACHE;
    if (is_compat || !is_installed)
        library_describe_removal(driver->library, &finding->remedy);
    else if (is_in_container())
        text_add(&finding->remedy, "take the driver's packages out of the container's image; if it "
                                   "has none, reboot the host, whose driver has been updated");
    else
        text_add(&finding->remedy, "reboot, so that the updated driver's kernel module is loaded; "
                                   "if that does not help, install the whole driver again");
}

static bool hides_all(const char *value) {
    return !span_trim(span_of_string(value)).size || value[0] == '-' ||
           is_one_of(value, "none void NoDevFiles");
}

/* If the driver is known to start without the variables, any that is set may be the cause. */
static void report_variables(struct diagnosis *diagnosis, const struct driver *driver) {
    bool is_proven = driver->cure == CURE_UNSET_VARIABLES;
    struct finding *finding = NULL;
    for (const char *const *name = visibility_variables(driver->vendor == VENDOR_AMD); *name;
         name++) {
        const char *value = getenv(*name);
        if (!value || !(is_proven || hides_all(value)))
            continue;
        finding = finding ? finding : finding_add(diagnosis, "hidden-gpus");
        text_add(&finding->message, "%s%s is \"%s\"", finding->message.length ? " and " : "", *name,
                 value);
        text_add(&finding->remedy, "%s%s", finding->remedy.length ? " and " : "unset ", *name);
    }
    if (!finding)
        return;
    text_add(&finding->message, ", which hides every GPU");
    if (is_proven)
        text_add(&finding->remedy, ", or name a GPU from 0 to %d", driver->cured.gpu_count - 1);
    if (getenv("SLURM_JOB_ID"))
        text_add(&finding->remedy, "; in a Slurm job, ask for a GPU with --gpus instead");
}

static void report_failed_start(struct diagnosis *diagnosis, const struct driver *driver) {
    bool is_hip = driver->vendor == VENDOR_AMD;
    int code = driver->probe.code;
    struct finding *finding = finding_add(diagnosis, "driver-fails");
    struct text cause;
    text_clear(&cause);
    if (driver->cure == CURE_OTHER_COPY) {
        name_library(driver, &finding->message);
        text_add(&finding->message, " does not start: ");
        name_failed_call(&driver->probe, &finding->message);
        advise_other_copy(driver, finding);
        return;
    }
    enum device_files files = code == START_SYSTEM_NOT_READY || code == VENDOR_OUT_OF_MEMORY
                                  ? DEVICE_FILES_USABLE
                                  : device_files_explain(is_hip, &cause, &finding->remedy);
    struct pci_gpus bus = pci_gpus_of(driver->vendor);
    if (files == DEVICE_FILES_MISSING && bus.is_known && !bus.count && !driver->module.is_loaded) {
        text_clear(&finding->remedy);
        text_add(&cause, ", and no %s GPU is on the PCI bus", vendor_name(driver->vendor));
        text_add(&finding->remedy, "use a machine that has an %s GPU", vendor_name(driver->vendor));
    } else if (files == DEVICE_FILES_USABLE && code == VENDOR_NO_DEVICE) {
        no_gpu_explain(is_hip, &cause, &finding->remedy);
    } else if (files == DEVICE_FILES_USABLE) {
        start_code_explain(code, &cause, &finding->remedy);
    }
    if (files == DEVICE_FILES_FORBIDDEN)
        finding->rule = "forbidden-device";
    else if (files == DEVICE_FILES_MISSING || code == VENDOR_NO_DEVICE)
        finding->rule = "no-device";
    text_add(&finding->message, "%s: ", cause.length ? cause.chars : "the driver does not start");
    name_failed_call(&driver->probe, &finding->message);
}

static void report_not_started(struct diagnosis *diagnosis, const struct driver *driver) {
    int code = driver->probe.code;
    bool is_nvidia = driver->vendor == VENDOR_NVIDIA;
    /* A compatibility package has another version than the kernel driver even when it works. */
    bool is_mismatch = code == START_DRIVER_MISMATCH || code == START_COMPAT_NOT_SUPPORTED ||
                       (driver_is_compat(driver) ? driver->cure : has_other_version(driver));
    if (driver->cure == CURE_UNSET_VARIABLES) {
        report_variables(diagnosis, driver);
        return;
    }
    if (is_nvidia && code == VENDOR_STUB_LIBRARY)
        report_stub(diagnosis, driver);
    else if (is_nvidia && is_mismatch)
        report_mismatch(diagnosis, driver);
    else
        report_failed_start(diagnosis, driver);
    if (code == VENDOR_NO_DEVICE || code == INVALID_DEVICE)
        report_variables(diagnosis, driver);
}

static void report_unusable(struct diagnosis *diagnosis, const struct driver *driver) {
    struct finding *finding = finding_add(diagnosis, "gpu-unusable");
    text_add(&finding->message, "the driver starts, but no GPU can be used: ");
    name_failed_call(&driver->probe, &finding->message);
    text_add(&finding->remedy,
             "see in %s whether other processes have filled the GPUs or hold them exclusively, and "
             "whether a GPU reports errors",
             driver->vendor == VENDOR_AMD ? "amd-smi" : "nvidia-smi");
}

static void report_outcome(struct diagnosis *diagnosis, const struct driver *driver) {
    switch (driver->probe.outcome) {
    case PROBE_WORKS:
        return;
    case PROBE_NOT_MADE:
        report_absence(diagnosis, driver);
        return;
    case PROBE_NOT_STARTED:
        report_not_started(diagnosis, driver);
        return;
    case PROBE_GPU_UNUSABLE:
        report_unusable(diagnosis, driver);
        return;
    default:
        report_broken(diagnosis, driver);
    }
}

static bool is_for_other_vendor(struct diagnosis *diagnosis, const struct driver *driver) {
    enum vendor other = driver->vendor == VENDOR_AMD ? VENDOR_NVIDIA : VENDOR_AMD;
    const struct probe *probe = &driver->probe;
    bool has_no_gpu = probe->outcome == PROBE_NOT_MADE || probe->code == VENDOR_NO_DEVICE;
    if (!has_no_gpu || driver->cure || pci_gpus_of(driver->vendor).count ||
        !driver_gpus(diagnosis_driver(diagnosis, other))->gpu_count)
        return false;
    struct finding *finding = finding_add(diagnosis, "wrong-vendor");
    text_add(&finding->message, "%s is built for %s GPUs, and this machine has %s's",
             driver->user ? driver->user->path : "the code", vendor_name(driver->vendor),
             vendor_name(other));
    text_add(&finding->remedy, "install or make a build for %s",
             other == VENDOR_AMD ? "ROCm" : "CUDA");
    return true;
}

/* A file with a run path of its own may get another library than the first file does. */
static void report_other_drivers(struct diagnosis *diagnosis, const struct driver *first) {
    static struct driver other;
    const struct linked_file *seen[MAX_DRIVERS] = {first->library->file};
    size_t count = 1;
    for (const struct gpu_user *user = diagnosis->subject.users; user && count < MAX_DRIVERS;
         user = user->next) {
        if (!(user->linked_vendors & VENDOR_BIT(first->vendor)))
            continue;
        const struct linked_file *file = driver_library_of(user, first->vendor)->file;
        bool is_new = file;
        for (size_t i = 0; i < count; i++)
            is_new &= seen[i] != file;
        if (!is_new)
            continue;
        seen[count++] = file;
        struct finding **added = &diagnosis->findings;
        while (*added)
            added = &(*added)->next;
        driver_examine(&other, user, first->vendor, first->seconds);
        report_outcome(diagnosis, &other);
        /* Once a framework has loaded the right one, a package gets that. */
        for (struct finding *finding = *added; finding; finding = finding->next)
            finding->is_warning = user->package && first->user && !first->user->package;
        if (other.probe.outcome == PROBE_HUNG)
            return;
    }
}

void rules_for_driver(struct diagnosis *diagnosis, const struct driver *driver) {
    if (is_for_other_vendor(diagnosis, driver))
        return;
    report_outcome(diagnosis, driver);
    if (driver->probe.outcome == PROBE_WORKS)
        report_other_drivers(diagnosis, driver);
}

void advise_newer_driver(const struct driver *driver, uint32_t version, struct finding *finding) {
    static struct probe probe;
    const struct library *other = driver_find_other_copy(driver, (int)version, &probe);
    if (other) {
        finding->rule = driver_is_compat(driver) ? "compat-package" : finding->rule;
        text_add(&finding->message, "; ");
        name_library(driver, &finding->message);
        text_add(&finding->message, "%s hides %s, which is new enough",
                 driver_is_compat(driver) ? " is of a compatibility package and" : "", other->path);
        library_describe_removal(driver->library, &finding->remedy);
        return;
    }
    if (driver_branch(version))
        text_add(&finding->remedy, "update NVIDIA's driver to %u or later", driver_branch(version));
    else
        text_add(&finding->remedy, "update NVIDIA's driver");
    text_add(&finding->remedy, ", or use a build for CUDA %s or earlier",
             cuda_version_name((uint32_t)driver_gpus(driver)->version).chars);
}
