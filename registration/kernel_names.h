/* Finds a kernel's symbol from its C++ name. */
#ifndef REGISTRATION_KERNEL_NAMES_H
#define REGISTRATION_KERNEL_NAMES_H

#include "registration/module.h"

/* For a name that is no symbol of the module's image. Appends the symbol of the one kernel that it
 * stands for, or nothing if there is none. FATRT_ERROR_NOT_FOUND if it may stand for several. */
fatrt_status kernel_names_resolve(struct call *call, struct module *module, const char *name,
                                  struct blob *symbol);

/* Adds a sentence with the kernel whose name is nearest to `name`, if one is near. */
void kernel_names_suggest(const struct manifest *manifest, const char *name, struct text *out);

#endif
