/* Finds the extent of an image that a program passes to a driver by its address alone. */
#ifndef TOOLS_PRELOAD_IMAGE_IN_MEMORY_H
#define TOOLS_PRELOAD_IMAGE_IN_MEMORY_H

#include "util/span.h"

/* The image that a compiler's wrapper points to, or else `code` itself. */
const void *image_unwrapped(const void *code);

/* The image itself, if it came in a compiler's wrapper; empty for null. Like the drivers, it trusts
 * the headers. */
struct span image_in_memory(const void *image);

#endif
