/* Reads the header of Tile IR, the bytecode of CUDA's tile kernels. */
#include "fatbin/format/nvidia/tile_ir.h"

enum {
    VERSION_AT = 8,
    SECTIONS_AT = 12,
    MAX_PADDING = 8,
    SECTION_IS_ALIGNED = 0x80 /* in its ID, which is 0 after the last section */
};

/* LEB128 */
static uint64_t take_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

bool tile_ir_describe(struct span bytes, struct image *image, struct text *why) {
    struct cursor cursor = cursor_at(bytes, VERSION_AT);
    *image = (struct image){
        .kind = IMAGE_TILEIR, .target = target_sm(0, 0), .payload = bytes, .size = bytes.size};
    image->version_major = cursor_u8(&cursor);
    image->version_minor = cursor_u8(&cursor);
    if (!span_starts_with(bytes, TILE_IR_MAGIC))
        return refuse(why, "it does not start as Tile IR does");
    cursor.at = SECTIONS_AT;
    for (uint8_t id; (id = cursor_u8(&cursor));) {
        uint64_t size = take_varint(&cursor);
        uint64_t alignment = id & SECTION_IS_ALIGNED ? take_varint(&cursor) : 0;
        if (alignment)
            cursor_take(&cursor, (alignment - cursor.at % alignment) % alignment);
        cursor_take(&cursor, size);
    }
    if (cursor.overrun || cursor.at == SECTIONS_AT + 1 || bytes.size - cursor.at > MAX_PADDING)
        return refuse(why, "it is cut short or damaged: its sections do not end where it does");
    image->size = image->payload.size = cursor.at;
    return true;
}
