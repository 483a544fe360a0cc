/* NVIDIA's fatbin container: reading its entries, and writing one. */
#include "fatbin/container.h"

#include "fatbin/cubin.h"
#include "fatbin/elf_frame.h"
#include "fatbin/ptx.h"
#include "fatbin/reader.h"

#include <inttypes.h>

enum {
    CONTAINER_SIZE_AT = 8,
    ENTRY_HEADER_SIZE = 64,
    ENTRY_PAYLOAD_SIZE_AT = 8,
    ENTRY_COMPRESSED_SIZE_AT = 16,
    ENTRY_FLAGS_AT = 40,
    ENTRY_FULL_SIZE_AT = 56,
    ENTRY_VERSION = 0x0101,

    KIND_PTX = 1,
    KIND_CUBIN = 2,
    KIND_LTOIR = 8,

    FLAG_64_BIT_LINUX = 0x11,
    FLAG_ZLIB = 0x1000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_OBFUSCATED = 0x10000,
    FLAG_SUFFIX_A = 0x100000,
    FLAG_SUFFIX_F = 0x200000,
    FLAG_COMPAT_RECORD = 0x1000000
};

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

/* The options record and the identifier are followed by the driver, so they must lie inside. */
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

/* From sm_100 on, nvcc repeats a cubin's .nv.compat section in the entry's header. */
static struct span compat_record(const struct image *image) {
    struct elf_frame frame;
    struct text ignored;
    text_clear(&ignored);
    if (image->kind != IMAGE_CUBIN || image->target.number < 100 ||
        !elf_frame_open(image->payload, &frame, &ignored))
        return (struct span){0};
    return elf_frame_section(&frame, ".nv.compat");
}

static void write_loose_header(struct blob *out, const struct image *image) {
    struct span compat = compat_record(image);
    /* cuobjdump fails on PTX without an options record, even an empty one. */
    bool has_options = image->kind == IMAGE_PTX || compat.size;
    uint64_t options_size = has_options ? round_up(8 + 1 + compat.size, 8) : 0;
    uint64_t flags = FLAG_64_BIT_LINUX | (compat.size ? FLAG_COMPAT_RECORD : 0U) |
                     (image->target.suffix == 'a' ? FLAG_SUFFIX_A : 0U) |
                     (image->target.suffix == 'f' ? FLAG_SUFFIX_F : 0U);
    blob_append_uint(out, image->kind == IMAGE_PTX ? KIND_PTX : KIND_CUBIN, 2);
    blob_append_uint(out, ENTRY_VERSION, 2);
    blob_append_uint(out, ENTRY_HEADER_SIZE + options_size, 4);
    blob_append_zeros(out, 12); /* the payload's size, patched later, and its compressed size */
    blob_append_uint(out, has_options ? ENTRY_HEADER_SIZE : 0, 4);
    blob_append_uint(out, image->version_minor, 2);
    blob_append_uint(out, image->version_major, 2);
    blob_append_uint(out, image->target.number, 4);
    blob_append_zeros(out, 8); /* no identifier */
    blob_append_uint(out, flags, 8);
    blob_append_zeros(out, 16);
    if (!has_options)
        return;
    blob_append_uint(out, ENTRY_HEADER_SIZE + 8, 4);
    blob_append_uint(out, compat.size, 4);
    blob_append_zeros(out, 1);
    blob_append(out, compat);
    blob_pad(out, 8);
}

/* Returns where the entry starts. */
static size_t begin_entry(struct blob *out) {
    if (out->size == 0) {
        blob_append_uint(out, CONTAINER_MAGIC, 4);
        blob_append_uint(out, 1, 2);
        blob_append_uint(out, CONTAINER_HEADER_SIZE, 2);
        blob_append_zeros(out, 8);
    }
    return out->size;
}

static void end_entry(struct blob *out, size_t entry_at, size_t payload_at) {
    blob_pad(out, 8);
    blob_patch_uint(out, entry_at + ENTRY_PAYLOAD_SIZE_AT, out->size - payload_at, 8);
    blob_patch_uint(out, CONTAINER_SIZE_AT, out->size - CONTAINER_HEADER_SIZE, 8);
}

static bool add_fatbin(struct blob *out, struct span bytes, struct text *why) {
    if (!images_check(bytes, true, why))
        return false;
    struct container_reader reader = container_read(bytes);
    for (struct image image; container_next(&reader, &image, why);) {
        size_t entry_at = begin_entry(out);
        blob_append(out, image.entry);
        bool plain_text = image.kind == IMAGE_PTX && !image.compression && !image.opaque;
        if (plain_text && !span_string(image.payload, 0))
            blob_append_zeros(out, 1);
        end_entry(out, entry_at, entry_at + image.header_size);
    }
    return true;
}

void container_add_restored(struct blob *out, const struct image *original,
                            const struct image *stored) {
    static const uint64_t codec_flags[] = {[COMPRESSION_ZLIB] = FLAG_ZLIB,
                                           [COMPRESSION_LZ4] = FLAG_LZ4,
                                           [COMPRESSION_ZSTD] = FLAG_ZSTD};
    struct cursor flags = cursor_at(original->entry, ENTRY_FLAGS_AT);
    uint64_t kept_flags = cursor_u64(&flags) & ~(uint64_t)(FLAG_ZLIB | FLAG_LZ4 | FLAG_ZSTD);
    size_t entry_at = begin_entry(out);
    blob_append(out, span_slice(original->entry, 0, original->header_size));
    blob_append(out, stored->payload);
    if (!original->opaque) {
        blob_patch_uint(out, entry_at + ENTRY_COMPRESSED_SIZE_AT,
                        stored->compression ? stored->payload.size : 0, 4);
        blob_patch_uint(out, entry_at + ENTRY_FLAGS_AT,
                        kept_flags | codec_flags[stored->compression], 8);
        blob_patch_uint(out, entry_at + ENTRY_FULL_SIZE_AT, stored->compression ? stored->size : 0,
                        8);
    }
    if (stored->kind == IMAGE_PTX && !stored->compression && !span_string(stored->payload, 0))
        blob_append_zeros(out, 1);
    end_entry(out, entry_at, entry_at + original->header_size);
}

static bool add_cubin(struct blob *out, struct span bytes, struct text *why) {
    struct image image;
    if (!cubin_describe(bytes, &image, why))
        return false;
    size_t entry_at = begin_entry(out);
    write_loose_header(out, &image);
    size_t payload_at = out->size;
    blob_append(out, bytes);
    end_entry(out, entry_at, payload_at);
    return true;
}

/* The text is cleaned straight into its place, so the header is written again once it is known. */
static bool add_ptx(struct blob *out, struct span bytes, struct text *why) {
    struct image image = {.kind = IMAGE_PTX};
    size_t entry_at = begin_entry(out);
    write_loose_header(out, &image);
    size_t payload_at = out->size;
    if (!ptx_clean(bytes, out, why) ||
        !ptx_describe(span_from(blob_span(out), payload_at), &image, why))
        return false;
    size_t end = out->size;
    out->size = entry_at;
    write_loose_header(out, &image);
    out->size = end;
    end_entry(out, entry_at, payload_at);
    return true;
}

bool container_add_file(struct blob *out, struct span bytes, struct text *why) {
    enum file_format format = format_of(bytes);
    bool valid = format == FORMAT_FATBIN  ? add_fatbin(out, bytes, why)
                 : format == FORMAT_CUBIN ? add_cubin(out, bytes, why)
                 : format == FORMAT_PTX   ? add_ptx(out, bytes, why)
                                          : refuse_format(bytes, why);
    return valid && (!out->failed || refuse(why, "out of memory"));
}
