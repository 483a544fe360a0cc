/* Device linking: makes one module of images that call each other's device functions. */
#ifndef FATRT_LINK_H
#define FATRT_LINK_H

#include "module.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One part of a link. Set `image` and `size`, or else `module`. */
typedef struct fatrt_link_input {
    const char *name;    /* for messages. Default: the module's name, or "input 0" and so on */
    const void *image;   /* a relocatable cubin, PTX, LTO-IR, or a fatbin of those */
    size_t size;         /* in bytes; PTX may have a final NUL */
    fatrt_module module; /* an embedded or loaded module that holds such images */
} fatrt_link_input;

/* New work. Links the inputs into one cubin for the device of `context`, and loads that as
 * fatrt_module_load does. Of each input it takes the one image that suits the device best. The new
 * module has its own copy of the inputs' code and variables. It uses nvJitLink, or the driver's
 * linker if the dynamic loader finds none. `options` may be null.
 *
 * FATRT_ERROR_JIT if the link fails; the message names each symbol that is missing, with the
 * function and the input that need it, and each that is defined twice. FATRT_ERROR_INVALID_IMAGE
 * for a damaged input or a cubin that is not relocatable, and FATRT_ERROR_NO_IMAGE for an input
 * with nothing for the device. FATRT_ERROR_UNSUPPORTED on HIP and the host, and for LTO-IR without
 * nvJitLink. */
FATRT_API fatrt_status fatrt_module_link(fatrt_context context, const fatrt_link_input *inputs,
                                         size_t count, const fatrt_load_options *options,
                                         fatrt_module *module);

#ifdef __cplusplus
}
#endif
#endif
