/* Finds the oldest NVIDIA driver that runs an image. Within a major version, a driver accepts a
 * newer cudart or cubin (minor version compatibility), but not newer PTX. */
#include "fatbin/format/nvidia/container.h"
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/inspect/check/check_state.h"

#include <stdio.h>

enum {
    FIRST_DRIVER_WITH_ZSTD = 12040,
    FIRST_DRIVER_WITH_CUBIN_ABI_8 = 12080,
    FIRST_NVLINK_WITH_CONCATENATION = 13020
};

static void require(struct driver_need *need, uint32_t version, const char *format, ...)
    PRINTF_LIKE(3);

static void require(struct driver_need *need, uint32_t version, const char *format, ...) {
    if (version <= need->version)
        return;
    va_list args;
    va_start(args, format);
    need->version = version;
    need->doubtful_from = version == FATRT_DRIVER_UNKNOWN ? newest_known_driver() + 1 : version;
    need->remedy = "build with an older toolkit";
    vsnprintf(need->reason, sizeof need->reason, format, args);
    va_end(args);
}

static void require_for_cubin(struct driver_need *need, uint32_t toolkit) {
    if (toolkit == CUBIN_TOOLKIT_12_8_OR_12_9)
        require(need, FIRST_DRIVER_WITH_CUBIN_ABI_8, "its cubin has the ABI of CUDA 12.8");
    else
        require(need, toolkit / 10 * 1000, "its cubin is from CUDA %u", toolkit / 10);
}

/* A cubin's entry states its ABI. Below sm_100, ABI 8 came with CUDA 13. */
static bool has_cubin_of_cuda_13(const fatrt_file *file, const fatrt_container *container) {
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(file, i)->image;
        if (image->kind == IMAGE_CUBIN && image->entry.size && image->version_minor == 8 &&
            image->target.number < 100)
            return true;
    }
    return false;
}

uint32_t driver_need_at_most(const struct image *cubin) {
    return cubin->entry.size && cubin->version_minor == 7 ? 12000 : 13000;
}

struct driver_need driver_need_of(const struct check_state *state, size_t image) {
    const struct found_image *found = file_image(state->file, image);
    const struct image *code = &found->image;
    const struct image_digest *digest = digest_of(state, image);
    const struct linkage *linkage = &state->linkage;
    struct driver_need need = {0};
    if (state->gpu.vendor != VENDOR_NVIDIA)
        return need;
    if (code->kind == IMAGE_PTX)
        require(&need, driver_for_ptx(10U * code->version_major + code->version_minor),
                "its PTX has version %u.%u", code->version_major, code->version_minor);
    require(&need, linkage->shared_cudart * 1000, "it links the CUDA %u runtime",
            linkage->shared_cudart);
    require(&need, linkage->static_cudart * 1000, "it holds the static CUDA %u runtime",
            linkage->static_cudart);
    if (digest)
        require_for_cubin(&need, digest->toolkit);
    else if (code->kind == IMAGE_CUBIN &&
             has_cubin_of_cuda_13(state->file,
                                  fatrt_file_container(state->file, found->info.container)))
        require_for_cubin(&need, 130);
    if (code->kind == IMAGE_TILEIR)
        require(&need, 1000U * code->version_major + 10U * code->version_minor,
                "its Tile IR has version %u.%u", code->version_major, code->version_minor);
    require(&need, capability_of(state->gpu.number).first, "no older driver knows sm_%u",
            state->gpu.number);
    /* A bare zstd frame is the program's to decompress. */
    if (code->compression == COMPRESSION_ZSTD && code->entry.size &&
        need.version < FIRST_DRIVER_WITH_ZSTD) {
        require(&need, FIRST_DRIVER_WITH_ZSTD, "its image is compressed with zstd");
        need.remedy = "build with --compress-mode=speed";
    }
    uint32_t certain = need.version;
    if (code->is_concatenated && certain < FIRST_CUDA_WITH_CONCATENATION) {
        require(&need, FIRST_CUDA_WITH_CONCATENATION, "its images are concatenated");
        need.doubtful_from =
            certain > FIRST_NVLINK_WITH_CONCATENATION ? certain : FIRST_NVLINK_WITH_CONCATENATION;
        need.remedy = "build without --concat";
    }
    return need;
}
