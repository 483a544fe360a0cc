/* Reads NVIDIA's fatbin container. */
#include "fatbin/format/nvidia/container.h"

#include "fatbin/format/nvidia/container_layout.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/prune_record.h"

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

struct entry_header {
    uint16_t kind, version_minor, version_major;
    uint32_t size; /* in a concatenated entry's table, the image's offset in the data */
    uint64_t padded_size, full_size, flags;
    uint32_t compressed_size, sm, name_at, name_length;
    uint32_t options_at; /* in a concatenated entry, where its table is */
    uint32_t text_at, text_length;
};

static bool read_header(struct span bytes, struct entry_header *header) {
    struct cursor cursor = cursor_at(bytes, 0);
    header->kind = cursor_u16(&cursor);
    cursor_u16(&cursor);
    header->size = cursor_u32(&cursor);
    header->padded_size = cursor_u64(&cursor);
    header->compressed_size = cursor_u32(&cursor);
    header->options_at = cursor_u32(&cursor);
    header->version_minor = cursor_u16(&cursor);
    header->version_major = cursor_u16(&cursor);
    header->sm = cursor_u32(&cursor);
    header->name_at = cursor_u32(&cursor);
    header->name_length = cursor_u32(&cursor);
    header->flags = cursor_u64(&cursor);
    cursor_u64(&cursor);
    header->full_size = cursor_u64(&cursor);
    bool has_options = header->options_at && header->kind != KIND_CONCATENATED;
    struct cursor record = cursor_at(has_options ? bytes : (struct span){0}, header->options_at);
    header->text_at = cursor_u32(&record);
    header->text_length = cursor_u32(&record);
    return !cursor.overrun && header->kind != 0;
}

/* The driver reads the options record and the identifier, so they must lie inside the header. */
static bool holds_strings(struct span bytes, const struct entry_header *header) {
    return (header->name_length == 0 || span_holds(bytes, header->name_at, header->name_length)) &&
           (header->options_at == 0 || (span_holds(bytes, header->options_at, 8) &&
                                        span_holds(bytes, header->text_at, header->text_length)));
}

static enum image_kind kind_of(const struct entry_header *header) {
    return header->kind == KIND_CUBIN     ? IMAGE_CUBIN
           : header->kind == KIND_PTX     ? IMAGE_PTX
           : header->kind == KIND_LTOIR   ? IMAGE_LTOIR
           : header->kind == KIND_TILE_IR ? IMAGE_TILEIR
                                          : IMAGE_UNKNOWN;
}

/* From sm_100 on, a cubin's options are a NUL, and a copy of its .nv.compat section follows. A tile
 * cubin is for the `a` target whatever its entry's flags say, and the copy shows that. */
static char suffix_of(struct span bytes, const struct entry_header *header) {
    struct span record = span_slice(bytes, header->text_at, header->text_length + UINT64_C(1));
    bool has_copy = header->kind == KIND_CUBIN && record.size && record.data[0] == 0;
    if (header->flags & FLAG_SUFFIX_A ||
        (has_copy && cubin_compat_is_arch_specific(span_from(record, 1))))
        return 'a';
    return header->flags & FLAG_SUFFIX_F ? 'f' : 0;
}

/* Sets what describes the code, and not how it is stored. */
static void describe(struct span bytes, const struct entry_header *header, struct image *image) {
    bool is_tile_ir = header->kind == KIND_TILE_IR;
    image->kind = kind_of(header);
    image->target = target_sm(header->sm, suffix_of(bytes, header));
    image->version_major = is_tile_ir ? header->version_major >> 8 : header->version_major;
    image->version_minor = is_tile_ir ? header->version_major & 255 : header->version_minor;
    image->opaque |= (header->flags & FLAG_OBFUSCATED) != 0;
    image->source = span_slice(bytes, header->name_at, header->name_length);
    image->options = span_slice(bytes, header->text_at, header->text_length);
}

/* A header in a table ends with its last string, and that string's NUL. */
static uint64_t size_in_table(const struct entry_header *header) {
    uint64_t name_end = header->name_at ? header->name_at + (header->name_length + UINT64_C(1)) : 0;
    uint64_t text_end = header->text_at ? header->text_at + (header->text_length + UINT64_C(1)) : 0;
    uint64_t end = name_end > text_end ? name_end : text_end;
    return end > ENTRY_HEADER_SIZE ? round_up(end, 8) : ENTRY_HEADER_SIZE;
}

/* Turns a concatenated entry into the next image of its table. Images that shared their bytes could
 * multiply a reader's work, so they must be in order. */
static const char *read_part(struct container_reader *reader, uint32_t table_at,
                             struct image *image) {
    struct cursor table = cursor_at(span_slice(image->entry, 0, image->header_size), table_at);
    uint32_t count = cursor_u32(&table);
    cursor_u32(&table);
    struct span rest = span_from(table.bytes, table.at + reader->read_of_entry.headers_size);
    struct entry_header header;
    if (table_at < ENTRY_HEADER_SIZE || count == 0 || !read_header(rest, &header))
        return "has no whole table of its concatenated images";
    struct span bytes = span_slice(rest, 0, size_in_table(&header));
    if (bytes.size == 0 || !holds_strings(bytes, &header))
        return "points outside its header";
    if (header.padded_size == 0 || header.size < reader->read_of_entry.data_size ||
        !span_holds((struct span){.size = image->size}, header.size, header.padded_size))
        return "has a concatenated image that is empty, out of order or past its end";
    describe(bytes, &header, image);
    image->is_concatenated = true;
    image->part = (struct image_part){reader->read_of_entry.count, header.size, image->size, bytes};
    image->size = header.padded_size;
    reader->read_of_entry.headers_size += bytes.size;
    reader->read_of_entry.data_size = header.size + header.padded_size;
    if (++reader->read_of_entry.count == count)
        memset(&reader->read_of_entry, 0, sizeof reader->read_of_entry);
    return NULL;
}

/* A prune record follows all that the header's fields point to. */
static struct span record_in(struct span header) {
    const uint8_t *start = span_find(span_from(header, ENTRY_HEADER_SIZE), PRUNE_RECORD_MAGIC);
    struct span rest = span_from(header, start ? (size_t)(start - header.data) : header.size);
    struct span record = prune_record_at(rest);
    return round_up(record.size + 1, 8) == rest.size ? record : (struct span){0};
}

/* Returns what is wrong with the entry at the reader's position, or null. */
static const char *read_entry(struct container_reader *reader, struct image *image) {
    struct span rest = span_slice(reader->bytes, reader->at, reader->container_end - reader->at);
    struct entry_header header;
    if (!read_header(rest, &header) || header.size < ENTRY_HEADER_SIZE)
        return "has no whole header";
    if (header.padded_size == 0 || !span_holds(rest, header.size, header.padded_size))
        return "is empty or runs past its container";
    struct span bytes = span_slice(rest, 0, header.size);
    if (!holds_strings(bytes, &header))
        return "points outside its header";
    enum compression compression = header.flags & FLAG_ZSTD   ? COMPRESSION_ZSTD
                                   : header.flags & FLAG_LZ4  ? COMPRESSION_LZ4
                                   : header.flags & FLAG_ZLIB ? COMPRESSION_ZLIB
                                                              : COMPRESSION_NONE;
    if (compression && (header.compressed_size == 0 ||
                        header.compressed_size > header.padded_size || header.full_size == 0))
        return "has impossible compressed sizes";
    *image = (struct image){
        .compression = compression,
        .payload = span_slice(rest, header.size,
                              compression ? header.compressed_size : header.padded_size),
        .size = compression ? header.full_size : header.padded_size,
        .entry = span_slice(rest, 0, header.size + header.padded_size),
        .header_size = header.size,
        .record = record_in(bytes)};
    describe(bytes, &header, image);
    /* nvcc concatenates only what it compresses. Any other such entry is of an unknown kind. */
    return header.kind == KIND_CONCATENATED && compression && !image->opaque
               ? read_part(reader, header.options_at, image)
               : NULL;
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
    const char *flaw = read_entry(reader, image);
    if (flaw) {
        reader->failed = true;
        return refuse(why, "it is cut short or damaged: the entry at offset %" PRIu64 " %s",
                      reader->at, flaw);
    }
    if (reader->read_of_entry.count == 0)
        reader->at += image->entry.size;
    return true;
}
