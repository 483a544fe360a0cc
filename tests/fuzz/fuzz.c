/* The libFuzzer targets, one for each parser. FATRT_FUZZ_TARGET picks one. */
#include "fatbin/format/amd/kpack.h"
#include "fatbin/format/amd/spirv.h"
#include "fatbin/format/cupy_cache.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/format/manifest.h"
#include "fatbin/format/nvidia/tile_ir.h"
#include "fatbin/inspect/elf/initializers.h"
#include "fatbin/inspect/scan/walk.h"
#include "fatbin/inspect/symbols/symbols.h"
#include "fatbin/match/match.h"
#include "lifecycle/fault/assert_record.h"
#include "tests/fuzz/packages.h"
#include "tests/fuzz/rewriter.h"

#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    LARGEST_PACKED = 1 << 20
};

static volatile size_t touched; /* so that the sanitizer sees what the library hands out */

static void require(bool condition) {
    if (!condition)
        abort();
}

static void read_images(const fatrt_file *file) {
    const fatrt_image *image = NULL;
    fatrt_reader *reader = NULL;
    require(fatrt_reader_open(file, &reader) == FATRT_OK);
    for (size_t i = 0; (image = fatrt_file_image(file, i)); i++) {
        const fatrt_container *container = fatrt_file_container(file, image->container);
        const void *data = NULL;
        size_t count = 0;
        require(i - container->first_image < container->image_count);
        require(image->archive[0] || image->offset <= fatrt_file_describe(file)->size);
        touched = strlen(container->section) + strlen(container->member) + strlen(image->options);
        if (fatrt_reader_bytes(reader, i, &data, &count) == FATRT_OK && count)
            touched = ((const uint8_t *)data)[count - 1];
        require(fatrt_reader_symbols(reader, i, &count) == FATRT_OK || fatrt_inspect_error()[0]);
        for (size_t s = 0; s < count; s++)
            touched = strlen(fatrt_reader_symbol(reader, s)->name);
    }
    fatrt_reader_close(reader);
}

static void check_on(const fatrt_file *file, const char *gpu) {
    fatrt_check_options options =
        FATRT_STRUCT(fatrt_check_options, .gpu = gpu, .driver_version = 12040);
    const fatrt_verdict *verdict = NULL;
    fatrt_check *check = NULL;
    require(fatrt_check_open(file, &options, &check) == FATRT_OK);
    for (size_t i = 0; (verdict = fatrt_check_verdict(check, i)); i++)
        require(verdict->rule[0] &&
                fatrt_file_image(file, verdict->image)->container == verdict->container);
    fatrt_check_close(check);
}

static size_t count_gpu_images(const fatrt_file *file, uint64_t *bytes) {
    const fatrt_image *image = NULL;
    size_t count = 0;
    for (size_t i = 0; (image = fatrt_file_image(file, i)); i++) {
        count += image->kind != FATRT_IMAGE_HOST;
        *bytes += image->size;
    }
    return count;
}

/* What can be packed reads back with as many images. */
static void pack_and_read(const fatrt_file *file) {
    fatrt_pack *pack = NULL;
    fatrt_file *packed = NULL;
    const void *data = NULL;
    size_t size = 0;
    uint64_t bytes = 0;
    size_t count = count_gpu_images(file, &bytes);
    require(fatrt_pack_open(&pack) == FATRT_OK);
    if (bytes < LARGEST_PACKED && fatrt_pack_add(pack, file) == FATRT_OK &&
        fatrt_pack_bytes(pack, FATRT_COMPRESSION_NONE, &data, &size) == FATRT_OK) {
        require(fatrt_file_open_memory(data, size, 0, &packed) == FATRT_OK);
        require(count_gpu_images(packed, &bytes) == count);
    }
    fatrt_file_close(packed);
    fatrt_pack_close(pack);
}

/* What the runtime does with an image that it is given. */
static void load(struct span bytes) {
    struct target gpu = target_sm(90, 0);
    struct image chosen;
    struct text why;
    text_clear(&why);
    if (is_amd_format(format_of(bytes)))
        target_parse_amd(span_of_string("gfx1100"), &gpu);
    if (images_check(bytes, true, &why) && !match_choose(bytes, &gpu, &chosen))
        match_explain_none(bytes, &gpu, &why);
}

static void read_initializers(struct span bytes) {
    struct initializers all;
    struct text why;
    const struct initializer *slot = NULL;
    text_clear(&why);
    bool read = initializers_read(bytes, &all, &why);
    for (size_t i = 0; read && (slot = initializer_at(&all, i)); i++)
        require(strlen(slot->name) < bytes.size);
    blob_free(&all.slots);
}

static void inspect(struct span bytes) {
    fatrt_file *file = NULL;
    require(fatrt_file_open_memory(bytes.data, bytes.size, FATRT_OPEN_DEEP, &file) == FATRT_OK);
    read_images(file);
    check_on(file, "sm_90");
    check_on(file, "gfx90a");
    pack_and_read(file);
    fatrt_file_close(file);
    read_initializers(bytes);
    load(bytes);
}

/* The small parsers: a manifest, the names of GPUs and drivers, and an assertion's record. */
static void read_small_things(struct span bytes) {
    struct fatrt_assert_record given = {0};
    struct fatrt_assert_record record;
    struct manifest manifest;
    struct span sizes;
    struct text out;
    fatrt_gpu_info gpu = {.struct_size = sizeof gpu};
    fatrt_gpu_info again = gpu;
    uint32_t version = 0;
    const char *name = NULL;
    text_clear(&out);
    if (manifest_open(bytes, &manifest, &out))
        for (size_t i = 0; (name = manifest_kernel_name(&manifest, i)); i++)
            manifest_params(&manifest, name, &sizes);
    char *word = strndup((const char *)bytes.data, bytes.size);
    fatrt_driver_parse(word, &version);
    if (fatrt_gpu_parse(word, &gpu) == FATRT_OK)
        require(fatrt_gpu_parse(gpu.name, &again) == FATRT_OK && strcmp(gpu.name, again.name) == 0);
    free(word);
    memcpy(&given, bytes.data, span_at_most(bytes, sizeof given).size);
    if (assert_record_take(&given, &record))
        assert_record_describe(&record, bytes.size % 2, &out);
}

/* The module runs from its magic number to the end of the input, so that the bundles among the
 * seeds serve, and a mutation that changes its length still reaches the parser. */
static bool read_spirv(struct span bytes) {
    const uint8_t *start = span_find(bytes, SPIRV_MAGIC);
    if (!start)
        return false;
    struct span module = span_from(bytes, (uint64_t)(start - bytes.data));
    struct symbols symbols = {0};
    struct text why;
    text_clear(&why);
    require((spirv_check(module, &why) && symbols_read_spirv(module, &symbols, &why)) ||
            why.length);
    symbols_free(&symbols);
    return true;
}

/* Likewise from its magic number on. */
static bool read_tile_ir(struct span bytes) {
    const uint8_t *start = span_find(bytes, TILE_IR_MAGIC);
    if (start)
        inspect(span_from(bytes, (uint64_t)(start - bytes.data)));
    return start;
}

/* Text after the cubin makes it large enough for this reader. */
static bool read_cubin_start(struct span bytes) {
    static char cubin[(128 << 10) + 1];
    static char room[LZ4_COMPRESSBOUND(sizeof cubin)];
    if (format_of(bytes) != FORMAT_CUBIN || bytes.size > sizeof cubin)
        return false;
    memcpy(cubin, bytes.data, bytes.size);
    memset(cubin + bytes.size, 'x', sizeof cubin - bytes.size);
    struct image image = {
        .kind = IMAGE_CUBIN,
        .compression = COMPRESSION_LZ4,
        .payload = {(const uint8_t *)room,
                    (size_t)LZ4_compress_default(cubin, room, sizeof cubin, sizeof room)},
        .size = sizeof cubin};
    struct decompressor decompressor = {0};
    struct symbols symbols = {0};
    require(symbols_read_cubin_start(&decompressor, &image, &symbols) ==
            (symbols.kernels.count > 0));
    symbols_free(&symbols);
    decompressor_free(&decompressor);
    return true;
}

static const char *parser_of(struct span bytes) {
    static const char *const formats[] = {[FORMAT_UNKNOWN] = "",
                                          [FORMAT_FATBIN] = "fatbin",
                                          [FORMAT_CUBIN] = "cubin",
                                          [FORMAT_PTX] = "ptx",
                                          [FORMAT_CODE_OBJECT] = "code_object",
                                          [FORMAT_BUNDLE] = "bundle",
                                          [FORMAT_HOST_ELF] = "host_elf"};
    return span_starts_with(bytes, COMPRESSED_BUNDLE_MAGIC) ? "compressed_bundle"
           : span_starts_with(bytes, OFFLOAD_MAGIC)         ? "offload_binary"
           : kpack_recognize(bytes)                         ? "kpack"
           : cupy_cache_recognize(bytes)                    ? "cupy_cache"
           : is_archive(bytes)                              ? "archive"
                                                            : formats[format_of(bytes)];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *target = getenv("FATRT_FUZZ_TARGET");
    struct span bytes = {data, size};
    require(target != NULL);
    if (strcmp(target, "small") == 0)
        read_small_things(bytes);
    else if (strcmp(target, "saved_image") == 0)
        fuzz_saved_image(bytes);
    else if (strcmp(target, "package") == 0)
        return fuzz_package(bytes) ? 0 : -1;
    else if (strcmp(target, "rewriter") == 0)
        return fuzz_rewriter(bytes) ? 0 : -1;
    else if (strcmp(target, "spirv") == 0)
        return read_spirv(bytes) ? 0 : -1;
    else if (strcmp(target, "tile_ir") == 0)
        return read_tile_ir(bytes) ? 0 : -1;
    else if (strcmp(target, "cubin_start") == 0)
        return read_cubin_start(bytes) ? 0 : -1;
    else if (strcmp(target, parser_of(bytes)) == 0)
        inspect(bytes);
    else
        return -1; /* keeps it out of this target's corpus */
    return 0;
}
