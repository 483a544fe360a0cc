/* Reads the names in a file's dynamic segment. */
#include "tools/cli/doctor/loader/dynamic_segment.h"

enum {
    MAX_STRING_SIZE = 64 << 10
};

static struct span segment_bytes(const struct elf_frame *frame, uint32_t type) {
    for (uint64_t i = 0; i < frame->header.e_phnum; i++) {
        Elf64_Phdr segment = elf_frame_segment_at(frame, i);
        if (segment.p_type == type)
            return span_slice(frame->bytes, segment.p_offset, segment.p_filesz);
    }
    return (struct span){0};
}

static bool next_entry(struct cursor *cursor, uint64_t *tag, uint64_t *value) {
    *tag = cursor_u64(cursor);
    *value = cursor_u64(cursor);
    return *tag != DT_NULL && !cursor->overrun;
}

struct dynamic_segment dynamic_segment_of(const struct elf_frame *frame) {
    struct dynamic_segment segment = {.entries = cursor_at(segment_bytes(frame, PT_DYNAMIC), 0)};
    uint64_t tag = 0;
    uint64_t value = 0;
    for (struct cursor at = segment.entries; tag != DT_STRTAB && next_entry(&at, &tag, &value);)
        if (tag == DT_STRTAB)
            segment.strings = elf_frame_bytes_at(frame, value);
    return segment;
}

const char *dynamic_segment_next(struct dynamic_segment *segment, uint64_t *tag) {
    for (uint64_t value = 0; next_entry(&segment->entries, tag, &value);) {
        if (*tag != DT_NEEDED && *tag != DT_SONAME && *tag != DT_RPATH && *tag != DT_RUNPATH)
            continue;
        struct span rest = span_at_most(span_from(segment->strings, value), MAX_STRING_SIZE);
        return span_string(rest, 0);
    }
    return NULL;
}

bool has_interpreter(const struct elf_frame *frame) {
    return segment_bytes(frame, PT_INTERP).size;
}
