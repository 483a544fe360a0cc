/* The libFuzzer targets for what a search reads: packages, saved images and their JSON. */
#ifndef TESTS_FUZZ_PACKAGES_H
#define TESTS_FUZZ_PACKAGES_H

#include "util/span.h"

/* Returns false for bytes that are no package and not compressed. */
bool fuzz_package(struct span bytes);

/* Makes a saved image. The first line is each of its manifests, and the next two list the members
 * of its layers "blobs/sha256/1" and 2. */
void fuzz_saved_image(struct span bytes);

#endif
