/* Tests the reader that takes a large cubin's symbols from its first sections. */
#include "fatbin/format/image_reader.h"
#include "fatbin/inspect/symbols/symbols.h"
#include "tests/support/test.h"

#include <lz4.h>

enum {
    LARGE = 600 << 10
};

static struct text why;

/* A standalone cubin, or the last one in a fatbin, with zeros after it that make it large. */
static struct blob large_cubin(const char *name) {
    struct span file = read_file(source(name));
    struct image_reader reader = images_read(file);
    struct decompressor decompressor = {0};
    struct blob large = {0};
    struct image cubin = {.payload = file};
    for (struct image image;
         format_of(file) == FORMAT_FATBIN && images_next(&reader, &image, &why);)
        cubin = image.kind == IMAGE_CUBIN ? image : cubin;
    ck_assert(decompress(&decompressor, &cubin, &why));
    blob_append(&large, cubin.payload);
    blob_pad(&large, LARGE);
    decompressor_free(&decompressor);
    return large;
}

/* It lasts until the next call. */
static struct image compressed(struct span cubin, enum compression compression) {
    static char room[LARGE];
    size_t size = compression == COMPRESSION_ZSTD
                      ? ZSTD_compress(room, sizeof room, cubin.data, cubin.size, 1)
                      : (size_t)LZ4_compress_default((const char *)cubin.data, room,
                                                     (int)cubin.size, sizeof room);
    return (struct image){.kind = IMAGE_CUBIN,
                          .compression = compression,
                          .payload = {(const uint8_t *)room, size},
                          .size = cubin.size};
}

static void expect_same(const struct symbol_list *ours, const struct symbol_list *wanted) {
    ck_assert_uint_eq(ours->count, wanted->count);
    for (size_t i = 0; i < ours->count; i++) {
        const struct symbol *left = &ours->items[i];
        const struct symbol *right = &wanted->items[i];
        CHECK(strcmp(left->name, right->name) == 0 && left->kind == right->kind &&
                  left->size == right->size && left->params_known == right->params_known &&
                  span_equals(blob_span(&left->params), blob_span(&right->params)),
              "%s differs", right->name);
    }
}

/* Returns whether the start was enough. If so, it must give what the whole cubin does. */
static bool start_is_enough(struct span cubin, enum compression compression) {
    struct image image = compressed(cubin, compression);
    struct decompressor decompressor = {0};
    struct symbols ours = {0};
    struct symbols wanted = {0};
    bool is_enough = symbols_read_cubin_start(&decompressor, &image, &ours);
    if (is_enough) {
        CHECK(symbols_read_cubin(cubin, &wanted, &why), "%s", why.chars);
        ck_assert_uint_lt(decompressor.stream.produced, LARGE / 4);
    }
    expect_same(&ours.kernels, &wanted.kernels);
    expect_same(&ours.variables, &wanted.variables);
    symbols_free(&ours);
    symbols_free(&wanted);
    decompressor_free(&decompressor);
    return is_enough;
}

static const struct {
    const char *name;
    bool is_enough;
} samples[] = {
    {"tests/data/images/basic_sm80.cubin", true},   {"tests/data/images/basic_sm90a.cubin", true},
    {"tests/data/images/bigparam.cubin", true},     {"tests/data/images/cu124_sm90a.cubin", true},
    {"tests/data/images/cu129_sm100a.cubin", true}, {"tests/data/images/multi.fatbin", true},
    {"tests/data/toolchains/concat.fatbin", true},  {"tests/data/images/debug.fatbin", false}};

TEST_EACH(start_gives_what_the_whole_cubin_does, PLAIN, COUNT_OF(samples)) {
    struct blob cubin = large_cubin(samples[_i].name);
    ck_assert_int_eq(start_is_enough(blob_span(&cubin), COMPRESSION_ZSTD), samples[_i].is_enough);
    ck_assert_int_eq(start_is_enough(blob_span(&cubin), COMPRESSION_LZ4), samples[_i].is_enough);
    blob_free(&cubin);
}

TEST(start_is_not_trusted_if_its_parts_disagree, PLAIN) {
    static const struct {
        const char *place;
        size_t offset;
    } changes[] = {{"\x04\x0a\x08", 4},  /* the symbol of a kernel's bank */
                   {"\x04\x0a\x08", 10}, /* the size of its parameters */
                   {"\x04\x17\x0c", 1},  /* a parameter's record becomes another kind */
                   {"\x04\x17\x0c", 0},  /* a record's format */
                   {"NVIDIA Corp", 0},   /* a note */
                   {"\x7f"
                    "ELF",
                    16}}; /* the file's type */
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct blob cubin = large_cubin("tests/data/images/basic_sm80.cubin");
        uint8_t *place = memmem(cubin.data, cubin.size, changes[i].place, strlen(changes[i].place));
        CHECK(place, "row %zu has no place", i);
        place[changes[i].offset] ^= 0x41;
        CHECK(!start_is_enough(blob_span(&cubin), COMPRESSION_ZSTD), "row %zu", i);
        blob_free(&cubin);
    }
}

TEST(list_decompresses_a_large_cubin_s_code_only_with_deep, PLAIN) {
    struct blob cubin = large_cubin("tests/data/images/basic_sm80.cubin");
    uint64_t sections_at = cursor_u64(&(struct cursor){.bytes = blob_span(&cubin), .at = 40});
    memset(cubin.data + sections_at, 0, cubin.size - sections_at);
    write_file("frame", compressed(blob_span(&cubin), COMPRESSION_ZSTD).payload);
    QUIETLY("cat $IMAGES/no_gpu.so frame >lib.so");
    SHOWS(0, "kernel   mix  parameter bytes 1, 8, 24, 2\n", shell("$FATRT list --kernels lib.so"));
    SHOWS(2, "it is cut short", shell("$FATRT list --kernels --deep lib.so"));
    SHOWS(2, "it is cut short", shell("$FATRT check --gpu sm_80 lib.so"));
    blob_free(&cubin);
}
