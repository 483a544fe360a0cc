/* Compares the image that fatbin/match chooses with the one that the fake driver or the fake HIP
 * loads. The fakes have matchers of their own. */
#include "fatbin/format/image_reader.h"
#include "fatbin/format/nvidia/container_layout.h"
#include "fatbin/match/match.h"
#include "tests/support/test.h"

#include <fatrt/inspect.h>

enum {
    INVALID_IMAGE = 200, /* HIP 7 gives this in place of the next */
    NO_BINARY_FOR_GPU = 209,
    ENTRY_SM_AT = 28
};

static struct span read_image(const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("IMAGES"), name);
    return read_file(path);
}

static struct image first_image(const char *name, enum image_kind kind) {
    struct image_reader reader = images_read(read_image(name));
    struct image image;
    struct text why;
    text_clear(&why);
    do
        ck_assert(images_next(&reader, &image, &why));
    while (image.kind != kind);
    return image;
}

static void make_device_0_current(void) {
    void *native = NULL;
    OK(fatrt_context_native(primary(), &native));
    RAW(cuCtxSetCurrent(native));
}

/* The name of the image that the fake takes from `code`, or "nothing". */
static const char *loaded_by_fake(const void *code) {
    cuda_module module = NULL;
    int result = raw.cuModuleLoadData(&module, code);
    if (result == (mode == FAKE_HIP ? INVALID_IMAGE : NO_BINARY_FOR_GPU))
        return "nothing";
    CHECK(result == 0, "the load gave %d", result);
    result = mode == FAKE_HIP ? raw_hip.hipModuleUnload(module) : raw.cuModuleUnload(module);
    CHECK(result == 0, "the unload gave %d", result);
    return fake->loaded_image;
}

/* Returns whether an image runs on the GPU. */
static bool expect_same_choice(struct span code, const struct target *gpu, const char *loaded) {
    struct image image;
    struct text chosen;
    struct text offered;
    text_clear(&chosen);
    text_clear(&offered);
    bool found = match_choose(code, gpu, &image);
    if (found)
        image_name(&image, &chosen);
    else
        text_add(&chosen, "nothing");
    match_list_images(code, gpu->vendor, &offered);
    CHECK(strcmp(chosen.chars, loaded) == 0, "from %s, for %s, fatrt chose %s and the fake %s",
          offered.chars, target_name(gpu).chars, chosen.chars, loaded);
    return found;
}

/* The driver chooses by the entry's header, so one payload serves for every target. */
static void add_entry(struct blob *fatbin, const struct image *image, const char *target_text) {
    struct target target;
    CHECK(target_parse_nvidia(span_of_string(target_text), &target), "%s", target_text);
    struct cursor flags = cursor_at(image->entry, ENTRY_FLAGS_AT);
    uint64_t suffix = target.suffix == 'a' ? FLAG_SUFFIX_A : target.suffix ? FLAG_SUFFIX_F : 0;
    size_t at = fatbin->size ? fatbin->size : CONTAINER_HEADER_SIZE;
    container_add_recompressed(fatbin, image, image);
    blob_patch_uint(fatbin, at + ENTRY_SM_AT, target.number, 4);
    blob_patch_uint(fatbin, at + ENTRY_FLAGS_AT, cursor_u64(&flags) | suffix, 8);
}

static const unsigned nvidia_gpus[] = {75, 80, 86, 89, 90, 100, 103, 110, 120, 121};

/* Every ordered pair of images, which includes each image paired with itself. */
TEST_EACH(fatrt_chooses_the_image_that_the_driver_loads, FAKE, COUNT_OF(nvidia_gpus)) {
    static const char *const targets[] = {"sm_75",   "sm_80",   "sm_86",   "sm_89",   "sm_90",
                                          "sm_90a",  "sm_100",  "sm_100f", "sm_100a", "sm_103",
                                          "sm_103f", "sm_103a", "sm_120",  "sm_120f", "sm_121a"};
    const struct image kinds[] = {first_image("mode_none.fatbin", IMAGE_CUBIN),
                                  first_image("mode_none.fatbin", IMAGE_PTX),
                                  first_image("lto.fatbin", IMAGE_LTOIR)};
    const size_t count = COUNT_OF(targets) * COUNT_OF(kinds);
    const struct target gpu = target_sm(nvidia_gpus[_i], 0);
    size_t running = 0;
    fake->capability = gpu.number;
    make_device_0_current();
    for (size_t pair = 0; pair < count * count; pair++) {
        const size_t members[] = {pair / count, pair % count};
        struct blob fatbin = {0};
        for (size_t i = 0; i < COUNT_OF(members); i++)
            add_entry(&fatbin, &kinds[members[i] % COUNT_OF(kinds)],
                      targets[members[i] / COUNT_OF(kinds)]);
        running += expect_same_choice(blob_span(&fatbin), &gpu, loaded_by_fake(fatbin.data));
        blob_free(&fatbin);
    }
    ck_assert(running > 0 && running < count * count);
}

/* HIP chooses by the entry's ID, so one payload serves for every target. */
static void add_code_object(struct bundle_writer *writer, struct span payload, const char *target) {
    char id[128];
    snprintf(id, sizeof id, "hipv4-amdgcn-amd-amdhsa--%s", target);
    struct image image = bundle_entry(span_of_string(id), payload);
    bundle_add(writer, &image);
}

/* The fake aborts on a plain bundle that has nothing for the GPU, so it gets a compressed one. */
static const char *loaded_when_compressed(struct span bundle) {
    fatrt_file *file = NULL;
    fatrt_pack *pack = NULL;
    const void *compressed = NULL;
    size_t size = 0;
    CHECK(!fatrt_file_open_memory(bundle.data, bundle.size, 0, &file) && !fatrt_pack_open(&pack) &&
              !fatrt_pack_add(pack, file) &&
              !fatrt_pack_bytes(pack, FATRT_COMPRESSION_ZSTD, &compressed, &size),
          "%s", fatrt_inspect_error());
    const char *loaded = loaded_by_fake(compressed);
    fatrt_pack_close(pack);
    fatrt_file_close(file);
    return loaded;
}

static const char *const amd_gpus[] = {"gfx900:xnack-",
                                       "gfx906:sramecc-:xnack-",
                                       "gfx908:sramecc+:xnack-",
                                       "gfx90a:sramecc+:xnack-",
                                       "gfx90a:sramecc+:xnack+",
                                       "gfx90a:sramecc-:xnack+",
                                       "gfx942:sramecc+:xnack-",
                                       "gfx950:sramecc+:xnack+",
                                       "gfx1012:xnack-",
                                       "gfx1030",
                                       "gfx1100",
                                       "gfx1151",
                                       "gfx1201",
                                       "gfx1250"};

TEST_EACH(fatrt_chooses_the_code_object_that_hip_loads, FAKE_HIP, COUNT_OF(amd_gpus)) {
    static const char *const targets[] = {"gfx906",          "gfx908",
                                          "gfx90a",          "gfx90a:xnack+",
                                          "gfx90a:xnack-",   "gfx90a:sramecc+",
                                          "gfx90a:sramecc-", "gfx90a:sramecc+:xnack-",
                                          "gfx942",          "gfx1100",
                                          "gfx1100:xnack-",  "gfx1250",
                                          "gfx9-generic",    "gfx9-generic:xnack-",
                                          "gfx9-4-generic",  "gfx9-4-generic:xnack+",
                                          "gfx10-1-generic", "gfx10-3-generic",
                                          "gfx11-generic",   "gfx12-generic"};
    const size_t count = COUNT_OF(targets);
    const struct span payload = first_image("kernels_100.hipfb", IMAGE_CODE_OBJECT).payload;
    struct target gpu;
    size_t running = 0;
    ck_assert(target_parse_amd(span_of_string(amd_gpus[_i]), &gpu));
    fake->target_id = amd_gpus[_i];
    make_device_0_current();
    for (size_t pair = 0; pair < count * count; pair++) {
        struct bundle_writer writer = {0};
        struct blob bundle = {0};
        add_code_object(&writer, payload, targets[pair / count]);
        add_code_object(&writer, payload, targets[pair % count]);
        bundle_write(&writer, &bundle);
        running += expect_same_choice(blob_span(&bundle), &gpu,
                                      loaded_when_compressed(blob_span(&bundle)));
        blob_free(&bundle);
        bundle_writer_free(&writer);
    }
    ck_assert(running > 0 && running < count * count);
}

/* This ties the fake's matcher to a real driver. The one file that the H100 did not recognize gave
 * no choice to compare with. */
TEST(fake_driver_finds_an_image_where_an_h100_did, FAKE) {
    struct span table = read_image("verdicts.tsv");
    size_t count = 0;
    make_device_0_current();
    for (span_cut(&table, '\n'); table.size;) {
        struct span row = span_cut(&table, '\n');
        struct span file = span_cut(&row, '\t');
        char name[64];
        if (span_is(row, "200"))
            continue;
        snprintf(name, sizeof name, "%.*s", (int)file.size, file.data);
        const char *loaded = loaded_by_fake(read_image(name).data);
        CHECK(span_is(row, strcmp(loaded, "nothing") == 0 ? "209" : "0"), "%s: the fake loaded %s",
              name, loaded);
        count++;
    }
    ck_assert_uint_gt(count, 20);
}
