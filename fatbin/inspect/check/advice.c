/* Says how to build a container for the GPU, with flags that its toolkit accepts. */
#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/match/match.h"

uint32_t advice_toolkit_of(const struct check_state *state, const fatrt_container *container) {
    uint32_t by_ptx = 0;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(state->file, i)->image;
        const struct image_digest *digest = digest_of(state, i);
        if (digest && digest->toolkit)
            return digest->toolkit == CUBIN_TOOLKIT_12_8_OR_12_9
                       ? 12080
                       : digest->toolkit / 10 * 1000 + digest->toolkit % 10 * 10;
        if (image->kind == IMAGE_PTX)
            by_ptx = driver_for_ptx(10U * image->version_major + image->version_minor);
    }
    return by_ptx;
}

static bool has_only_lto_ir(const struct check_state *state, const fatrt_container *container) {
    for (size_t i = container->first_image; i < end_of_images(container); i++)
        if (file_image(state->file, i)->image.kind != IMAGE_LTOIR)
            return false;
    return true;
}

void advice_add_target(const struct check_state *state, const fatrt_container *container,
                       enum image_kind kind, struct text *out) {
    uint32_t number = state->gpu.number;
    struct capability gpu = capability_of(number);
    uint32_t toolkit = advice_toolkit_of(state, container);
    uint32_t runtime = 1000 * (state->linkage.shared_cudart | state->linkage.static_cudart);
    const char suffix[] = {state->required.suffix, '\0'};
    if (fatrt_file_image(state->file, container->first_image)->archive[0]) {
        text_add(out, "Install its kpack archive for %s.", state->gpu.processor);
        return;
    }
    if (state->is_vendor_library) {
        text_add(out, "Install a release of this library that supports %s.",
                 target_name(&state->gpu).chars);
        return;
    }
    if (state->gpu.vendor != VENDOR_NVIDIA) {
        match_remedy(&state->gpu, out);
        return;
    }
    if (gpu.last_toolkit && (toolkit ? toolkit : runtime) > gpu.last_toolkit)
        text_add(out, "CUDA %u has dropped sm_%u: build with CUDA %s or earlier, and add",
                 gpu.last_toolkit / 1000 + 1, number, cuda_version_name(gpu.last_toolkit).chars);
    else if (toolkit && toolkit < gpu.first)
        text_add(out, "Its toolkit does not know sm_%u: build with CUDA %s or later, and add",
                 number, cuda_version_name(gpu.first).chars);
    else
        text_add(out, "Add");
    text_add(out, " -gencode arch=compute_%u%s,code=%s_%u%s.", number, suffix,
             has_only_lto_ir(state, container) ? "lto"
             : kind == IMAGE_PTX               ? "compute"
                                               : "sm",
             number, suffix);
}
