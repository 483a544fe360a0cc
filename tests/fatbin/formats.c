/* Tests the readers and writers of images on their own. */
#include "fatbin/format/elf_frame.h"
#include "fatbin/format/image_reader.h"
#include "fatbin/format/manifest.h"
#include "fatbin/inspect/symbols/symbols.h"
#include "fatbin/match/match.h"
#include "tests/support/test.h"

static struct text why;

static struct span image_file(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("IMAGES"), name);
    return read_file(path);
}

/* As the run-time loader does. */
static bool gather(struct span bytes, struct blob *code) {
    if (!is_amd_format(format_of(bytes)))
        return container_add_file(code, bytes, &why);
    blob_append(code, bytes);
    return images_check(bytes, true, &why);
}

static bool accepts(struct span bytes) {
    struct blob container = {0};
    text_clear(&why);
    bool accepted = gather(bytes, &container);
    blob_free(&container);
    return accepted;
}

static void list_symbols(const struct symbols *symbols, struct text *out) {
    for (size_t i = 0; i < symbols->kernels.count; i++) {
        const struct symbol *kernel = &symbols->kernels.items[i];
        text_add(out, " %s(%s", kernel->name, kernel->params_known ? "" : "?");
        struct cursor sizes = cursor_at(blob_span(&kernel->params), 0);
        while (kernel->params_known && cursor_more(&sizes)) {
            text_add(out, "%s", sizes.at ? "," : "");
            text_add(out, "%u", cursor_u32(&sizes));
        }
        text_add(out, ")");
    }
    for (size_t i = 0; i < symbols->variables.count; i++)
        text_add(out, " %s:%d", symbols->variables.items[i].name,
                 (int)symbols->variables.items[i].size);
}

/* Each image's name, and the symbols of the last. */
static const char *summary(struct span bytes) {
    static struct text out;
    struct blob container = {0};
    struct symbols symbols = {0};
    text_clear(&out);
    CHECK(gather(bytes, &container), "%s", why.chars);
    struct image_reader reader = images_read(blob_span(&container));
    for (struct image image; images_next(&reader, &image, &why);) {
        image_name(&image, &out);
        text_add(&out, ";");
        symbols_free(&symbols);
        CHECK(symbols_read_image(&image, &symbols, &why), "%s", why.chars);
    }
    list_symbols(&symbols, &out);
    symbols_free(&symbols);
    blob_free(&container);
    return out.chars;
}

#define BASIC                                                                                      \
    " _Z4fillIfEvPT_S0_(8,4) _Z6hiddenv() mix(1,8,24,2) counter:4 shared_flag:4 table:16 "         \
    "zeroed:20"
#define HIP " _Z7hip_setPf(8) hip_mix(1,8,16) counter:4 shared_flag:4 table:16"
#define TINY " _Z5scalePffi(8,4,4) add_one(8)"

static const char *const samples[][2] = {
    {"basic.ptx", "PTX sm_80;" BASIC},
    {"basic_sm80.cubin", "cubin sm_80;" BASIC},
    {"basic_sm90a.cubin", "cubin sm_90a;" BASIC},
    {"cu124_sm90a.cubin", "cubin sm_90a;" BASIC},
    {"cu129_sm100a.cubin", "cubin sm_100a;" TINY},
    {"bigparam.cubin", "cubin sm_90; big_param(8,8000,4)"},
    {"mode_none.fatbin", "cubin sm_80;PTX sm_80;" TINY},
    {"mode_size.fatbin", "cubin sm_80;PTX sm_80;" TINY},
    {"mode_speed.fatbin", "cubin sm_80;PTX sm_80;" TINY},
    {"debug.fatbin", "cubin sm_80;PTX sm_80;" TINY},
    {"zero_padded.fatbin", "cubin sm_80;PTX sm_80;" TINY},
    {"ptx_no_nul.fatbin", "PTX sm_90a;" TINY},
    {"lto.fatbin", "LTO-IR sm_90;"},
    {"hip.hipfb", "host code x86_64;code object gfx1100;code object gfx90a:xnack+;" HIP},
    {"hip_gfx942.hsaco", "code object gfx942:sramecc+:xnack-;" HIP},
    {"with_host.hipfb", "host code x86_64;code object gfx942:sramecc+:xnack-;" HIP},
    {"hip_clang14.hipfb", "host code x86_64;code object gfx906; hip_negate(8)"},
    {"hip_v2.ccob", "a compressed bundle;"},
};

TEST_EACH(targets_kernels_and_variables_are_read, PLAIN, COUNT_OF(samples)) {
    ck_assert_str_eq(summary(image_file(samples[_i][0])), samples[_i][1]);
}

TEST(ptx_declarations_of_every_shape_are_read, PLAIN) {
    static const char ptx[] =
        "/* .entry in_comment() {} */ .version 8.0\n.target debug, compute_100f\n"
        ".file 1 \"a;{.entry x\"\n"
        ".extern .entry declared(.param .u32 a);\n"
        ".extern .global .u32 outside;\n"
        ".visible .entry forward(.param .u32 a);\n"
        ".global .v4 .f32 vector, grid[2][0x3] = {{1}, {2}};\n"
        ".global .texref texture;\n"
        ".func (.param .b32 r) helper(.param .b32 a) { .global .u8 local; ret; }\n"
        ".entry bare { ret; }\n"
        ".weak .entry k$1(.param .u64 .ptr.global.align 16 p, .param.align 8.b8 s[24],\n"
        "  .param .f16x2 h) .maxntid 32, 1, 1 .pragma \"nounroll\"; { { ret; } }\n"
        ".entry opaque(.param .texref t) { ret; }\n"
        ".section .debug_info { .b8 1 }";
    ck_assert_str_eq(summary(span_of_string(ptx)),
                     "PTX sm_100f; bare() k$1(8,24,4) opaque(?) grid:96 vector:16");
}

TEST(bad_ptx_names_the_line, PLAIN) {
    static const char *const rows[][2] = {
        {".version x", "line 1 should have a version"},
        {".version 8.0\n.address_size 64", "line 2 should have a target"},
        {".version 8.0\n.target sm_90z", "should have a target"},
        {".version 8.0\n.target sm_90\n\n.entry k() { ret;", "what starts on line 4 never ends"},
        {".version 8.0\n.target sm_90\n.entry k(.param", "cut short"},
        {".version 8.0\n.target sm_90\n/* open", "cut short"},
        {".version 8.0\n.target sm_90\n.entry caf\xc3\xa9() {}", "line 3 has a character"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ck_assert(!accepts(span_of_string(rows[i][0])));
        CONTAINS(why.chars, rows[i][1]);
    }
    static const char two[] = ".version 8.0\n.target sm_90\n\0.entry k() {}";
    ck_assert(!accepts((struct span){(const uint8_t *)two, sizeof two}));
    CONTAINS(why.chars, "line 3 has a NUL");
}

static const char *const binaries[] = {"basic_sm80.cubin", "cu124_sm90a.cubin", "mode_none.fatbin",
                                       "mode_size.fatbin", "mode_speed.fatbin", "multi.fatbin",
                                       "hip.hipfb",        "hip_v3.ccob"};

TEST_EACH(binary_cut_anywhere_is_refused, PLAIN, COUNT_OF(binaries)) {
    struct span whole = image_file(binaries[_i]);
    ck_assert(accepts(whole));
    for (size_t size = 0; size < whole.size; size++)
        CHECK(!accepts(span_slice(whole, 0, size)) && why.length, "%zu bytes were accepted", size);
}

/* The last few bytes are padding, or the end of a section header. */
TEST_EACH(binary_with_a_tail_of_zeros_is_refused, PLAIN, COUNT_OF(binaries)) {
    struct span whole = image_file(binaries[_i]);
    struct blob copy = {0};
    blob_append(&copy, whole);
    for (size_t kept = whole.size; kept-- > 0;) {
        copy.data[kept] = 0;
        CHECK(kept >= whole.size - (is_amd_format(format_of(whole)) ? 60 : 24) ||
                  !accepts(blob_span(&copy)),
              "%zu bytes were enough", kept);
    }
    blob_free(&copy);
}

/* A sanitizer turns any read out of bounds into a failure. */
TEST_EACH(random_damage_is_read_or_refused_with_a_cause, PLAIN, COUNT_OF(samples)) {
    struct span whole = image_file(samples[_i][0]);
    unsigned seed = (unsigned)_i;
    size_t refused = 0;
    for (int round = 0; round < 2000; round++) {
        struct blob copy = {0};
        struct blob container = {0};
        blob_append(&copy, whole);
        for (int hits = 0; hits < 3; hits++)
            copy.data[(size_t)rand_r(&seed) % (hits ? copy.size : 128)] = (uint8_t)rand_r(&seed);
        text_clear(&why);
        bool read = gather(blob_span(&copy), &container);
        struct image_reader reader = images_read(blob_span(&container));
        for (struct image image; read && images_next(&reader, &image, &why);) {
            struct symbols symbols = {0};
            read = symbols_read_image(&image, &symbols, &why);
            symbols_free(&symbols);
        }
        CHECK(!reader.failed && read == (why.length == 0), "round %d: %s", round, why.chars);
        refused += !read;
        blob_free(&copy);
        blob_free(&container);
    }
    ck_assert_uint_gt(refused, 0);
}

TEST(targets_match_by_the_driver_s_rules, PLAIN) {
    static const struct {
        enum image_kind kind;
        uint32_t number;
        int suffix;
        uint32_t gpu;
        bool runs;
    } rows[] = {{IMAGE_CUBIN, 80, 0, 86, true},     {IMAGE_CUBIN, 86, 0, 80, false},
                {IMAGE_CUBIN, 80, 0, 90, false},    {IMAGE_CUBIN, 100, 'a', 103, false},
                {IMAGE_CUBIN, 100, 'f', 103, true}, {IMAGE_PTX, 100, 'f', 120, false},
                {IMAGE_PTX, 90, 'a', 90, true},     {IMAGE_PTX, 90, 'a', 100, false},
                {IMAGE_PTX, 50, 0, 120, true},      {IMAGE_PTX, 90, 0, 89, false},
                {IMAGE_LTOIR, 90, 0, 90, false},    {IMAGE_CUBIN, 100, 0, 107, true},
                {IMAGE_PTX, 103, 'f', 107, true},   {IMAGE_CUBIN, 100, 0, 101, false},
                {IMAGE_PTX, 100, 'f', 110, false},  {IMAGE_CUBIN, 101, 0, 103, false},
                {IMAGE_PTX, 101, 'f', 107, false},  {IMAGE_CUBIN, 101, 0, 110, true},
                {IMAGE_CUBIN, 101, 'a', 110, true}, {IMAGE_PTX, 101, 'f', 110, true},
                {IMAGE_CUBIN, 110, 0, 101, false},  {IMAGE_PTX, 101, 0, 103, true},
                {IMAGE_TILEIR, 100, 'a', 80, true}, {IMAGE_TILEIR, 0, 0, 120, true},
                {IMAGE_TILEIR, 80, 0, 75, false},   {IMAGE_CUBIN, 0, 0, 5, false},
                {IMAGE_PTX, 0, 0, 90, false}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct image image = {.kind = rows[i].kind,
                              .target = target_sm(rows[i].number, (char)rows[i].suffix)};
        struct target gpu = target_sm(rows[i].gpu, 0);
        CHECK(image_runs_on(&image, &gpu) == rows[i].runs, "row %zu", i);
    }
    struct image tile = {.kind = IMAGE_TILEIR, .target = target_sm(120, 'a')};
    struct image ptx = {.kind = IMAGE_PTX, .target = target_sm(50, 0)};
    ck_assert(image_is_preferred(&ptx, &tile) && !image_is_preferred(&tile, &ptx));
    struct image chosen;
    struct target sm_80 = target_sm(80, 0);
    struct target sm_90 = target_sm(90, 0);
    ck_assert(match_choose(image_file("multi.fatbin"), &sm_90, &chosen) &&
              chosen.kind == IMAGE_CUBIN);
    ck_assert(!match_choose(image_file("multi.fatbin"), &sm_80, &chosen));
    ck_assert(match_choose(image_file("mode_size.fatbin"), &sm_90, &chosen) &&
              chosen.kind == IMAGE_PTX);
}

static struct target amd(const char *id) {
    struct target target;
    CHECK(target_parse_amd(span_of_string(id), &target), "%s is no target", id);
    return target;
}

TEST(amd_targets_match_by_processor_and_features, PLAIN) {
    static const struct {
        const char *image, *gpu;
        bool runs;
    } rows[] = {{"gfx90a", "gfx90a:sramecc+:xnack-", true},
                {"gfx90a:xnack-", "gfx90a:sramecc+:xnack-", true},
                {"gfx90a:xnack+", "gfx90a:sramecc+:xnack-", false},
                {"gfx90a:xnack-:sramecc-", "gfx90a:sramecc+:xnack-", false},
                {"gfx1100", "gfx1101", false},
                {"gfx11-generic", "gfx1151", true},
                {"gfx11-generic", "gfx1200", false},
                {"gfx11-generic", "gfx1154", true},
                {"gfx11-generic", "gfx1170", false},
                {"gfx11-7-generic", "gfx1172", true},
                {"gfx12-generic", "gfx1250", false},
                {"gfx12-5-generic", "gfx1251", true},
                {"gfx13-generic", "gfx1310", true},
                {"gfx9-generic", "gfx90a", false},
                {"gfx9-4-generic:xnack-", "gfx942:xnack-", true},
                {"gfx1300", "gfx1300", true}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct image image = {.kind = IMAGE_CODE_OBJECT, .target = amd(rows[i].image)};
        struct target gpu = amd(rows[i].gpu);
        CHECK(image_runs_on(&image, &gpu) == rows[i].runs, "row %zu", i);
    }
    struct image generic = {.target = amd("gfx9-4-generic:xnack-")};
    struct image native = {.target = amd("gfx942")};
    struct image exact = {.target = amd("gfx942:xnack-")};
    ck_assert(image_is_preferred(&native, &generic) && image_is_preferred(&exact, &native));
    ck_assert(!target_parse_amd(span_of_string("gfx90a:xnack"), &exact.target));
}

TEST(spirv_for_amd_runs_on_any_amd_gpu_and_is_preferred_last, PLAIN) {
    static const struct {
        const char *id;
        bool runs;
    } rows[] = {{"hip-spirv64-amd-amdhsa--amdgcnspirv", true},
                {"hipv4-spirv64-amd-amdhsa-unknown-amdgcnspirv", true},
                {"hip-spirv64-amd-amdhsa-amdgcnspirv", true},
                {"hip-spirv64----generic", false},
                {"sycl-spirv64-unknown-unknown--", false},
                {"hipv4-amdgcn-amd-amdhsa--gfx942", false}};
    const struct span payload = span_of_string("\x03\x02\x23\x07");
    const struct target gpus[] = {amd("gfx942:xnack+"), amd("gfx1300"), target_sm(90, 0)};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct image image = bundle_entry(span_of_string(rows[i].id), payload);
        ck_assert_int_eq(image.kind, IMAGE_SPIRV);
        for (size_t k = 0; k < COUNT_OF(gpus); k++)
            CHECK(image_runs_on(&image, &gpus[k]) == (rows[i].runs && gpus[k].vendor == VENDOR_AMD),
                  "%s on GPU %zu", rows[i].id, k);
    }
    struct image spirv = bundle_entry(span_of_string(rows[0].id), payload);
    struct image generic = {.kind = IMAGE_CODE_OBJECT, .target = amd("gfx9-4-generic")};
    ck_assert(image_is_preferred(&generic, &spirv) && !image_is_preferred(&spirv, &generic));
}

TEST(processor_that_we_do_not_know_takes_its_name_from_the_metadata, PLAIN) {
    struct blob copy = {0};
    blob_append(&copy, image_file("hip_gfx942.hsaco"));
    copy.data[offsetof(Elf64_Ehdr, e_flags)] = 0xfe;
    memcpy(memmem(copy.data, copy.size, "gfx942", 6), "gfx999", 6);
    CONTAINS(summary(blob_span(&copy)), "code object gfx999:sramecc+:xnack-;");
    blob_free(&copy);
}

TEST(manifest_reads_back_and_refuses_a_cut, PLAIN) {
    struct symbols symbols = {0};
    struct blob bytes = {0};
    struct manifest manifest;
    struct span sizes;
    ck_assert(symbols_read_ptx(image_file("basic.ptx"), &symbols, &why));
    symbols.kernels.items[0].params_known = false;
    manifest_write(&symbols, &bytes);
    ck_assert(manifest_open(blob_span(&bytes), &manifest, &why));
    ck_assert_str_eq(manifest_variable_name(&manifest, 3), "zeroed");
    ck_assert(manifest_params(&manifest, "mix", &sizes) && sizes.size == 16 && sizes.data[8] == 24);
    ck_assert(manifest_params(&manifest, "_Z6hiddenv", &sizes) && sizes.size == 0);
    ck_assert(!manifest_params(&manifest, symbols.kernels.items[0].name, &sizes));
    ck_assert(!manifest_params(&manifest, "mi", &sizes));
    for (size_t size = 1; size < bytes.size; size++)
        CHECK(!manifest_open(span_slice(blob_span(&bytes), 0, size), &manifest, &why), "%zu", size);
    symbols_free(&symbols);
    blob_free(&bytes);
}
