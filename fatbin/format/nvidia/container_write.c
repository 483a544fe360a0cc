/* Writes NVIDIA's fatbin container. */
#include "fatbin/format/nvidia/container.h"

#include "fatbin/format/elf_frame.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/container_layout.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/nvidia/ptx.h"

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

static void write_entry_header(struct blob *out, const struct image *image) {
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

void container_add_header(struct blob *out, uint64_t size) {
    blob_append_uint(out, CONTAINER_MAGIC, 4);
    blob_append_uint(out, 1, 2);
    blob_append_uint(out, CONTAINER_HEADER_SIZE, 2);
    blob_append_uint(out, size, 8);
}

void container_add_entry_header(struct blob *out, const struct image *image, struct span record) {
    size_t entry_at = out->size;
    blob_append(out,
                span_slice(image->entry, 0,
                           image->record.size ? (size_t)(image->record.data - image->entry.data)
                                              : image->header_size));
    blob_append(out, record);
    blob_patch_uint(out, entry_at + ENTRY_HEADER_SIZE_AT, out->size - entry_at, 4);
}

/* Returns where the entry starts. */
static size_t begin_entry(struct blob *out) {
    if (out->size == 0)
        container_add_header(out, 0);
    return out->size;
}

static void end_entry(struct blob *out, size_t entry_at, size_t payload_at) {
    blob_pad(out, 8);
    blob_patch_uint(out, entry_at + ENTRY_PAYLOAD_SIZE_AT, out->size - payload_at, 8);
    blob_patch_uint(out, CONTAINER_SIZE_AT, out->size - CONTAINER_HEADER_SIZE, 8);
}

void container_add_entry(struct blob *out, const struct image *image) {
    if (image->part.index)
        return;
    size_t entry_at = begin_entry(out);
    blob_append(out, image->entry);
    bool plain_text = image->kind == IMAGE_PTX && !image->compression && !image->opaque;
    if (plain_text && !span_string(image->payload, 0))
        blob_append_zeros(out, 1);
    end_entry(out, entry_at, entry_at + image->header_size);
}

static bool add_fatbin(struct blob *out, struct span bytes, struct text *why) {
    if (!images_check(bytes, true, why))
        return false;
    struct container_reader reader = container_read(bytes);
    for (struct image image; container_next(&reader, &image, why);)
        container_add_entry(out, &image);
    return true;
}

void container_add_recompressed(struct blob *out, const struct image *original,
                                const struct image *stored) {
    static const uint64_t codec_flags[] = {[COMPRESSION_ZLIB] = FLAG_ZLIB,
                                           [COMPRESSION_LZ4] = FLAG_LZ4,
                                           [COMPRESSION_ZSTD] = FLAG_ZSTD};
    struct span header = original->is_concatenated
                             ? original->part.header
                             : span_slice(original->entry, 0, original->header_size);
    struct cursor flags = cursor_at(header, ENTRY_FLAGS_AT);
    uint64_t kept_flags = cursor_u64(&flags) & ~(uint64_t)(FLAG_ZLIB | FLAG_LZ4 | FLAG_ZSTD);
    size_t entry_at = begin_entry(out);
    blob_append(out, header);
    blob_patch_uint(out, entry_at + ENTRY_HEADER_SIZE_AT, header.size, 4);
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
    end_entry(out, entry_at, entry_at + header.size);
}

static bool add_cubin(struct blob *out, struct span bytes, struct text *why) {
    struct image image;
    if (!cubin_describe(bytes, &image, why))
        return false;
    size_t entry_at = begin_entry(out);
    write_entry_header(out, &image);
    size_t payload_at = out->size;
    blob_append(out, bytes);
    end_entry(out, entry_at, payload_at);
    return true;
}

/* The text is normalized directly into `out`, so the header is rewritten once its fields are
 * known. */
static bool add_ptx(struct blob *out, struct span bytes, struct text *why) {
    struct image image = {.kind = IMAGE_PTX};
    size_t entry_at = begin_entry(out);
    write_entry_header(out, &image);
    size_t payload_at = out->size;
    if (!ptx_clean(bytes, out, why) ||
        !ptx_describe(span_from(blob_span(out), payload_at), &image, why))
        return false;
    size_t end = out->size;
    out->size = entry_at;
    write_entry_header(out, &image);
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
