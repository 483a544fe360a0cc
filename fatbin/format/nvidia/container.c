/* Reads NVIDIA's fatbin container. */
#include "fatbin/format/nvidia/container.h"

#include "fatbin/format/nvidia/container_layout.h"

#include <inttypes.h>

bool container_open(struct container_reader *reader, struct text *why) {
    struct cursor cursor = cursor_at(reader->bytes, reader->at);
    uint32_t magic = cursor_u32(&cursor);
    uint16_t version = cursor_u16(&cursor);
    uint16_t header_size = cursor_u16(&cursor);
    uint64_t size = cursor_u64(&cursor);
    if (magic != CONTAINER_MAGIC)
        return refuse(why, "offset %" PRIu64 " does not start a fatbin container", reader->at);
    if (cursor.overrun)
        return refuse(why, "it is cut short inside the header at offset %" PRIu64, reader->at);
    if (version != 1 || header_size != CONTAINER_HEADER_SIZE)
        return refuse(why,
                      "the container at offset %" PRIu64
                      " has the unknown version %u, with a header of %u bytes",
                      reader->at, version, header_size);
    bool whole = span_holds(reader->bytes, cursor.at, size) ||
                 refuse(why,
                        "it is cut short: the container at offset %" PRIu64 " declares %" PRIu64
                        " bytes, and %" PRIu64 " follow",
                        reader->at, size, reader->bytes.size - cursor.at);
    reader->at = cursor.at;
    reader->container_end = whole ? cursor.at + size : reader->bytes.size;
    return whole;
}

static void apply_flags(struct image *image, uint64_t flags) {
    image->target.suffix = (char)(flags & FLAG_SUFFIX_A ? 'a' : flags & FLAG_SUFFIX_F ? 'f' : 0);
    image->opaque = flags & FLAG_OBFUSCATED;
    image->compression = flags & FLAG_ZSTD   ? COMPRESSION_ZSTD
                         : flags & FLAG_LZ4  ? COMPRESSION_LZ4
                         : flags & FLAG_ZLIB ? COMPRESSION_ZLIB
                                             : COMPRESSION_NONE;
}

/* The driver reads the options record and the identifier, so they must lie inside the header. */
static bool read_strings(struct span header, uint32_t options_at, uint32_t name_at,
                         uint32_t name_length, struct image *image) {
    struct cursor options = cursor_at(header, options_at);
    uint32_t text_at = cursor_u32(&options);
    uint32_t text_length = cursor_u32(&options);
    image->source = span_slice(header, name_at, name_length);
    image->options = span_slice(header, text_at, options_at ? text_length : 0);
    return (name_length == 0 || span_holds(header, name_at, name_length)) &&
           (options_at == 0 || (!options.overrun && span_holds(header, text_at, text_length)));
}

/* Returns what is wrong with the entry at the start of `rest`, or null. */
static const char *read_entry(struct span rest, struct image *image) {
    struct cursor cursor = cursor_at(rest, 0);
    uint16_t kind = cursor_u16(&cursor);
    cursor_u16(&cursor);
    uint32_t header_size = cursor_u32(&cursor);
    uint64_t padded_size = cursor_u64(&cursor);
    uint32_t compressed_size = cursor_u32(&cursor);
    uint32_t options_at = cursor_u32(&cursor);
    *image = (struct image){.kind = kind == KIND_CUBIN   ? IMAGE_CUBIN
                                    : kind == KIND_PTX   ? IMAGE_PTX
                                    : kind == KIND_LTOIR ? IMAGE_LTOIR
                                                         : IMAGE_UNKNOWN};
    image->version_minor = cursor_u16(&cursor);
    image->version_major = cursor_u16(&cursor);
    image->target = target_sm(cursor_u32(&cursor), 0);
    uint32_t name_at = cursor_u32(&cursor);
    uint32_t name_length = cursor_u32(&cursor);
    apply_flags(image, cursor_u64(&cursor));
    cursor_u64(&cursor);
    uint64_t full_size = cursor_u64(&cursor);

    if (cursor.overrun || kind == 0 || header_size < ENTRY_HEADER_SIZE)
        return "has no whole header";
    if (padded_size == 0 || !span_holds(rest, header_size, padded_size))
        return "is empty or runs past its container";
    if (!read_strings(span_slice(rest, 0, header_size), options_at, name_at, name_length, image))
        return "points outside its header";
    bool compressed = image->compression != COMPRESSION_NONE;
    if (compressed && (compressed_size == 0 || compressed_size > padded_size || full_size == 0))
        return "has impossible compressed sizes";
    image->header_size = header_size;
    image->entry = span_slice(rest, 0, header_size + padded_size);
    image->payload = span_slice(rest, header_size, compressed ? compressed_size : padded_size);
    image->size = compressed ? full_size : padded_size;
    return NULL;
}

bool container_next(struct container_reader *reader, struct image *image, struct text *why) {
    while (!reader->failed && reader->at == reader->container_end) {
        reader->container_end = reader->at = span_skip_zeros(reader->bytes, reader->at);
        if (reader->at == reader->bytes.size)
            return false;
        reader->failed = !container_open(reader, why);
    }
    if (reader->failed)
        return false;
    struct span rest = span_slice(reader->bytes, reader->at, reader->container_end - reader->at);
    const char *flaw = read_entry(rest, image);
    if (flaw) {
        reader->failed = true;
        return refuse(why, "it is cut short or damaged: the entry at offset %" PRIu64 " %s",
                      reader->at, flaw);
    }
    reader->at += image->entry.size;
    return true;
}
