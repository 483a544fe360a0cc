/* Reads the names in a file's dynamic segment. Like the loader, it goes by the segments, since a
 * file need not have sections. */
#ifndef TOOLS_CLI_DOCTOR_LOADER_DYNAMIC_SEGMENT_H
#define TOOLS_CLI_DOCTOR_LOADER_DYNAMIC_SEGMENT_H

#include "fatbin/format/elf_frame.h"

struct dynamic_segment {
    struct cursor entries;
    struct span strings;
};

struct dynamic_segment dynamic_segment_of(const struct elf_frame *frame);

/* The next DT_NEEDED, DT_SONAME, DT_RPATH or DT_RUNPATH, or null after the last. */
const char *dynamic_segment_next(struct dynamic_segment *segment, uint64_t *tag);

bool has_interpreter(const struct elf_frame *frame);

#endif
