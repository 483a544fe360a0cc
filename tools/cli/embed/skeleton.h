/* Writes a skeleton, the code that `fatrt embed` generates. It holds the images, a descriptor, and
 * functions that pass the descriptor to libfatrt, where all the logic is. */
#ifndef TOOLS_CLI_EMBED_SKELETON_H
#define TOOLS_CLI_EMBED_SKELETON_H

#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/host_sections.h"
#include "tools/cli/embed/payload.h"

#include <stdio.h>

/* The first line of a generated C file or header. */
#define SKELETON_MARK "/* Written by `fatrt embed`; changes will be lost. */"

#define HOST_CODE_SECTION ".fatrt_host"

/* Tools look for the bundles of a section at multiples of 4096. */
static inline unsigned section_alignment(const char *name) {
    return strcmp(name, HIP_CODE_SECTION) == 0 ? BUNDLE_ALIGNMENT : 8;
}

enum {
    SKELETON_PRIORITY = 151 /* just after static cudart's own constructor */
};

/* Whether NAME_module would be one of the runtime's own names. */
static inline bool skeleton_name_is_ours(const char *name) {
    return strcmp(name, "fatrt") == 0 || strcmp(name, "fatrt_embedded") == 0;
}

struct skeleton {
    const char *name; /* a C identifier */
    unsigned priority;
    bool uses_atexit;
    uint16_t machine; /* the e_machine of an object */
    const struct payload *payload;
};

/* `images` has the inputs' paths, and then null. */
void skeleton_write_header(const struct skeleton *skeleton, char *const *images, FILE *out);
/* The header's function for each kernel. */
void skeleton_write_launches(const struct skeleton *skeleton, char *const *images, FILE *out);
/* Escapes whatever could end a comment, join lines or form a trigraph. */
void skeleton_write_comment(const char *name, FILE *out);
void skeleton_write_source(const struct skeleton *skeleton, FILE *out);

/* Adds to `why` on failure. */
bool skeleton_write_object(const struct skeleton *skeleton, int file, struct text *why);

#endif
