/* Reads the target and the kernel metadata of an AMD code object. */
#ifndef FATBIN_FORMAT_AMD_CODE_OBJECT_H
#define FATBIN_FORMAT_AMD_CODE_OBJECT_H

#include "fatbin/format/elf_frame.h"
#include "fatbin/format/image.h"
#include "util/blob.h"

/* Checks the ELF structure and reads the target. `version_major` is the code object's version. */
bool code_object_describe(struct span bytes, struct image *image, struct text *why);

/* Takes the target from the code object, if it names one. Its ELF header is enough for a processor
 * that fatrt knows. */
void code_object_read_target(struct span start, struct target *target);

/* Fails for an object that has yet to be linked, which HIP cannot load. */
bool code_object_check_linked(struct span bytes, struct text *why);

/* Walks the kernels in a code object's metadata. */
struct kernel_reader {
    struct cursor notes, next;
    uint64_t left;        /* kernels left in the current note */
    struct cursor record; /* of the kernel that was returned last */
};

struct kernel_reader code_object_kernels(struct span bytes);

/* False after the last. */
bool code_object_next_kernel(struct kernel_reader *reader, struct span *name);

/* Appends the sizes of that kernel's parameters, as 32-bit integers. False if they are not there.
 * Unless it is null, `are_pointers` gets a byte for each, which is 1 for a pointer to a buffer. */
bool code_object_params(const struct kernel_reader *reader, struct blob *sizes,
                        struct blob *are_pointers);

#endif
