/* Decides whether one container runs on the GPU, and explains why. */
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/match/match.h"

#include <inttypes.h>

struct explanation {
    struct text rule, fix;
};

/* SPIR-V has no target unless it is HIP's. */
static bool is_unknown(const struct image *image) {
    return image->kind == IMAGE_UNKNOWN ||
           (!target_is_named(&image->target) && image->kind != IMAGE_SPIRV &&
            image->kind != IMAGE_HOST && image->kind != IMAGE_BITCODE);
}

/* The rule by which this image does or does not run. */
static const char *rule_for(const struct check_state *state, const struct image *image) {
    const struct target *target = &image->target;
    if (image->kind == IMAGE_LTOIR || image->kind == IMAGE_BITCODE)
        return "LTO-IR and bitcode run only after a link";
    if (is_unknown(image))
        return "it has an image of an unknown kind or target";
    if (image->kind == IMAGE_TILEIR)
        return "Tile IR is compiled for sm_80 and any later GPU";
    if (image->kind == IMAGE_CUBIN && image->entry.size && state->options.jit_is_forced)
        return "CUDA_FORCE_PTX_JIT makes the driver ignore cubins";
    if (image->kind == IMAGE_SPIRV)
        return target_is_amd_spirv(target)
                   ? "SPIR-V is compiled for any AMD GPU, and needs HIP 6.4 or later"
                   : "HIP compiles SPIR-V only if its target is " SPIRV_AMD_TARGET;
    if (target->vendor == VENDOR_AMD && strstr(target->processor, "-generic"))
        return "generic code runs on the processors of its family";
    if (target->vendor == VENDOR_AMD)
        return strcmp(target->processor, state->gpu.processor) != 0 ||
                       !(target->xnack || target->sramecc)
                   ? "a code object runs on its own processor alone"
               : state->gpu.xnack ? "each feature that a code object states must equal the GPU's"
                                  : "each feature that a code object states must equal the GPU's, "
                                    "which has xnack- unless you say otherwise";
    if (target->suffix)
        return target->suffix == 'a'
                   ? "code with the suffix a runs on that GPU alone"
                   : "code with the suffix f runs on that GPU and later ones of its family";
    return image->kind == IMAGE_PTX ? "PTX is compiled for its target and any later GPU"
                                    : "a cubin X.y runs on X.y and later X.z";
}

static fatrt_outcome explain_none(const struct check_state *state, const fatrt_container *container,
                                  struct explanation *out) {
    bool has_unknown = false;
    bool lacks_ptx = state->gpu.vendor == VENDOR_NVIDIA;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        struct image image = image_at(state, i);
        const char *rule = rule_for(state, &image);
        has_unknown |= is_unknown(&image);
        lacks_ptx = lacks_ptx && image.kind != IMAGE_PTX;
        if ((image.target.vendor == state->gpu.vendor || is_unknown(&image)) &&
            !strstr(out->rule.chars, rule))
            text_add(&out->rule, "%s%s", out->rule.length ? "; " : "", rule);
    }
    text_add(&out->rule, "%s", lacks_ptx && !has_unknown ? "; there is no PTX" : "");
    if (has_unknown)
        text_add(&out->fix, "Try a later release of fatrt, or test it on the GPU.");
    else if (state->options.jit_is_forced)
        text_add(&out->fix, "Unset CUDA_FORCE_PTX_JIT and CUDA_FORCE_JIT.");
    else if (has_linkable_image(state, container))
        match_link_remedy(&state->gpu, &out->fix);
    else
        advice_add_target(state, container,
                          state->required.ptx && !state->required.cubin ? IMAGE_PTX : IMAGE_CUBIN,
                          &out->fix);
    return has_unknown ? FATRT_RUNS_UNKNOWN : FATRT_RUNS_NOT;
}

/* FATRT_RUNS_NATIVE if the driver has nothing against the image. */
static fatrt_outcome ask_driver(const struct check_state *state, size_t image,
                                struct explanation *out) {
    uint32_t driver = state->options.driver_version;
    uint32_t last = capability_of(state->gpu.number).last_driver;
    if (driver == 0)
        return FATRT_RUNS_NATIVE;
    if (last && driver > last) {
        text_add(&out->rule, "a driver for CUDA %s no longer supports sm_%u",
                 cuda_version_name(driver).chars, state->gpu.number);
        text_add(&out->fix, "Use a driver for CUDA %s or earlier.", cuda_version_name(last).chars);
        return FATRT_RUNS_NOT;
    }
    struct driver_need need = driver_need_of(state, image);
    bool is_beyond = need.version == FATRT_DRIVER_UNKNOWN;
    if (need.version <= driver)
        return FATRT_RUNS_NATIVE;
    if (driver >= need.doubtful_from) {
        text_add(&out->rule, "%s, and fatrt cannot tell whether a driver for CUDA %s knows that",
                 need.reason, cuda_version_name(driver).chars);
        text_add(&out->fix, "Test it with that driver, or build with an older toolkit.");
        return FATRT_RUNS_UNKNOWN;
    }
    bool is_ptx = file_image(state->file, image)->image.kind == IMAGE_PTX;
    text_add(&out->rule, "it is too new for a driver for CUDA %s, since %s%s",
             cuda_version_name(driver).chars, need.reason,
             is_ptx ? "; the driver tries no other PTX than the closest" : "");
    text_add(&out->fix, "Use a driver %s CUDA %s, or %s.",
             is_beyond ? "newer than that for" : "for",
             cuda_version_name(is_beyond ? newest_known_driver() : need.version).chars,
             state->is_vendor_library ? "an older release of this library" : need.remedy);
    return FATRT_RUNS_NOT;
}

/* An object's user links it, and a program may link what it keeps in its data. */
static bool explain_flaw(const struct check_state *state, const fatrt_verdict *verdict,
                         struct explanation *out) {
    const struct found_container *container = container_of(state, verdict);
    const struct image_digest *digest = digest_of(state, verdict->image);
    enum flaw flaw = digest ? digest->flaw : FLAW_NONE;
    bool is_linked_later =
        container->is_program_data ||
        ((state->linkage.is_link_input || state->links_at_load) && container->info.is_relocatable);
    if (container->flaw) {
        text_add(&out->rule, "%s", container->flaw);
        text_add(&out->fix,
                 "Save it as plain ASCII, or pass it through fatrt pack or fatrt embed.");
    } else if (flaw == FLAW_HEADER) {
        text_add(&out->rule, "the JIT refuses its PTX: %s", digest->why);
        text_add(&out->fix, "Correct the .version, .target and .address_size lines.");
    } else if (flaw == FLAW_UNLINKED && !is_linked_later) {
        text_add(&out->rule, "it runs only after a device link: %s", digest->why);
        text_add(&out->fix, "Link it first, with nvcc -dlink or nvJitLink.");
    }
    return out->rule.length;
}

static fatrt_outcome judge_image(const struct check_state *state, fatrt_verdict *verdict,
                                 struct explanation *out) {
    const struct found_image *found = file_image(state->file, verdict->image);
    struct image image = image_at(state, verdict->image);
    bool needs_jit = image_is_compiled_at_load(&image);
    if (state->digested[verdict->image] && found->digest->is_damaged) {
        verdict->is_damaged = true;
        text_add(&out->rule, "offset %" PRIu64 ": %s (", found->info.offset, found->digest->why);
        image_name(&image, &out->rule);
        text_add(&out->rule, ")");
        text_add(&out->fix, "Build or download the file again.");
        return FATRT_RUNS_NOT;
    }
    if (explain_flaw(state, verdict, out))
        return FATRT_RUNS_NOT;
    if (needs_jit && state->options.require_native) {
        text_add(&out->rule, "only %s would run, and native code is required",
                 image.kind == IMAGE_PTX     ? "PTX"
                 : image.kind == IMAGE_SPIRV ? "SPIR-V"
                                             : "Tile IR");
        advice_add_target(state, fatrt_file_container(state->file, verdict->container), IMAGE_CUBIN,
                          &out->fix);
        return FATRT_RUNS_NOT;
    }
    if (needs_jit && state->options.jit_is_disabled && state->gpu.vendor == VENDOR_NVIDIA) {
        text_add(&out->rule, "it needs the JIT, which is turned off");
        text_add(&out->fix, "Unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT.");
        return FATRT_RUNS_NOT;
    }
    fatrt_outcome outcome = ask_driver(state, verdict->image, out);
    if (outcome != FATRT_RUNS_NATIVE)
        return outcome;
    text_add(&out->rule, "%s", rule_for(state, &image));
    if (state->links_at_load && container_of(state, verdict)->info.is_relocatable)
        text_add(&out->rule,
                 "; the driver links it, since the device link has no cubin for this GPU");
    return needs_jit ? FATRT_RUNS_JIT : FATRT_RUNS_NATIVE;
}

/* The kind of image that the build's list asks for and the container lacks, or IMAGE_UNKNOWN. */
static enum image_kind unmet_requirement(const struct check_state *state,
                                         const fatrt_container *container) {
    const struct requirement *required = &state->required;
    bool has_cubin = choice_of_kind(state, container, IMAGE_CUBIN) != SIZE_MAX;
    bool has_ptx = choice_of_kind(state, container, IMAGE_PTX) != SIZE_MAX;
    if (required->ptx && !has_ptx)
        return IMAGE_PTX;
    return !has_cubin && (required->cubin || (required->suffix && !has_ptx)) ? IMAGE_CUBIN
                                                                             : IMAGE_UNKNOWN;
}

static bool explain_unmet_requirement(const struct check_state *state,
                                      const fatrt_container *container, struct explanation *out) {
    enum image_kind kind = unmet_requirement(state, container);
    struct target target = target_sm(state->gpu.number, state->required.suffix);
    if (kind == IMAGE_UNKNOWN)
        return false;
    text_clear(&out->rule);
    text_add(&out->rule, "it runs, but has no %s for %s, which the list of targets asks for",
             kind == IMAGE_PTX ? "PTX" : "cubin", target_name(&target).chars);
    advice_add_target(state, container, kind, &out->fix);
    return true;
}

/* nvcc links one empty container into most programs, and nothing ever loads it. Relocatable code
 * may be needed for its device functions alone, and SPIR-V for variables that we do not list. */
static bool is_empty(const struct check_state *state, const fatrt_container *container) {
    size_t fullest = choice_of_fullest(state, container);
    const struct image_digest *digest = digest_of(state, fullest);
    return digest && !digest->kernel_count && !digest->variable_count &&
           !container->is_relocatable &&
           file_image(state->file, fullest)->image.kind != IMAGE_SPIRV;
}

void verdict_decide(const struct check_state *state, fatrt_verdict *verdict) {
    const struct found_container *found = container_of(state, verdict);
    const fatrt_container *container = &found->info;
    size_t chosen = choice_of_driver(state, container);
    struct explanation explanation;
    text_clear(&explanation.rule);
    text_clear(&explanation.fix);
    verdict->image = chosen == SIZE_MAX ? choice_of_fullest(state, container) : chosen;
    if (found->info.why_unread) {
        verdict->outcome = FATRT_RUNS_UNKNOWN;
        text_add(&explanation.rule, "%s", found->info.why_unread);
    } else {
        verdict->outcome = chosen == SIZE_MAX ? explain_none(state, container, &explanation)
                                              : judge_image(state, verdict, &explanation);
    }
    if (verdict_runs(verdict) && explain_unmet_requirement(state, container, &explanation)) {
        verdict->outcome = FATRT_RUNS_NOT;
        state->lacks_required[verdict->container] = true;
    }
    verdict->is_empty =
        verdict->outcome == FATRT_RUNS_NOT && !verdict->is_damaged && is_empty(state, container);
    if (verdict_runs(verdict))
        missing_kernels_find(state, verdict);
    if (verdict->missing_count)
        text_add(&explanation.fix, "%s",
                 device_link_is_checked(state)
                     ? "Compile each object for every target of the device link."
                     : "Build each image of a container from the same source.");
    verdict->rule = check_keep_string(state->check, explanation.rule.chars);
    verdict->fix = check_keep_string(state->check, explanation.fix.chars);
    verdict->evidence = "";
}
