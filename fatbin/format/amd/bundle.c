/* Reads and writes clang's offload bundles, which hold AMD code objects. */
#include "fatbin/format/amd/bundle.h"

#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/prune_record.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    HASH_SIZE = 8,
    NEWEST_COMPRESSED_VERSION = 3
};

/* An ID is a kind, a triple and a target. From LLVM 23 on it may lack the target. */
struct image bundle_entry(struct span id, struct span payload) {
    struct image image = {.id = id, .payload = payload, .size = payload.size};
    if (span_is(span_cut(&id, '-'), "host")) {
        struct span arch = span_cut(&id, '-');
        if (arch.size && arch.size < sizeof image.target.processor)
            memcpy(image.target.processor, arch.data, arch.size);
        image.kind = IMAGE_HOST;
        image.record = prune_record_at(payload);
        return image;
    }
    image.kind = image_kind_of(payload);
    image.target = target_of_id(id);
    if (image.kind == IMAGE_CODE_OBJECT && !span_find(id, "-gfx"))
        code_object_read_target(payload, &image.target);
    return image;
}

static bool read_compressed(struct bundle_reader *reader, struct image *image, struct text *why) {
    struct span rest = span_from(reader->bytes, reader->start);
    struct cursor cursor = cursor_at(rest, strlen(COMPRESSED_BUNDLE_MAGIC));
    uint16_t version = cursor_u16(&cursor);
    uint16_t method = cursor_u16(&cursor);
    if (!cursor.overrun && (version == 0 || version > NEWEST_COMPRESSED_VERSION || method > 1))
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
    *image = (struct image){.kind = IMAGE_COMPRESSED_BUNDLE,
                            .version_major = version,
                            .compression = method ? COMPRESSION_ZSTD : COMPRESSION_ZLIB,
                            .payload = span_slice(rest, cursor.at, total - cursor.at),
                            .size = size,
                            .entry = span_slice(rest, 0, total),
                            .header_size = cursor.at};
    reader->end = reader->start + total;
    return true;
}

void bundle_append_version_2_header(enum compression compression, uint64_t total_size,
                                    uint64_t plain_size, uint64_t hash, struct blob *out) {
    blob_append(out, span_of_string(COMPRESSED_BUNDLE_MAGIC));
    blob_append_uint(out, 2, 2);
    blob_append_uint(out, compression == COMPRESSION_ZSTD, 2);
    blob_append_uint(out, total_size, 4);
    blob_append_uint(out, plain_size, 4);
    blob_append_uint(out, hash, HASH_SIZE);
}

bool bundle_append_as_version_2(const struct image *bundle, struct blob *out) {
    uint64_t total = VERSION_2_HEADER_SIZE + bundle->payload.size;
    if (bundle->kind != IMAGE_COMPRESSED_BUNDLE || bundle->version_major != 3 ||
        total > UINT32_MAX || bundle->size > UINT32_MAX)
        return false;
    struct cursor rest = cursor_at(bundle->entry, bundle->header_size - HASH_SIZE);
    bundle_append_version_2_header(bundle->compression, total, bundle->size, cursor_u64(&rest),
                                   out);
    blob_append(out, span_from(bundle->entry, bundle->header_size));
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

struct bundle_row bundle_take_row(struct cursor *table) {
    struct bundle_row row = {.offset = cursor_u64(table)};
    row.size = cursor_u64(table);
    row.id = cursor_take(table, cursor_u64(table));
    return row;
}

static bool read_entry(struct bundle_reader *reader, struct image *image, struct text *why) {
    struct span bundle = span_from(reader->bytes, reader->start);
    struct cursor cursor = cursor_at(reader->bytes, reader->at);
    struct bundle_row row = bundle_take_row(&cursor);
    if (row.id.size == 0 || !span_holds(bundle, row.offset, row.size))
        return refuse(why, "it is cut short or damaged: the bundle entry at offset %" PRIu64 " %s",
                      reader->at, row.id.size ? "runs past the end" : "has no ID");
    *image = bundle_entry(row.id, span_slice(bundle, row.offset, row.size));
    uint64_t end = reader->start + row.offset + row.size;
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
        bool compressed =
            span_starts_with(span_from(reader->bytes, reader->start), COMPRESSED_BUNDLE_MAGIC);
        reader->failed =
            compressed ? !read_compressed(reader, image, why) : !open_bundle(reader, why);
        if (compressed || reader->failed)
            return !reader->failed;
    }
    reader->failed = !read_entry(reader, image, why);
    return !reader->failed;
}

static void put_row(struct blob *table, struct bundle_row row) {
    blob_append_uint(table, row.offset, 8);
    blob_append_uint(table, row.size, 8);
    blob_append_uint(table, row.id.size, 8);
    blob_append(table, row.id);
}

/* The row's offset is relative to the first payload until bundle_write knows the table's size. */
static void add_row(struct bundle_writer *writer, struct span id, struct span payload) {
    blob_pad(&writer->payloads, BUNDLE_ALIGNMENT);
    put_row(&writer->table, (struct bundle_row){writer->payloads.size, payload.size, id});
    blob_append(&writer->payloads, payload);
    writer->count++;
}

void bundle_add_host(struct bundle_writer *writer, struct span id, struct span record) {
    char native[64];
    snprintf(native, sizeof native, "host-%s-unknown-linux-gnu-", host_machine_native()->name);
    add_row(writer, id.size ? id : span_of_string(native), (struct span){0});
    blob_append(&writer->record, record);
}

void bundle_add(struct bundle_writer *writer, const struct image *image) {
    char id[128];
    if (writer->count == 0) /* LLVM's tools want a host entry, even an empty one */
        bundle_add_host(writer, (struct span){0}, (struct span){0});
    snprintf(id, sizeof id, "%s-amdgcn-amd-amdhsa--%s", image->version_major > 3 ? "hipv4" : "hip",
             target_name(&image->target).chars);
    add_row(writer, image->id.size ? image->id : span_of_string(id), image->payload);
}

/* A record lies in the padding after the table. */
void bundle_write(const struct bundle_writer *writer, struct blob *out) {
    struct span record = blob_span(&writer->record);
    uint64_t record_at = BUNDLE_HEADER_SIZE + writer->table.size;
    uint64_t first = round_up(record_at + record.size, writer->count > 1 ? BUNDLE_ALIGNMENT : 1);
    out->failed |= writer->table.failed || writer->payloads.failed || writer->record.failed;
    if (writer->count == 0 || out->failed)
        return;
    blob_append(out, span_of_string(BUNDLE_MAGIC));
    blob_append_uint(out, writer->count, 8);
    for (struct cursor table = cursor_at(blob_span(&writer->table), 0); cursor_more(&table);) {
        bool has_record = table.at == 0 && record.size;
        struct bundle_row row = bundle_take_row(&table);
        row.offset += first;
        put_row(out, has_record ? (struct bundle_row){record_at, record.size, row.id} : row);
    }
    blob_append(out, record);
    blob_append_zeros(out, first - record_at - record.size);
    blob_append(out, blob_span(&writer->payloads));
}

void bundle_writer_free(struct bundle_writer *writer) {
    blob_free(&writer->table);
    blob_free(&writer->payloads);
    blob_free(&writer->record);
    writer->count = 0;
}
