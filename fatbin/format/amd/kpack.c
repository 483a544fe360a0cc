/* Reads ROCm's kpack archives. One has a header, the images, and a MessagePack map that ends it. */
#include "fatbin/format/amd/kpack.h"

#include "fatbin/format/amd/msgpack.h"

#define DAMAGED "the kpack archive is cut short or damaged: "

static struct span find_string(struct cursor map, const char *key) {
    struct cursor value = msgpack_find(map, key);
    return msgpack_string(&value);
}

/* UINT64_MAX if it is missing, which no range inside a file has. */
static uint64_t find_number(struct cursor map, const char *key) {
    struct cursor value = msgpack_find(map, key);
    uint64_t number = msgpack_number(&value);
    return value.overrun ? UINT64_MAX : number;
}

/* Images that shared their bytes could multiply a reader's work. */
static bool list_plain_payloads(struct kpack_reader *reader, struct cursor map) {
    struct cursor blobs = msgpack_find(map, "blobs");
    uint64_t total = 0;
    for (uint64_t left = msgpack_array(&blobs); left; left--) {
        struct span payload =
            span_slice(reader->bytes, find_number(blobs, "offset"), find_number(blobs, "size"));
        if (payload.size == 0 || (total += payload.size) > reader->bytes.size)
            return false;
        blob_append(&reader->payloads, SPAN_OF(&payload));
        msgpack_skip(&blobs);
    }
    return !blobs.overrun;
}

static bool list_zstd_payloads(struct kpack_reader *reader, struct cursor map) {
    struct cursor frames = cursor_at(
        span_slice(reader->bytes, find_number(map, "zstd_offset"), find_number(map, "zstd_size")),
        0);
    for (uint32_t left = cursor_u32(&frames); left; left--) {
        struct span payload = cursor_take(&frames, cursor_u32(&frames));
        if (payload.size == 0)
            return false;
        blob_append(&reader->payloads, SPAN_OF(&payload));
    }
    return !frames.overrun;
}

/* The version is a small number, unlike the next letters of a text that starts so. */
bool kpack_recognize(struct span bytes) {
    return span_starts_with(bytes, KPACK_MAGIC) && span_is_zero(span_slice(bytes, 5, 3));
}

bool kpack_open(struct span bytes, struct kpack_reader *reader, struct text *why) {
    struct cursor header = cursor_at(bytes, strlen(KPACK_MAGIC));
    uint32_t version = cursor_u32(&header);
    struct cursor map = cursor_at(bytes, cursor_u64(&header));
    struct cursor end = map;
    *reader = (struct kpack_reader){.bytes = bytes, .toc = msgpack_find(map, "toc")};
    if (!kpack_recognize(bytes))
        return refuse(why, "it is not a kpack archive");
    if (!header.overrun && version != 1)
        return refuse(why, "the kpack archive has the unknown version %u", version);
    msgpack_skip(&end);
    reader->keys_left = msgpack_map(&reader->toc);
    struct span scheme = span_at_most(find_string(map, "compression_scheme"), 64);
    if (end.overrun || reader->toc.overrun || scheme.size == 0)
        return refuse(why, DAMAGED "it has no whole table of contents");
    if (span_is(scheme, "zstd-per-kernel"))
        reader->compression = COMPRESSION_ZSTD;
    else if (!span_is(scheme, "none"))
        return refuse(why, "the kpack archive has the unknown compression scheme %.*s",
                      (int)scheme.size, scheme.data);
    if (!(reader->compression ? list_zstd_payloads : list_plain_payloads)(reader, map))
        return refuse(why, DAMAGED "an image is empty, overlaps another or runs past the end");
    return !reader->payloads.failed || refuse(why, "out of memory");
}

void kpack_close(struct kpack_reader *reader) {
    blob_free(&reader->payloads);
}

/* The type is "hsaco" for whatever a bundle's entry held. */
static enum image_kind kind_of(const struct image *image, struct cursor record) {
    if (!image->compression)
        return image_kind_of(image->payload);
    if (!span_is(find_string(record, "type"), "hsaco"))
        return IMAGE_UNKNOWN;
    return target_is_amd_spirv(&image->target) ? IMAGE_SPIRV : IMAGE_CODE_OBJECT;
}

static bool read_record(struct kpack_reader *reader, struct image *image) {
    struct span name = msgpack_string(&reader->toc);
    struct cursor record = reader->toc;
    struct span *payload =
        blob_item(&reader->payloads, find_number(record, "ordinal"), sizeof *payload);
    msgpack_skip(&reader->toc);
    if (reader->toc.overrun || !payload || payload->size == 0)
        return false;
    *image = (struct image){.target.vendor = VENDOR_AMD,
                            .compression = reader->compression,
                            .payload = *payload,
                            .size = reader->compression ? find_number(record, "original_size")
                                                        : payload->size};
    target_parse_amd(name, &image->target);
    image->kind = kind_of(image, record);
    payload->size = 0;
    return image->size && image->size != UINT64_MAX;
}

bool kpack_next(struct kpack_reader *reader, struct image *image, struct text *why) {
    for (; !reader->targets_left && reader->keys_left && !reader->toc.overrun;
         reader->keys_left--) {
        reader->key = msgpack_string(&reader->toc);
        reader->targets_left = msgpack_map(&reader->toc);
    }
    if (reader->failed || (!reader->targets_left && !reader->toc.overrun))
        return false;
    reader->targets_left--;
    reader->failed = !read_record(reader, image);
    return !reader->failed || refuse(why, DAMAGED "a record has no image of its own");
}
