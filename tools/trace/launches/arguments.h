/* Copies a kernel's arguments at its launch, and prints them. The driver gives their sizes from
 * CUDA 12.4 on, and not their types. */
#ifndef TOOLS_TRACE_LAUNCHES_ARGUMENTS_H
#define TOOLS_TRACE_LAUNCHES_ARGUMENTS_H

#include "tools/trace/intercept/traced_call.h"

enum {
    MAX_ARGUMENTS = 32,
    MAX_ARGUMENT_BYTES = 32, /* of each */
    ARGUMENT_ROOM = 256
};

struct arguments {
    uint8_t sizes[MAX_ARGUMENTS]; /* up to a 0; UINT8_MAX for that size or more */
    uint8_t bytes[ARGUMENT_ROOM];
};

/* For a launch that the driver has accepted. */
void arguments_copy(const struct traced_call *call, struct arguments *arguments);

/* "0x7f3a00000000, 12"; nothing if there are none, or they are not known. */
void arguments_describe(const struct arguments *arguments, struct text *out);

#endif
