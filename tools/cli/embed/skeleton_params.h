/* Works out the C types of a kernel's parameters, from its C++ signature and from its images. */
#ifndef TOOLS_CLI_EMBED_SKELETON_PARAMS_H
#define TOOLS_CLI_EMBED_SKELETON_PARAMS_H

#include "fatbin/inspect/symbols/symbols.h"

/* A parameter, in the terms of fatrt/typed.h. */
struct typed_param {
    const char *macro; /* what follows FATRT_PARAM_ and FATRT_ARG_ */
    const char *type;  /* the macros' operand, or "" if they have none; null for `size` */
    uint32_t size;
    bool is_hidden; /* a null pointer that the caller does not pass */
};

/* Appends a typed_param for each parameter. False if they are not known. */
bool typed_params_read(const struct symbol *kernel, struct blob *params);

#endif
