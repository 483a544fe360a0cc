/* Reads the one block size with which a kernel may be launched. */
#include "fatbin/format/nvidia/required_block.h"

#include "fatbin/format/elf_frame.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/nvidia/ptx.h"

enum {
    ATTRIBUTE_REQNTID = 0x10
};

static struct span kernel_info(struct span cubin, const char *kernel) {
    struct elf_frame frame;
    struct text ignored;
    text_clear(&ignored);
    if (!elf_frame_open(cubin, &frame, &ignored))
        return (struct span){0};
    for (uint64_t i = 0; i < frame.section_count; i++) {
        Elf64_Shdr section = elf_frame_section_at(&frame, i);
        struct span name = span_from(frame.section_names, section.sh_name);
        struct span rest = span_from(name, strlen(".nv.info."));
        if (span_starts_with(name, ".nv.info.") && span_starts_with(rest, kernel) &&
            span_is_zero(span_slice(rest, strlen(kernel), 1)))
            return span_slice(cubin, section.sh_offset, section.sh_size);
    }
    return (struct span){0};
}

static bool read_cubin(struct span cubin, const char *kernel, uint32_t block[3]) {
    struct cursor cursor = cursor_at(kernel_info(cubin, kernel), 0);
    for (struct cubin_attribute attribute; cubin_next_attribute(&cursor, &attribute);) {
        struct cursor values = cursor_at(attribute.data, 0);
        if (attribute.id != ATTRIBUTE_REQNTID)
            continue;
        for (int axis = 0; axis < 3; axis++)
            block[axis] = cursor_u32(&values);
        return !values.overrun;
    }
    return false;
}

static bool read_ptx(struct span text, const char *kernel, uint32_t block[3]) {
    struct cursor cursor = cursor_at(text, 0);
    bool is_in_header = false;
    for (struct span token; (token = ptx_next_token(&cursor)).size;) {
        if (span_is(token, ".entry"))
            is_in_header = span_is(ptx_next_token(&cursor), kernel);
        else if (span_is(token, "{"))
            is_in_header = !ptx_skip_block(&cursor) && is_in_header;
        if (!is_in_header || !span_is(token, ".reqntid"))
            continue;
        block[0] = block[1] = block[2] = 1;
        for (int axis = 0; axis < 3 && (!axis || span_is(ptx_next_token(&cursor), ",")); axis++) {
            uint64_t size = 0;
            token = ptx_next_token(&cursor);
            if (!span_take_number(&token, &size) || token.size || size > UINT32_MAX)
                return false;
            block[axis] = (uint32_t)size;
        }
        return true;
    }
    return false;
}

bool required_block_read(const struct image *image, const char *kernel, uint32_t block[3]) {
    return image->kind == IMAGE_CUBIN
               ? read_cubin(image->payload, kernel, block)
               : image->kind == IMAGE_PTX && read_ptx(image->payload, kernel, block);
}
