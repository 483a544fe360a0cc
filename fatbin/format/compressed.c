/* Checks that a compressed payload is complete, without decompressing it. */
#include "fatbin/format/compressed.h"

static uint64_t lz4_length(struct cursor *cursor, unsigned nibble) {
    uint64_t length = nibble;
    for (uint8_t more = nibble == 15 ? 255 : 0; more == 255; length += more)
        more = cursor_u8(cursor);
    return length;
}

/* A block is a run of literals and matches whose lengths add up to the decompressed size. */
static bool lz4_is_complete(struct span payload, uint64_t size) {
    struct cursor cursor = cursor_at(payload, 0);
    uint64_t produced = 0;
    while (cursor_more(&cursor)) {
        unsigned token = cursor_u8(&cursor);
        produced += cursor_take(&cursor, lz4_length(&cursor, token >> 4)).size;
        if (!cursor_more(&cursor))
            break;
        uint16_t distance = cursor_u16(&cursor);
        if (distance == 0 || distance > produced)
            return false;
        produced += lz4_length(&cursor, token & 15) + 4;
    }
    return !cursor.overrun && produced == size;
}

/* RFC 8878. A frame is a header and a chain of blocks, the last of them marked. */
static bool zstd_frame_is_complete(struct cursor *cursor) {
    enum {
        BLOCK_RLE = 1,
        BLOCK_COMPRESSED = 2,
        BLOCK_RESERVED = 3
    };
    if (cursor_u32(cursor) != 0xfd2fb528)
        return false;
    unsigned descriptor = cursor_u8(cursor);
    unsigned single_segment = descriptor >> 5 & 1;
    unsigned dictionary_bytes = 1U << (descriptor & 3) >> 1;
    unsigned size_bytes = descriptor >> 6 ? 1U << (descriptor >> 6) : single_segment;
    cursor_take(cursor, 1 - single_segment + dictionary_bytes + size_bytes);
    for (bool last = false; !last && !cursor->overrun;) {
        uint64_t header = cursor_uint(cursor, 3);
        uint64_t type = header >> 1 & 3;
        struct span block = cursor_take(cursor, type == BLOCK_RLE ? 1 : header >> 3);
        last = header & 1;
        /* A compressed block ends with a bit stream, whose last byte is never 0, and at most a
         * count of zero sequences after it. */
        bool zero_tail = block.size > 8 && span_is_zero(span_from(block, block.size - 2));
        if (type == BLOCK_RESERVED || (type == BLOCK_COMPRESSED && zero_tail))
            return false;
    }
    cursor_take(cursor, descriptor & 4);
    return !cursor->overrun;
}

static bool zstd_is_complete(struct span payload) {
    struct cursor cursor = cursor_at(payload, 0);
    do {
        if (!zstd_frame_is_complete(&cursor))
            return false;
    } while (cursor_more(&cursor));
    return true;
}

bool compressed_check(const struct image *image, struct text *why) {
    if (image->compression == COMPRESSION_LZ4 &&
        !lz4_is_complete(image->payload, image_decompressed_size(image)))
        return refuse(why, "its LZ4 data is cut short or damaged");
    if (image->compression == COMPRESSION_ZSTD && !zstd_is_complete(image->payload))
        return refuse(why, "its zstd data is cut short or damaged");
    /* A zlib stream ends with a checksum. */
    if (image->compression == COMPRESSION_ZLIB &&
        span_is_zero(span_from(image->payload, image->payload.size - 4)))
        return refuse(why, "its zlib data is cut short or damaged");
    return true;
}
