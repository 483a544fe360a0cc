/* Reads parts of a zstd or zlib stream, so that a large bundle need not fit in memory. */
#include "fatbin/inspect/codec/decompress_stream.h"

enum {
    CHUNK = 32 << 10,
    MAX_STEP = 1 << 30 /* zlib counts in 32 bits */
};

static bool restart(struct decompress_stream *decoder, const struct image *compressed) {
    decoder->input = compressed->payload;
    decoder->is_zstd = compressed->compression == COMPRESSION_ZSTD;
    decoder->produced = decoder->consumed = 0;
    decoder->ended = false;
    if (decoder->is_zstd) {
        decoder->zstd = decoder->zstd ? decoder->zstd : ZSTD_createDCtx();
        return decoder->zstd &&
               !ZSTD_isError(ZSTD_DCtx_reset(decoder->zstd, ZSTD_reset_session_only));
    }
    if (!decoder->zlib_open)
        return decoder->zlib_open = inflateInit(&decoder->zlib) == Z_OK;
    return inflateReset(&decoder->zlib) == Z_OK;
}

/* Produces up to `size` bytes. Returns false if it makes no progress. */
static bool step(struct decompress_stream *decoder, uint8_t *out, size_t size) {
    struct span rest = span_from(decoder->input, decoder->consumed);
    ZSTD_inBuffer in = {rest.data, rest.size < MAX_STEP ? rest.size : MAX_STEP, 0};
    ZSTD_outBuffer made = {out, size < MAX_STEP ? size : MAX_STEP, 0};
    bool failed = decoder->ended;
    if (!failed && decoder->is_zstd) {
        size_t result = ZSTD_decompressStream(decoder->zstd, &made, &in);
        failed = ZSTD_isError(result);
        decoder->ended = result == 0;
    } else if (!failed) {
        z_stream *zlib = &decoder->zlib;
        zlib->next_in = rest.data;
        zlib->avail_in = (unsigned)in.size;
        zlib->next_out = out;
        zlib->avail_out = (unsigned)made.size;
        int result = inflate(zlib, Z_NO_FLUSH);
        decoder->ended = result == Z_STREAM_END;
        failed = result != Z_OK && !decoder->ended;
        in.pos = in.size - zlib->avail_in;
        made.pos = made.size - zlib->avail_out;
    }
    decoder->consumed += in.pos;
    decoder->produced += made.pos;
    return !failed && (in.pos || made.pos || decoder->ended);
}

bool decompress_stream_read(struct decompress_stream *decoder, const struct image *compressed,
                            uint64_t offset, uint8_t *out, size_t size) {
    uint8_t skipped[CHUNK];
    bool ok = (decoder->input.data == compressed->payload.data && decoder->produced <= offset) ||
              restart(decoder, compressed);
    while (ok && decoder->produced < offset) {
        uint64_t left = offset - decoder->produced;
        ok = step(decoder, skipped, left < CHUNK ? left : CHUNK);
    }
    while (ok && decoder->produced < offset + size)
        ok = step(decoder, out + (decoder->produced - offset), offset + size - decoder->produced);
    if (!ok)
        decoder->input.data = NULL; /* so that the next call starts again */
    return ok;
}

bool decompress_stream_finish(struct decompress_stream *decoder, const struct image *compressed) {
    uint8_t extra = 0;
    bool ok = decompress_stream_read(decoder, compressed, compressed->size, NULL, 0);
    while (ok && !decoder->ended && decoder->produced == compressed->size)
        ok = step(decoder, &extra, 1);
    return ok && decoder->produced == compressed->size;
}

uint64_t decompress_stream_size(struct decompress_stream *decoder, uint64_t limit) {
    uint8_t skipped[CHUNK];
    while (!decoder->ended)
        if (!step(decoder, skipped, sizeof skipped) || decoder->produced > limit)
            return 0;
    return decoder->produced;
}

void decompress_stream_free(struct decompress_stream *decoder) {
    ZSTD_freeDCtx(decoder->zstd);
    if (decoder->zlib_open)
        inflateEnd(&decoder->zlib);
    *decoder = (struct decompress_stream){0};
}
