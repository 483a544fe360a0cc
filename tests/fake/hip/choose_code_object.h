/* Which code object the fake HIP loads. */
#ifndef TESTS_FAKE_HIP_CHOOSE_CODE_OBJECT_H
#define TESTS_FAKE_HIP_CHOOSE_CODE_OBJECT_H

#include "fatbin/format/image.h"

/* `code` is an uncompressed bundle or a loose code object, and `gpu` a target ID such as
 * "gfx90a:sramecc+:xnack-". False if nothing runs on that GPU. */
bool fake_choose_code_object(struct span code, const char *gpu, struct image *chosen);

#endif
