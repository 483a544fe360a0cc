/* Lists the GPUs on the PCI bus. */
#include "tools/cli/doctor/machine/pci_bus.h"

#include "util/blob.h"
#include "util/process/start_failure.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define DEVICES "/sys/bus/pci/devices"

enum {
    ID_OF_NVIDIA = 0x10de,
    ID_OF_AMD = 0x1002,
    CLASS_DISPLAY = 0x03,
    CLASS_ACCELERATOR = 0x12
};

static unsigned long read_number(const char *device, const char *name) {
    char path[PATH_MAX];
    struct blob text = {0};
    snprintf(path, sizeof path, DEVICES "/%s/%s", device, name);
    blob_read_file(&text, path, PATH_MAX);
    blob_append_zeros(&text, 1);
    unsigned long number = text.failed ? 0 : strtoul((const char *)text.data, NULL, 16);
    blob_free(&text);
    return number;
}

static void describe(const char *device, struct pci_gpus *gpus) {
    char path[PATH_MAX];
    char module[PATH_MAX] = "";
    snprintf(gpus->id, sizeof gpus->id, "%04hx:%04hx",
             (unsigned short)read_number(device, "vendor"),
             (unsigned short)read_number(device, "device"));
    snprintf(path, sizeof path, DEVICES "/%s/driver", device);
    if (readlink(path, module, sizeof module - 1) > 0)
        snprintf(gpus->module, sizeof gpus->module, "%.*s", (int)sizeof gpus->module - 1,
                 path_basename(module));
}

struct pci_gpus pci_gpus_of(enum vendor vendor) {
    struct pci_gpus gpus = {0};
    DIR *directory = has_other_kernel_driver(vendor == VENDOR_AMD) ? NULL : opendir(DEVICES);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        unsigned long id = read_number(entry->d_name, "vendor");
        unsigned long class = read_number(entry->d_name, "class") >> 16;
        gpus.is_known |= id != 0;
        if (id == (vendor == VENDOR_AMD ? ID_OF_AMD : ID_OF_NVIDIA) &&
            (class == CLASS_DISPLAY || class == CLASS_ACCELERATOR) && gpus.count++ == 0)
            describe(entry->d_name, &gpus);
    }
    if (directory)
        closedir(directory);
    return gpus;
}
