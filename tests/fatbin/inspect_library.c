/* Tests libfatrt-inspect through its public calls. */
#include "fatbin/inspect/codec/md5.h"
#include "tests/support/test.h"

#include <fatrt/inspect.h>

#include <dirent.h>

#define FINE(call) CHECK((call) == FATRT_OK, "%s: %s", #call, fatrt_inspect_error())

static const char *image_path(const char *name) {
    static char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("IMAGES"), name);
    return path;
}

static fatrt_file *open_image(const char *name) {
    fatrt_file *file = NULL;
    FINE(fatrt_file_open(image_path(name), 0, &file));
    return file;
}

static fatrt_file *open_bytes(struct span bytes) {
    fatrt_file *file = NULL;
    FINE(fatrt_file_open_memory(bytes.data, bytes.size, 0, &file));
    return file;
}

static void write_rows(const char *name, FILE *out) {
    fatrt_file *file = open_image(name);
    fatrt_reader *reader = NULL;
    const fatrt_image *image = NULL;
    ck_assert_ptr_null(fatrt_file_problem(file, 0));
    FINE(fatrt_reader_open(file, &reader));
    for (size_t i = 0, count = 0; (image = fatrt_file_image(file, i)); i++) {
        FINE(fatrt_reader_symbols(reader, i, &count));
        fprintf(out, "%s\t%s\t%s\t", name, fatrt_image_kind_name(image->kind), image->arch);
        for (size_t k = 0; k < count && fatrt_reader_symbol(reader, k)->kind == FATRT_SYMBOL_KERNEL;
             k++)
            fprintf(out, "%s%s", k ? "," : "", fatrt_reader_symbol(reader, k)->name);
        fputc('\n', out);
    }
    fatrt_reader_close(reader);
    fatrt_file_close(file);
}

static int is_sample(const struct dirent *entry) {
    const char *name = entry->d_name;
    return name[0] != '.' && !strstr(name, ".tsv") && !strstr(name, ".md") &&
           !strstr(name, "kernels_");
}

TEST(every_sample_has_the_images_and_kernels_that_the_vendors_tools_list, PLAIN) {
    struct dirent **entries = NULL;
    FILE *rows = fopen("rows", "w");
    int count = scandir(source("tests/data/images"), &entries, is_sample, alphasort);
    CHECK(rows && count > 50, "the samples are missing");
    for (int i = 0; i < count; i++) {
        write_rows(entries[i]->d_name, rows);
        free(entries[i]);
    }
    free((void *)entries);
    fclose(rows);
    QUIETLY("sort rows >ours && sed '1d; /\\tbitcode\\t/s/[^\\t]*$//' $IMAGES/expected.tsv | sort "
            "| diff - ours");
}

static fatrt_check_info check_file(const fatrt_file *file, fatrt_check_options options) {
    fatrt_check *check = NULL;
    options.struct_size = sizeof options;
    FINE(fatrt_check_open(file, &options, &check));
    fatrt_check_info info = *fatrt_check_describe(check);
    ck_assert_ptr_null(fatrt_check_verdict(check, info.native + info.jit + info.none));
    fatrt_check_close(check);
    return info;
}

static fatrt_coverage coverage_of(const char *name, fatrt_check_options options) {
    fatrt_file *file = open_image(name);
    fatrt_coverage coverage = check_file(file, options).coverage;
    fatrt_file_close(file);
    return coverage;
}

TEST(verdicts_are_those_that_an_h100_gave, PLAIN) {
    struct span table = read_file(image_path("verdicts.tsv"));
    size_t count = 0;
    for (span_cut(&table, '\n'); table.size; count++) {
        struct span row = span_cut(&table, '\n');
        struct span word = span_cut(&row, '\t');
        char name[64];
        snprintf(name, sizeof name, "%.*s", (int)word.size, word.data);
        CHECK(coverage_of(name, (fatrt_check_options){.gpu = "sm_90", .driver_version = 13000}) ==
                  (span_is(row, "0") ? FATRT_COVERAGE_ALL : FATRT_COVERAGE_NONE),
              "%s", name);
    }
    ck_assert_uint_gt(count, 20);
}

TEST(verdicts_follow_the_rules, PLAIN) {
    enum {
        SKIPPED,
        ALL,
        SOME,
        NONE
    };
    static const struct {
        const char *file, *gpu;
        uint32_t driver, native;
        int coverage;
    } rows[] = {{"multi.fatbin", "10.3", 0, 1, ALL},
                {"multi.fatbin", "121", 0, 0, NONE},
                {"multi.fatbin", "sm_80", 0, 0, NONE},
                {"libtwo.so", "sm_75", 0, 0, SOME},
                {"libtwo.so", "sm_90", 0, 0, ALL},
                {"libtwo.so", "sm_90", 0, 1, SOME},
                {"libtwo.so", "sm_90", 12090, 0, NONE},
                {"cu124.o", "sm_90", 12040, 0, ALL},
                {"cu124.o", "sm_90", 12030, 0, NONE},
                {"stripped.exe", "sm_90", 0, 0, ALL}, /* except for its empty container */
                {"stripped.exe", "sm_80", 0, 0, NONE},
                {"rdc_linked.exe", "sm_90", 0, 0, ALL}, /* the driver links its relocatable PTX */
                {"rdc_a.o", "sm_90", 0, 0, ALL},
                {"hip.o", "sm_90", 0, 0, SKIPPED},
                {"hip.o", "gfx90a:xnack+", 0, 1, ALL},
                {"hip.o", "gfx90a:xnack-", 0, 0, NONE},
                {"hip.o", "gfx90a", 0, 0, NONE},
                {"hip_gfx942.hsaco", "gfx942", 0, 0, ALL},
                {"hip_gfx942.hsaco", "gfx942:sramecc-", 0, 0, NONE},
                {"libhip_ccob.so", "gfx1030", 0, 0, SOME},
                {"packaged.offload", "sm_86", 0, 0, ALL},
                {"hip_rdc.o", "gfx1100", 0, 0, NONE}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK((int)coverage_of(rows[i].file,
                               (fatrt_check_options){.gpu = rows[i].gpu,
                                                     .driver_version = rows[i].driver,
                                                     .require_native = rows[i].native}) ==
                  rows[i].coverage,
              "%s on %s, in row %zu", rows[i].file, rows[i].gpu, i);
}

TEST(gpus_and_drivers_are_read_as_people_write_them, PLAIN) {
    static const char *const gpus[][2] = {
        {"SM_90", "sm_90"},
        {" 9.0\r\n", "sm_90"},
        {"90", "sm_90"},
        {"sm90", "sm_90"},
        {"sm_90a", "sm_90a"},
        {"9.0+PTX", "sm_90+PTX"},
        {"86-real", "sm_86-real"},
        {"compute_75", "sm_75-virtual"},
        {"12.0", "sm_120"},
        {"100f", "sm_100f"},
        {"GFX90A:XNACK+:sramecc-", "gfx90a:sramecc-:xnack+"},
        {"amdgcn-amd-amdhsa--gfx942", "gfx942"},
        {"9", ""},
        {"9.10", ""},
        {"sm_", ""},
        {"", ""},
        {"H100", "sm_90"},
        {"NVIDIA GeForce RTX 4070 Ti SUPER", "sm_89"},
        {"Tesla V100-SXM2-16GB", "sm_70"},
        {"NVIDIA H100 80GB HBM3", "sm_90"},
        {"Quadro RTX 6000", "sm_75"},
        {"RTX A6000", "sm_86"},
        {"RTX 6000 Ada Generation", "sm_89"},
        {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "sm_120"},
        {"AMD Instinct MI300X", "gfx942"},
        {"Radeon RX 7900 XTX", "gfx1100"},
        {"Voodoo 5", ""},
        {"8.0a", ""},
        {"gfx90:", ""},
        {"gfx90a:xnack", ""}};
    static const struct {
        const char *text;
        uint32_t version;
    } drivers[] = {{"12.4", 12040},      {"12.4.1", 12040},    {"13", 13000},   {"12040", 12040},
                   {"CUDA 12.8", 12080}, {"550.54.15", 12040}, {"r580", 13000}, {"551", 12040},
                   {"100", 0},           {"new", 0},           {"12.", 0}};
    fatrt_gpu_info gpu = {.struct_size = sizeof gpu};
    uint32_t version = 0;
    for (size_t i = 0; i < COUNT_OF(gpus); i++) {
        bool read = fatrt_gpu_parse(gpus[i][0], &gpu) == FATRT_OK;
        CHECK(strcmp(gpu.name, gpus[i][1]) == 0 && read == gpu.is_known, "%s gave %s", gpus[i][0],
              gpu.name);
    }
    FINE(fatrt_gpu_parse("sm_135", &gpu));
    ck_assert(!gpu.is_known);
    for (size_t i = 0; i < COUNT_OF(drivers); i++) {
        bool read = fatrt_driver_parse(drivers[i].text, &version) == FATRT_OK;
        CHECK(version == drivers[i].version && read == (version != 0), "%s", drivers[i].text);
    }
}

/* A host object, with each image after some bytes that only look like the start of one. */
TEST(images_are_found_at_any_offset_among_other_data, PLAIN) {
    static const char *const names[] = {"mode_size.fatbin", "basic_sm90a.cubin", "hip.hipfb",
                                        "hip_gfx942.hsaco", "hip_v1_zlib.ccob",  "hip_v3.ccob",
                                        "packaged.offload"};
    struct span images[COUNT_OF(names)];
    struct span host = read_file(image_path("no_gpu.o"));
    size_t expected = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        fatrt_file *alone = open_bytes(images[i] = read_file(image_path(names[i])));
        expected += fatrt_file_describe(alone)->image_count;
        fatrt_file_close(alone);
    }
    for (size_t shift = 0; shift < 70; shift++) {
        struct blob bytes = {0};
        blob_append(&bytes, host);
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            blob_append(&bytes, span_slice(images[i], 0, 4));
            blob_append(&bytes, span_slice(host, 1, shift));
            blob_append(&bytes, images[i]);
        }
        fatrt_file *file = open_bytes(blob_span(&bytes));
        const fatrt_file_info *info = fatrt_file_describe(file);
        CHECK(info->image_count == expected && !info->problem_count, "%zu images at shift %zu",
              info->image_count, shift);
        fatrt_file_close(file);
        blob_free(&bytes);
    }
}

TEST_EACH(file_cut_anywhere_has_a_problem, PLAIN, 7) {
    static const char *const names[] = {"basic.o",         "libhip_ccob.so",   "multi.fatbin",
                                        "hip.hipfb",       "hip_v1_zlib.ccob", "hip_v2.ccob",
                                        "basic_sm80.cubin"};
    struct span whole = read_file(image_path(names[_i]));
    for (size_t size = 32; size < whole.size; size += 1 + size / 200) {
        fatrt_file *file = open_bytes(span_slice(whole, 0, size));
        const fatrt_problem *problem = fatrt_file_problem(file, 0);
        CHECK(problem && problem->offset <= size && problem->message[0], "%zu bytes are whole",
              size);
        fatrt_file_close(file);
    }
}

/* Appends the file's GPU images to `images`, decompressed. */
static void read_all(const fatrt_file *file, struct blob *images) {
    const fatrt_image *image = NULL;
    fatrt_reader *reader = NULL;
    ck_assert_ptr_null(fatrt_file_problem(file, 0));
    FINE(fatrt_reader_open(file, &reader));
    for (size_t i = 0; (image = fatrt_file_image(file, i)); i++) {
        const void *data = NULL;
        size_t size = 0;
        if (image->kind == FATRT_IMAGE_HOST)
            continue;
        FINE(fatrt_reader_bytes(reader, i, &data, &size));
        blob_append_string(images, fatrt_image_kind_name(image->kind));
        blob_append_string(images, image->arch);
        blob_append(images, (struct span){data, size});
        blob_pad(images, 8);
    }
    fatrt_reader_close(reader);
}

/* A pack has one image for each target. */
static bool takes_new_targets(const fatrt_file *file, struct text *taken) {
    const fatrt_image *image = NULL;
    struct text all = *taken;
    for (size_t i = 0; (image = fatrt_file_image(file, i)); i++) {
        char target[96];
        snprintf(target, sizeof target, "(%d %s)", (int)image->kind, image->arch);
        if (image->kind != FATRT_IMAGE_HOST && strstr(all.chars, target))
            return false;
        text_put_string(&all, target);
    }
    *taken = all;
    return true;
}

TEST_EACH(whatever_is_packed_reads_back_the_same, PLAIN, 2) {
    static const char *const pools[2][12] = {
        {"basic.ptx", "bom.ptx", "crlf.ptx", "basic_sm80.cubin", "cu124_sm90a.cubin",
         "cu129_sm100a.cubin", "cu124_lz4.fatbin", "concatenated.fatbin", "debug.fatbin",
         "lto.fatbin", "multi.fatbin", "ptx_no_nul.fatbin"},
        {"hip.hipfb", "hip_clang14.hipfb", "hip_gfx942.hsaco", "hip_v1_zlib.ccob", "hip_v3.ccob",
         "with_host.hipfb"}};
    static const fatrt_compression codecs[] = {FATRT_COMPRESSION_NONE, FATRT_COMPRESSION_ZSTD,
                                               FATRT_COMPRESSION_LZ4};
    unsigned seed = 1;
    for (int round = 0; round < 60; round++) {
        struct blob given = {0};
        struct blob back = {0};
        struct text targets = {0};
        fatrt_pack *pack = NULL;
        const void *data = NULL;
        size_t size = 0;
        fatrt_compression codec = codecs[rand_r(&seed) % (_i ? 2 : 3)];
        FINE(fatrt_pack_open(&pack));
        for (int left = 1 + rand_r(&seed) % 4; left; left--) {
            fatrt_file *file = open_image(pools[_i][rand_r(&seed) % (_i ? 6 : 12)]);
            if (takes_new_targets(file, &targets)) {
                read_all(file, &given);
                FINE(fatrt_pack_add(pack, file));
            }
            fatrt_file_close(file);
        }
        FINE(fatrt_pack_bytes(pack, codec, &data, &size));
        fatrt_file *packed = open_bytes((struct span){data, size});
        const fatrt_image *last =
            fatrt_file_image(packed, fatrt_file_describe(packed)->image_count - 1);
        read_all(packed, &back);
        CHECK(fatrt_file_describe(packed)->container_count == 1 &&
                  (last->is_opaque || last->compression == codec),
              "round %d", round);
        CHECK(given.size && given.size == back.size &&
                  memcmp(given.data, back.data, back.size) == 0,
              "round %d", round);
        fatrt_file_close(packed);
        fatrt_pack_close(pack);
        blob_free(&given);
        blob_free(&back);
    }
}

TEST(bundle_hash_is_md5, PLAIN) {
    struct span text = read_file(image_path("basic.ptx"));
    for (size_t size = 50; size < 130; size++) {
        char wanted[32];
        snprintf(wanted, sizeof wanted, "%016llx\n",
                 (unsigned long long)__builtin_bswap64(md5_prefix(span_slice(text, 0, size))));
        ENDS(shell("head -c %zu $IMAGES/basic.ptx | md5sum | cut -c1-16", size), 0, wanted);
    }
}

TEST(misuse_is_an_error_with_zeroed_outputs, PLAIN) {
    fatrt_file *file = open_image("tiny.ptx");
    fatrt_file *other = file;
    fatrt_reader *reader = NULL;
    fatrt_check *check = NULL;
    fatrt_pack *pack = NULL;
    const void *data = file;
    size_t size = 1;
    struct {
        fatrt_check_options options;
        uint64_t future;
    } longer = {{.struct_size = sizeof longer, .gpu = "sm_90"}, 1};
    ck_assert(fatrt_file_open("absent", 0, &other) == FATRT_ERROR_IO && !other);
    CONTAINS(fatrt_inspect_error(), "No such file");
    ck_assert(fatrt_file_open_memory("text", 4, 0, &other) == FATRT_ERROR_UNSUPPORTED);
    ck_assert(fatrt_file_open(image_path("tiny.ptx"), 4, &other) == FATRT_ERROR_UNSUPPORTED);
    FINE(fatrt_reader_open(file, &reader));
    ck_assert(fatrt_reader_bytes(reader, 1, &data, &size) == FATRT_ERROR_INVALID_ARGUMENT &&
              !data && !size);
    ck_assert(fatrt_check_open(file, &longer.options, &check) == FATRT_ERROR_UNSUPPORTED);
    /* As a program has them that was built for release 0.1. */
    longer.options.struct_size = offsetof(fatrt_check_options, name);
    longer.options.name = (const char *)1;
    FINE(fatrt_check_open(file, &longer.options, &check));
    fatrt_check_close(check);
    FINE(fatrt_pack_open(&pack));
    ck_assert(fatrt_pack_bytes(pack, FATRT_COMPRESSION_NONE, &data, &size) ==
              FATRT_ERROR_INVALID_ARGUMENT);
    fatrt_pack_close(pack);
    fatrt_reader_close(reader);
    fatrt_file_close(file);
}

/* Takes symbols.c from the manual's page. */
TEST_EACH(manual_s_example_runs_with_either_library, PLAIN, 2) {
    QUIETLY(
        "awk '/^.. symbols.c$/ { on = 1 } /^```/ { on = 0 } on' $ROOT/docs/inspect.md >main.c && "
        "$CC -Wall -Werror -I$ROOT/include main.c %s -o program",
        _i ? "-L$BUILD/lib -lfatrt-inspect -Wl,-rpath,$BUILD/lib"
           : "$BUILD/lib/libfatrt-inspect.a $BUILD/lib/libfatrt.a -lelf -lzstd -llz4 -lz");
    ENDS(shell("./program $IMAGES/mode_size.fatbin"), 0,
         "cubin sm_80: 2 symbols\nptx sm_80: 2 symbols\n");
}
