/* clang's offload bundles: reading their entries, and writing one. */
#include "fatbin/bundle.h"

#include "fatbin/elf_frame.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    HASH_SIZE = 8,
    NEWEST_PACKED_VERSION = 3
};

static struct target nvidia_target(struct span name) {
    uint32_t number = 0;
    size_t at = strlen("sm_");
    for (; at < name.size && at < 8 && name.data[at] >= '0' && name.data[at] <= '9'; at++)
        number = number * 10 + (uint32_t)(name.data[at] - '0');
    struct span suffix = span_from(name, at);
    if (number && (suffix.size == 0 || span_is(suffix, "a") || span_is(suffix, "f")))
        return target_sm(number, (char)(suffix.size ? suffix.data[0] : 0));
    return (struct target){0};
}

/* An ID is kind-arch-vendor-os-environment-target. Old tools leave the environment out, and a
 * target may contain dashes. */
struct image bundle_entry(struct span id, struct span payload) {
    struct image image = {.id = id, .payload = payload, .size = payload.size};
    bool host = span_is(span_cut(&id, '-'), "host");
    struct span arch = span_cut(&id, '-');
    span_cut(&id, '-');
    span_cut(&id, '-');
    if (!span_starts_with(id, "gfx") && !span_starts_with(id, "sm_"))
        span_cut(&id, '-');
    if (host && arch.size && arch.size < sizeof image.target.processor)
        memcpy(image.target.processor, arch.data, arch.size);
    else if (span_starts_with(id, "sm_"))
        image.target = nvidia_target(id);
    else if (!host)
        target_parse_amd(id, &image.target);
    image.kind = host ? IMAGE_HOST : image_kind_of(payload);
    return image;
}

static bool read_packed(struct bundle_reader *reader, struct image *image, struct text *why) {
    struct span rest = span_from(reader->bytes, reader->start);
    struct cursor cursor = cursor_at(rest, strlen(PACKED_BUNDLE_MAGIC));
    uint16_t version = cursor_u16(&cursor);
    uint16_t method = cursor_u16(&cursor);
    if (!cursor.overrun && (version == 0 || version > NEWEST_PACKED_VERSION || method > 1))
        return refuse(why,
                      "the compressed bundle at offset %" PRIu64
                      " has an unknown version (%u) or method (%u)",
                      reader->start, version, method);
    size_t width = version == 3 ? 8 : 4;
    uint64_t total = version == 1 ? rest.size : cursor_uint(&cursor, width);
    uint64_t size = cursor_uint(&cursor, width);
    cursor_take(&cursor, HASH_SIZE);
    if (cursor.overrun || total <= cursor.at || total > rest.size || size == 0)
        return refuse(why,
                      "it is cut short or damaged: the compressed bundle at offset %" PRIu64
                      " declares %" PRIu64 " bytes, and %zu are there",
                      reader->start, total, rest.size);
    *image = (struct image){.kind = IMAGE_PACKED_BUNDLE,
                            .version_major = version,
                            .compression = method ? COMPRESSION_ZSTD : COMPRESSION_ZLIB,
                            .payload = span_slice(rest, cursor.at, total - cursor.at),
                            .size = size,
                            .entry = span_slice(rest, 0, total),
                            .header_size = cursor.at};
    reader->end = reader->start + total;
    return true;
}

static bool open_bundle(struct bundle_reader *reader, struct text *why) {
    struct cursor cursor = cursor_at(reader->bytes, reader->start);
    if (!span_is(cursor_take(&cursor, strlen(BUNDLE_MAGIC)), BUNDLE_MAGIC))
        return refuse(why, "offset %" PRIu64 " does not start an offload bundle", reader->start);
    reader->entries_left = cursor_u64(&cursor);
    reader->at = reader->end = cursor.at;
    return (!cursor.overrun && reader->entries_left) ||
           refuse(why, "the bundle at offset %" PRIu64 " is cut short or has no entries",
                  reader->start);
}

static bool read_entry(struct bundle_reader *reader, struct image *image, struct text *why) {
    struct span bundle = span_from(reader->bytes, reader->start);
    struct cursor cursor = cursor_at(reader->bytes, reader->at);
    uint64_t offset = cursor_u64(&cursor);
    uint64_t size = cursor_u64(&cursor);
    struct span id = cursor_take(&cursor, cursor_u64(&cursor));
    if (id.size == 0 || !span_holds(bundle, offset, size))
        return refuse(why, "it is cut short or damaged: the bundle entry at offset %" PRIu64 " %s",
                      reader->at, id.size ? "runs past the end" : "has no ID");
    *image = bundle_entry(id, span_slice(bundle, offset, size));
    uint64_t end = reader->start + offset + size;
    end = end > cursor.at ? end : cursor.at;
    reader->end = end > reader->end ? end : reader->end;
    reader->at = cursor.at;
    reader->entries_left--;
    return true;
}

bool bundle_next(struct bundle_reader *reader, struct image *image, struct text *why) {
    if (reader->failed)
        return false;
    if (reader->entries_left == 0) {
        reader->start = span_skip_zeros(reader->bytes, reader->end);
        if (reader->start == reader->bytes.size)
            return false;
        bool packed =
            span_starts_with(span_from(reader->bytes, reader->start), PACKED_BUNDLE_MAGIC);
        reader->failed = packed ? !read_packed(reader, image, why) : !open_bundle(reader, why);
        if (packed || reader->failed)
            return !reader->failed;
    }
    reader->failed = !read_entry(reader, image, why);
    return !reader->failed;
}

/* Its offset counts from the first payload, until the table's size is known. */
static void add_row(struct bundle_writer *writer, struct span id, struct span payload) {
    blob_pad(&writer->payloads, BUNDLE_ALIGNMENT);
    blob_append_uint(&writer->table, writer->payloads.size, 8);
    blob_append_uint(&writer->table, payload.size, 8);
    blob_append_uint(&writer->table, id.size, 8);
    blob_append(&writer->table, id);
    blob_append(&writer->payloads, payload);
    writer->count++;
}

void bundle_add(struct bundle_writer *writer, const struct image *image) {
    char id[128];
    if (writer->count == 0) { /* LLVM's tools want a host entry, even an empty one */
        snprintf(id, sizeof id, "host-%s-unknown-linux-gnu-", host_machine_native()->name);
        add_row(writer, span_of_string(id), (struct span){0});
    }
    snprintf(id, sizeof id, "%s-amdgcn-amd-amdhsa--%s", image->version_major > 3 ? "hipv4" : "hip",
             target_name(&image->target).chars);
    add_row(writer, image->id.size ? image->id : span_of_string(id), image->payload);
}

void bundle_finish(struct bundle_writer *writer, struct blob *out) {
    size_t start = out->size;
    if (writer->count) {
        blob_append(out, span_of_string(BUNDLE_MAGIC));
        blob_append_uint(out, writer->count, 8);
        uint64_t first = round_up(out->size - start + writer->table.size, BUNDLE_ALIGNMENT);
        for (struct cursor row = cursor_at(blob_span(&writer->table), 0); cursor_more(&row);) {
            uint64_t at = row.at;
            blob_patch_uint(&writer->table, at, first + cursor_u64(&row), 8);
            cursor_u64(&row);
            cursor_take(&row, cursor_u64(&row));
        }
        blob_append(out, blob_span(&writer->table));
        blob_append_zeros(out, start + first - out->size);
        blob_append(out, blob_span(&writer->payloads));
    }
    out->failed |= writer->table.failed || writer->payloads.failed;
    blob_free(&writer->table);
    blob_free(&writer->payloads);
    writer->count = 0;
}
