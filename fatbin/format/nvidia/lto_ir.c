/* Reads the target of standalone LTO-IR. */
#include "fatbin/format/nvidia/lto_ir.h"

enum {
    FIELDS_OFFSET_AT = 12,
    FIELD_END = 0,
    FIELD_TARGET = 1, /* 900 for sm_90 */
    FIELD_ARCH_SPECIFIC = 0x20,
    WIDE_FIELD = 0xffff /* in place of the value, which follows in 32 bits */
};

bool lto_ir_describe(struct span bytes, struct image *image, struct text *why) {
    *image = (struct image){
        .kind = IMAGE_LTOIR, .target = target_sm(0, 0), .payload = bytes, .size = bytes.size};
    struct cursor cursor = cursor_at(bytes, FIELDS_OFFSET_AT);
    cursor.at = cursor_u16(&cursor);
    for (uint16_t field; (field = cursor_u16(&cursor)) != FIELD_END;) {
        uint32_t value = cursor_u16(&cursor);
        if (value == WIDE_FIELD)
            value = cursor_u32(&cursor);
        if (field == FIELD_TARGET)
            image->target.number = value / 10;
        if (field == FIELD_ARCH_SPECIFIC && value)
            image->target.suffix = 'a';
    }
    return (cursor_more(&cursor) && image->target.number) ||
           refuse(why, "it is LTO-IR that is cut short, or that states no target");
}
