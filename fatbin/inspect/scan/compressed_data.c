/* Walks what must be decompressed to be listed: compressed bundles, and bare zstd frames. */
#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/format/prune_record.h"
#include "fatbin/inspect/codec/decompress.h"
#include "fatbin/inspect/codec/decompress_stream.h"
#include "fatbin/inspect/scan/walk.h"

#include <elf.h>
#include <inttypes.h>

#define BUNDLE_MAX_TABLE_BYTES (UINT64_C(1) << 20)
#define BUNDLE_SIZE_LIMIT (UINT64_C(8) << 30)

struct unbundling {
    const struct region *region;
    struct image compressed;
    struct decompress_stream decoder;
    struct blob table;
    struct text why;
};

/* Appends the next bytes of the stream to the table, and gives the number in the last eight. */
static bool read_more(struct unbundling *bundle, uint64_t size, uint64_t *last) {
    size_t at = bundle->table.size;
    if (size > BUNDLE_MAX_TABLE_BYTES - at)
        return refuse(&bundle->why, "its table is over the limit of 1 MiB");
    uint8_t *room = blob_extend(&bundle->table, size);
    if (!room || !decompress_stream_read(&bundle->decoder, &bundle->compressed, at, room, size))
        return refuse(&bundle->why, "its compressed data is cut short or damaged");
    struct cursor end = cursor_at(blob_span(&bundle->table), bundle->table.size - 8);
    *last = cursor_u64(&end);
    return true;
}

static bool read_table(struct unbundling *bundle) {
    uint64_t count = 0;
    uint64_t id_size = 0;
    if (bundle->compressed.size > BUNDLE_SIZE_LIMIT)
        return refuse(&bundle->why, "it claims %" PRIu64 " bytes, and the limit is 8 GiB",
                      bundle->compressed.size);
    if (!read_more(bundle, BUNDLE_HEADER_SIZE, &count))
        return false;
    if (!span_starts_with(blob_span(&bundle->table), BUNDLE_MAGIC) || count == 0)
        return refuse(&bundle->why, "its compressed data is not a plain bundle");
    for (; count; count--)
        if (!read_more(bundle, BUNDLE_ROW_SIZE, &id_size) || !read_more(bundle, id_size, &id_size))
            return false;
    return true;
}

static bool add_entry(struct unbundling *bundle, struct bundle_row row) {
    const struct image *compressed = &bundle->compressed;
    uint8_t start[MAX_PRUNE_RECORD_SIZE];
    struct span peek =
        span_at_most((struct span){start, row.size},
                     span_starts_with(row.id, "host") ? sizeof start : sizeof(Elf64_Ehdr));
    if (row.offset > compressed->size || row.size > compressed->size - row.offset ||
        (row.size && row.offset < bundle->decoder.produced))
        return refuse(&bundle->why, "an entry runs past its end, or the entries are out of order");
    if (!decompress_check_size(row.size, &bundle->why))
        return false;
    if (row.size &&
        !decompress_stream_read(&bundle->decoder, compressed, row.offset, start, peek.size))
        return refuse(&bundle->why, "its compressed data is cut short or damaged");
    fatrt_file *file = bundle->region->file;
    struct image image = bundle_entry(span_of_string(file_keep_string(file, row.id)), peek);
    image.payload = (struct span){0};
    image.size = row.size;
    struct found_image *found = file_add_image(bundle->region, &image);
    if (found) {
        found->image.record =
            image.record.size ? file_container(file, found->info.container)->record : image.record;
        found->offset_in_bundle = row.offset;
        found->info.compression = (fatrt_compression)compressed->compression;
    }
    return true;
}

static bool add_entries(struct unbundling *bundle, uint64_t start) {
    fatrt_file *file = bundle->region->file;
    size_t first = file->info.image_count;
    struct found_container *container = file_add_container(bundle->region, start);
    bool whole = container;
    for (struct cursor rows = cursor_at(blob_span(&bundle->table), BUNDLE_HEADER_SIZE);
         whole && cursor_more(&rows);)
        whole = add_entry(bundle, bundle_take_row(&rows));
    whole = whole && (decompress_stream_finish(&bundle->decoder, &bundle->compressed) ||
                      refuse(&bundle->why, "its compressed data is cut short or damaged"));
    if (!whole) {
        file_drop_container(file);
        return false;
    }
    container->compressed = bundle->compressed;
    for (struct found_image *found; (found = file_image(file, first)); first++)
        found->info.stored_size =
            (uint64_t)((double)found->info.size / (double)bundle->compressed.size *
                       (double)bundle->decoder.consumed);
    return true;
}

bool walk_compressed_bundle(const struct region *region, uint64_t *offset) {
    struct bundle_reader reader = bundle_read(region_bytes(region));
    struct unbundling bundle = {.region = region};
    uint64_t start = reader.end = (*offset)++;
    text_clear(&bundle.why);
    if (!bundle_next(&reader, &bundle.compressed, &bundle.why))
        return file_add_problem(region, start, "%s", bundle.why.chars);
    bool whole = read_table(&bundle) && add_entries(&bundle, start);
    if (whole) {
        *offset = bundle_is_unbounded(&bundle.compressed)
                      ? start + bundle.compressed.header_size + bundle.decoder.consumed
                      : reader.end;
        file_container(region->file, region->file->info.container_count - 1)->size =
            *offset - start;
    } else {
        region->file->wasted += bundle.decoder.consumed;
    }
    mapped_file_touch(region->mapping, bundle.decoder.consumed);
    decompress_stream_free(&bundle.decoder);
    blob_free(&bundle.table);
    return whole || file_add_problem(region, start, "the compressed bundle is unusable: %s",
                                     bundle.why.chars);
}

static bool read_exact_target(struct decompress_stream *decoder, struct image *compressed) {
    struct blob storage = {0};
    struct image described;
    struct text ignored;
    text_clear(&ignored);
    bool read = blob_extend(&storage, compressed->size) &&
                decompress_stream_read(decoder, compressed, 0, storage.data, storage.size) &&
                cubin_describe(blob_span(&storage), &described, &ignored);
    if (read)
        compressed->target = described.target;
    blob_free(&storage);
    return read;
}

/* The ELF header identifies a cubin and gives its SM number. From CUDA 13 on, finding an `a` suffix
 * needs the whole cubin, so for a large one that is left to a check, or to FATRT_OPEN_DEEP. */
bool walk_zstd_frame(const struct region *region, uint64_t *offset) {
    uint64_t start = (*offset)++;
    struct span rest = region_from(region, start);
    struct image compressed = {.kind = IMAGE_CUBIN,
                               .compression = COMPRESSION_ZSTD,
                               .payload = rest,
                               .size = ZSTD_getFrameContentSize(rest.data, rest.size)};
    struct decompress_stream *decoder = &region->file->decompressor.stream;
    Elf64_Ehdr header;
    bool is_sized = compressed.size != ZSTD_CONTENTSIZE_UNKNOWN;
    bool is_cubin =
        (!is_sized || compressed.size <= DECOMPRESSED_SIZE_LIMIT) &&
        decompress_stream_read(decoder, &compressed, 0, (uint8_t *)&header, sizeof header) &&
        format_of(SPAN_OF(&header)) == FORMAT_CUBIN;
    if (is_cubin && !is_sized) /* a compressor that reads from a pipe records no size */
        compressed.size = decompress_stream_size(decoder, DECOMPRESSED_SIZE_LIMIT);
    size_t stored_size = is_cubin ? ZSTD_findFrameCompressedSize(rest.data, rest.size) : 0;
    if (!is_cubin || compressed.size == 0 || ZSTD_isError(stored_size)) {
        region->file->wasted += is_cubin ? rest.size : decoder->consumed;
        decoder->consumed = 0;
        struct region certain = *region;
        certain.searching = false;
        return is_cubin &&
               file_add_problem(&certain, start, "a cubin's zstd frame is cut short or damaged");
    }
    compressed.payload.size = stored_size;
    compressed.target = cubin_header_target(&header);
    bool is_whole =
        ((region->file->flags & FATRT_OPEN_DEEP) || compressed.size <= ZSTD_BLOCKSIZE_MAX) &&
        read_exact_target(decoder, &compressed);
    file_add_container(region, start);
    struct found_image *found = file_add_image(region, &compressed);
    if (found)
        found->suffix_is_unread = !is_whole && !compressed.target.suffix;
    *offset = start + stored_size;
    return true;
}
