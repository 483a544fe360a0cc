/* Lists the GPUs on the PCI bus, which shows them even where no driver works. */
#ifndef TOOLS_CLI_DOCTOR_MACHINE_PCI_BUS_H
#define TOOLS_CLI_DOCTOR_MACHINE_PCI_BUS_H

#include "fatbin/format/target.h"

struct pci_gpus {
    bool is_known; /* the bus can be read, and is where a GPU would be */
    unsigned count;
    char id[16];     /* of the first, as in "10de:2330" */
    char module[64]; /* that has claimed the first, or "" */
};

struct pci_gpus pci_gpus_of(enum vendor vendor);

#endif
