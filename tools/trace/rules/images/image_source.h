/* Says where an image came from and what it has, for the findings about it. */
#ifndef TOOLS_TRACE_RULES_IMAGES_IMAGE_SOURCE_H
#define TOOLS_TRACE_RULES_IMAGES_IMAGE_SOURCE_H

#include "tools/trace/rules/images/image_facts.h"
#include "tools/trace/state/handle_table.h"

/* The vendors' libraries try images in turn, so a failure in one of them is only a note. */
#define REMEDY_FOR_VENDOR_LIBRARY "If that library then fails, install a build of it for this GPU."

enum {
    NO_DEVICE_FUNCTION = 98 /* the error of cudart and of HIP for a launch that has no code */
};

/* For code that `caller` loads. `image` is null if it comes from a path. It may allocate. */
struct origin image_source_origin(const void *image, const void *caller);

/* Records the images, and the path unless that is null. */
void image_source_note(const struct image_facts *image, const char *path, struct facts *facts);

/* Whether an image runs on the GPU. It also records what `origin` says of a device. */
bool image_source_runs_on(const struct image_facts *image, const struct target *gpu,
                          struct origin *origin);

/* Does all that for the image that the call loads. */
void image_source_of_load(const struct traced_call *call, struct facts *facts);

/* "kernel fill in /usr/lib/libfill.so" */
void describe_source(const struct facts *facts, struct text *out);
/* "it has cubin sm_80 and no PTX" */
void describe_images(const struct facts *facts, struct text *out);

#endif
