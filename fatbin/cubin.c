/* What a loose cubin says about itself. */
#include "fatbin/cubin.h"

#include "fatbin/elf_frame.h"

enum {
    FORMAT_WITH_DATA = 4,
    COMPAT_ARCH_SPECIFIC = 9,
    ABI7_ARCH_SPECIFIC = 0x800,
    ABI8_ARCH_SPECIFIC = 0x8
};

bool cubin_next_attribute(struct cursor *cursor, struct cubin_attribute *attribute) {
    if (!cursor_more(cursor))
        return false;
    uint8_t format = cursor_u8(cursor);
    attribute->id = cursor_u8(cursor);
    attribute->value = cursor_u16(cursor);
    attribute->data = cursor_take(cursor, format == FORMAT_WITH_DATA ? attribute->value : 0);
    return !cursor->overrun;
}

static bool compat_says_arch_specific(const struct elf_frame *frame) {
    struct cursor cursor = cursor_at(elf_frame_section(frame, ".nv.compat"), 0);
    for (struct cubin_attribute attribute; cubin_next_attribute(&cursor, &attribute);)
        if (attribute.id == COMPAT_ARCH_SPECIFIC)
            return attribute.value == 1;
    return false;
}

bool cubin_describe(struct span bytes, struct image *image, struct text *why) {
    struct elf_frame frame;
    if (!elf_frame_open(bytes, &frame, why))
        return false;
    uint32_t flags = frame.header.e_flags;
    uint8_t abi = frame.header.e_ident[EI_ABIVERSION];
    *image = (struct image){.kind = IMAGE_CUBIN,
                            .target.maker = MAKER_NVIDIA,
                            .version_major = 1,
                            .version_minor = abi,
                            .payload = bytes,
                            .size = bytes.size};
    if (abi != 7 && abi != 8)
        return refuse(why,
                      "its cubin ABI version %u is unknown (7 and 8 are known); build a fatbin, "
                      "which states the target itself",
                      abi);
    bool specific = abi == 7 ? flags & ABI7_ARCH_SPECIFIC
                             : (flags & ABI8_ARCH_SPECIFIC) || compat_says_arch_specific(&frame);
    image->target = target_sm((abi == 7 ? flags : flags >> 8) & 255, specific ? 'a' : 0);
    return true;
}
