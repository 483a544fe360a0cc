/* Decides which vendors matter for the subject, and applies the rules in the order of a start. */
#include "tools/cli/doctor/diagnosis.h"

#include "tools/cli/common/command.h"
#include "tools/cli/doctor/machine/pci_bus.h"
#include "tools/cli/doctor/rules/rules.h"

#include <stdlib.h>

struct finding *finding_add(struct diagnosis *diagnosis, const char *rule) {
    struct finding **end = &diagnosis->findings;
    while (*end)
        end = &(*end)->next;
    *end = or_exit(calloc(1, sizeof **end));
    (*end)->rule = rule;
    return *end;
}

const struct finding *first_error(const struct diagnosis *diagnosis) {
    const struct finding *finding = diagnosis->findings;
    while (finding && finding->is_warning)
        finding = finding->next;
    return finding;
}

const struct driver *diagnosis_driver(struct diagnosis *diagnosis, enum vendor vendor) {
    struct driver *driver = &diagnosis->drivers[vendor];
    if (!driver->library)
        driver_examine(driver, driver_first_user(&diagnosis->subject, vendor), vendor,
                       diagnosis->subject.seconds);
    return driver;
}

static unsigned first_nonempty(unsigned set, unsigned otherwise) {
    return set ? set : otherwise;
}

/* From 0 for no sign of the vendor's GPU, to 3 for one that a driver shows. */
static unsigned presence_of(const struct driver *driver) {
    if (driver_gpus(driver)->gpu_count)
        return 3;
    if (driver->module.is_loaded || pci_gpus_of(driver->vendor).count)
        return 2;
    return driver->vendor == VENDOR_NVIDIA && driver->library->path ? 1 : 0;
}

/* Where either vendor would do, the machine decides. */
static unsigned choose_vendors(struct diagnosis *diagnosis) {
    const struct subject *subject = &diagnosis->subject;
    unsigned usable = first_nonempty(subject->linked_vendors, subject->mentioned_vendors);
    if (subject->has_other_files || !usable)
        usable |= diagnosis->code_vendors;
    if (subject->required_vendors || (usable && usable != BOTH_VENDORS))
        return first_nonempty(subject->required_vendors, usable);
    unsigned nvidia = presence_of(diagnosis_driver(diagnosis, VENDOR_NVIDIA));
    unsigned amd = presence_of(diagnosis_driver(diagnosis, VENDOR_AMD));
    return amd > nvidia ? AMD_BIT : amd == 3 ? BOTH_VENDORS : NVIDIA_BIT;
}

void diagnose(struct diagnosis *diagnosis) {
    const struct subject *subject = &diagnosis->subject;
    /* Until the code is read, it is not known which vendor a wheel or a bare image is for. */
    unsigned possible = first_nonempty(subject->required_vendors,
                                       first_nonempty(subject->linked_vendors, BOTH_VENDORS));
    code_examine(diagnosis, subject->has_other_files ? BOTH_VENDORS : possible);
    diagnosis->vendors = choose_vendors(diagnosis);
    for (enum vendor vendor = VENDOR_NVIDIA; vendor <= VENDOR_AMD; vendor++)
        if (diagnosis->vendors & VENDOR_BIT(vendor))
            rules_for_driver(diagnosis, diagnosis_driver(diagnosis, vendor));
    rules_for_libraries(diagnosis);
    rules_for_code(diagnosis);
}
