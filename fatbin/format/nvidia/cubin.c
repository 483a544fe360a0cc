/* Reads the target and the toolkit version of a standalone cubin. */
#include "fatbin/format/nvidia/cubin.h"

#include "fatbin/format/elf_frame.h"

enum {
    FORMAT_WITH_DATA = 4,
    INFO_PARAM = 0x17,
    INFO_LARGE_PARAM = 0x45,
    COMPAT_ARCH_SPECIFIC = 9,
    ABI7_ARCH_SPECIFIC = 0x800,
    ABI8_ARCH_SPECIFIC = 0x8,
    CUINFO_TOOLKIT_AT = 28 /* after the note's header, its owner and two other fields */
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

bool cubin_read_param(const struct cubin_attribute *attribute, struct cubin_param *param) {
    if (attribute->id != INFO_PARAM && attribute->id != INFO_LARGE_PARAM)
        return false;
    struct cursor record = cursor_at(attribute->data, 4);
    param->ordinal = cursor_u16(&record);
    param->offset = cursor_u16(&record);
    uint32_t word = cursor_u32(&record);
    param->size = attribute->id == INFO_PARAM ? word >> 18 : word & 0xffff;
    param->is_cut_short = record.overrun;
    return true;
}

bool cubin_compat_is_arch_specific(struct span compat) {
    struct cursor cursor = cursor_at(compat, 0);
    for (struct cubin_attribute attribute; cubin_next_attribute(&cursor, &attribute);)
        if (attribute.id == COMPAT_ARCH_SPECIFIC)
            return attribute.value == 1;
    return false;
}

struct target cubin_header_target(const Elf64_Ehdr *header) {
    uint32_t flags = header->e_flags;
    uint8_t abi = header->e_ident[EI_ABIVERSION];
    return abi == 7   ? target_sm(flags & 255, flags & ABI7_ARCH_SPECIFIC ? 'a' : 0)
           : abi == 8 ? target_sm(flags >> 8 & 255, flags & ABI8_ARCH_SPECIFIC ? 'a' : 0)
                      : target_sm(0, 0);
}

uint32_t cubin_toolkit(struct span bytes) {
    struct elf_frame frame;
    struct text ignored;
    text_clear(&ignored);
    if (!elf_frame_open(bytes, &frame, &ignored))
        return 0;
    uint32_t toolkit = frame.header.e_version;
    if (frame.header.e_ident[EI_ABIVERSION] == 8) {
        struct cursor note =
            cursor_at(elf_frame_section(&frame, ".note.nv.cuinfo"), CUINFO_TOOLKIT_AT);
        toolkit = cursor_u32(&note);
        if (note.overrun)
            return CUBIN_TOOLKIT_12_8_OR_12_9;
    }
    return toolkit >= 90 && toolkit < 1000 ? toolkit : 0;
}

bool cubin_describe(struct span bytes, struct image *image, struct text *why) {
    struct elf_frame frame;
    if (!elf_frame_open(bytes, &frame, why))
        return false;
    uint8_t abi = frame.header.e_ident[EI_ABIVERSION];
    *image = (struct image){.kind = IMAGE_CUBIN,
                            .target = cubin_header_target(&frame.header),
                            .version_major = 1,
                            .version_minor = abi,
                            .payload = bytes,
                            .size = bytes.size};
    if (abi != 7 && abi != 8)
        return refuse(why,
                      "its cubin ABI version %u is unknown (7 and 8 are known); build a fatbin, "
                      "which states the target itself",
                      abi);
    if (abi == 8 && cubin_compat_is_arch_specific(elf_frame_section(&frame, ".nv.compat")))
        image->target.suffix = 'a';
    return true;
}
