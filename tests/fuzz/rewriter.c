/* The libFuzzer target for the rewriter behind `fatrt prune`. */
#include "tests/fuzz/rewriter.h"

#include <fatrt/inspect.h>

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGEST_RECOMPRESSED = 1 << 20,
    PADDING_OF_IMAGE = 16 << 10, /* a bundle aligns each to a page */
    PADDING_OF_FILE = 256 << 10
};

static uint64_t unpacked_size(const fatrt_file *file) {
    const fatrt_image *image = NULL;
    uint64_t size = 0;
    for (size_t i = 0; (image = fatrt_file_image(file, i)); i++)
        size += PADDING_OF_IMAGE + (image->size < UINT32_MAX ? image->size : UINT32_MAX);
    return size;
}

static bool succeeds(fatrt_status status) {
    if (status != FATRT_OK && (status == FATRT_ERROR_OUT_OF_MEMORY || !fatrt_inspect_error()[0]))
        abort();
    return status == FATRT_OK;
}

static void prune_with(const fatrt_file *file, fatrt_prune_options options) {
    fatrt_prune *prune = NULL;
    options.struct_size = sizeof options;
    if (!succeeds(fatrt_prune_open(file, &options, &prune)))
        return;
    const fatrt_prune_info *info = fatrt_prune_describe(prune);
    if (info->size > 2 * fatrt_file_describe(file)->size + unpacked_size(file) + PADDING_OF_FILE ||
        info->zeroed_size > info->size)
        abort();
    int result = memfd_create("pruned", MFD_CLOEXEC);
    if (info->outcome == FATRT_PRUNE_CHANGED && succeeds(fatrt_prune_write(prune, result)) &&
        (uint64_t)lseek(result, 0, SEEK_END) != info->size)
        abort();
    close(result);
    fatrt_prune_close(prune);
}

bool fuzz_rewriter(struct span bytes) {
    static const char *const gpus[] = {"sm_90", "gfx90a", "sm_80", "gfx1100"};
    static const fatrt_prune_options sets[] = {
        {.gpus = gpus, .gpu_count = 2, .vendor = 1},
        {.gpus = gpus + 2, .gpu_count = 2, .recompress = 1, .compression = FATRT_COMPRESSION_NONE},
        {.gpus = gpus, .gpu_count = 4, .keep_ptx = 1},
        {.recompress = 1, .compression = FATRT_COMPRESSION_LZ4}};
    fatrt_file *file = NULL;
    bool has_code = succeeds(fatrt_file_open_memory(bytes.data, bytes.size, 0, &file)) &&
                    fatrt_file_image(file, 0);
    for (size_t i = 0; has_code && i < COUNT_OF(sets); i++)
        if (!sets[i].recompress || unpacked_size(file) < LARGEST_RECOMPRESSED)
            prune_with(file, sets[i]);
    fatrt_file_close(file);
    return has_code;
}
