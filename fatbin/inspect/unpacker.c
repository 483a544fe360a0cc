/* Reads parts of a zstd or zlib stream, so that a large bundle need not fit in memory. */
#include "fatbin/inspect/unpacker.h"

enum {
    CHUNK = 32 << 10,
    LARGEST_STEP = 1 << 30 /* zlib counts in 32 bits */
};

static bool restart(struct unpacker *unpacker, const struct image *packed) {
    unpacker->input = packed->payload;
    unpacker->is_zstd = packed->compression == COMPRESSION_ZSTD;
    unpacker->produced = unpacker->consumed = 0;
    unpacker->ended = false;
    if (unpacker->is_zstd) {
        unpacker->zstd = unpacker->zstd ? unpacker->zstd : ZSTD_createDCtx();
        return unpacker->zstd &&
               !ZSTD_isError(ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only));
    }
    if (!unpacker->zlib_open)
        return unpacker->zlib_open = inflateInit(&unpacker->zlib) == Z_OK;
    return inflateReset(&unpacker->zlib) == Z_OK;
}

/* Produces up to `size` bytes. False if it gets nowhere. */
static bool step(struct unpacker *unpacker, uint8_t *out, size_t size) {
    struct span rest = span_from(unpacker->input, unpacker->consumed);
    ZSTD_inBuffer in = {rest.data, rest.size < LARGEST_STEP ? rest.size : LARGEST_STEP, 0};
    ZSTD_outBuffer made = {out, size < LARGEST_STEP ? size : LARGEST_STEP, 0};
    bool failed = unpacker->ended;
    if (!failed && unpacker->is_zstd) {
        size_t result = ZSTD_decompressStream(unpacker->zstd, &made, &in);
        failed = ZSTD_isError(result);
        unpacker->ended = result == 0;
    } else if (!failed) {
        z_stream *zlib = &unpacker->zlib;
        zlib->next_in = rest.data;
        zlib->avail_in = (unsigned)in.size;
        zlib->next_out = out;
        zlib->avail_out = (unsigned)made.size;
        int result = inflate(zlib, Z_NO_FLUSH);
        unpacker->ended = result == Z_STREAM_END;
        failed = result != Z_OK && !unpacker->ended;
        in.pos = in.size - zlib->avail_in;
        made.pos = made.size - zlib->avail_out;
    }
    unpacker->consumed += in.pos;
    unpacker->produced += made.pos;
    return !failed && (in.pos || made.pos || unpacker->ended);
}

bool unpack(struct unpacker *unpacker, const struct image *packed, uint64_t offset, uint8_t *out,
            size_t size) {
    uint8_t skipped[CHUNK];
    bool going = (unpacker->input.data == packed->payload.data && unpacker->produced <= offset) ||
                 restart(unpacker, packed);
    while (going && unpacker->produced < offset) {
        uint64_t left = offset - unpacker->produced;
        going = step(unpacker, skipped, left < CHUNK ? left : CHUNK);
    }
    while (going && unpacker->produced < offset + size)
        going =
            step(unpacker, out + (unpacker->produced - offset), offset + size - unpacker->produced);
    if (!going)
        unpacker->input.data = NULL; /* so that the next call starts again */
    return going;
}

bool unpack_to_end(struct unpacker *unpacker, const struct image *packed) {
    uint8_t extra = 0;
    bool going = unpack(unpacker, packed, packed->size, NULL, 0);
    while (going && !unpacker->ended && unpacker->produced == packed->size)
        going = step(unpacker, &extra, 1);
    return going && unpacker->produced == packed->size;
}

uint64_t unpack_size(struct unpacker *unpacker, uint64_t limit) {
    uint8_t skipped[CHUNK];
    while (!unpacker->ended)
        if (!step(unpacker, skipped, sizeof skipped) || unpacker->produced > limit)
            return 0;
    return unpacker->produced;
}

void unpacker_free(struct unpacker *unpacker) {
    ZSTD_freeDCtx(unpacker->zstd);
    if (unpacker->zlib_open)
        inflateEnd(&unpacker->zlib);
    *unpacker = (struct unpacker){0};
}
