/* Checks a module's images, chooses one for a device, and explains why none loads. */
#ifndef REGISTRATION_MODULE_IMAGES_H
#define REGISTRATION_MODULE_IMAGES_H

#include "registration/module.h"

/* Checks an image given at run time, and keeps a copy in the module. */
fatrt_status images_keep(struct module *module, struct span image);

/* The bytes to hand to the call's backend. */
fatrt_status images_choose(const struct call *call, const struct module *module,
                           struct span *chosen);

/* Appends the sizes of a kernel's parameters as 32-bit integers. Returns false if neither the
 * manifest nor the image for the call's device has them. */
bool images_params(const struct call *call, const struct module *module, const char *kernel,
                   struct blob *sizes);

/* Fails the call for a load that the backend rejected. `log` is the JIT's or the dynamic
 * loader's. */
fatrt_status images_explain(struct call *call, const struct module *module, const char *log,
                            vendor_code code);

#endif
