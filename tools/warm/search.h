/* Finds the listed CUDA images in a loaded file, by their content. */
#ifndef TOOLS_WARM_SEARCH_H
#define TOOLS_WARM_SEARCH_H

#include "tools/preload/loaded_objects.h"
#include "tools/warm/plan.h"

/* Calls `found` for each that can be loaded ahead, perhaps more than once. For any vendor's, it
 * notes whether the file has the name that the image was recorded in. */
void search_file(const struct loaded_object *object,
                 void (*found)(struct listed_image *image, const void *address));

#endif
