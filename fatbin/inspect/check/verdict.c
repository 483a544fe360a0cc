/* Decides whether one container runs on the GPU, and explains why. The matching rules are in
 * fatbin/match/match.c. */
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/inspect/check/gpu.h"
#include "fatbin/inspect/symbols/symbols.h"
#include "fatbin/match/match.h"

#include <inttypes.h>
#include <stdlib.h>

struct explanation {
    struct text rule, fix;
};

struct target verdict_target_of(const struct check_state *state, size_t image) {
    const struct found_image *found = file_image(state->file, image);
    struct target target = found->image.target;
    if (found->suffix_is_unread && digest_of(state, image))
        target.suffix = digest_of(state, image)->suffix;
    return target;
}

static struct image image_at(const struct check_state *state, size_t index) {
    struct image image = file_image(state->file, index)->image;
    image.target = verdict_target_of(state, index);
    return image;
}

/* A device has xnack off unless the user says otherwise, and may have sramecc either way. */
static bool runs(const struct check_state *state, const struct image *image) {
    struct target gpu = state->gpu;
    gpu.xnack = gpu.xnack == FEATURE_ANY ? FEATURE_OFF : gpu.xnack;
    gpu.sramecc = gpu.sramecc == FEATURE_ANY ? image->target.sramecc : gpu.sramecc;
    return image_runs_on(image, &gpu);
}

size_t verdict_choose_image(const struct check_state *state, const fatrt_container *container) {
    size_t chosen = SIZE_MAX;
    struct image best = {0};
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        struct image image = image_at(state, i);
        if (runs(state, &image) && (chosen == SIZE_MAX || image_is_preferred(&image, &best))) {
            chosen = i;
            best = image;
        }
    }
    return chosen;
}

/* The rule by which this image does or does not run. */
static const char *rule_for(const struct check_state *state, const struct image *image) {
    const struct target *target = &image->target;
    if (image->kind == IMAGE_LTOIR || image->kind == IMAGE_BITCODE)
        return "LTO-IR and bitcode run only after a link";
    if (image->kind == IMAGE_UNKNOWN || !target_is_named(target))
        return "an image of an unknown kind or target is not counted on";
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

static void explain_none(const struct check_state *state, const fatrt_container *container,
                         struct explanation *out) {
    bool linkable = false;
    bool lacks_ptx = state->gpu.vendor == VENDOR_NVIDIA;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        struct image image = image_at(state, i);
        const char *rule = rule_for(state, &image);
        struct image linked = {.kind = image.kind == IMAGE_LTOIR            ? IMAGE_PTX
                                       : target_is_amd_spirv(&image.target) ? IMAGE_SPIRV
                                                                            : IMAGE_CODE_OBJECT,
                               .target = image.target};
        linkable = linkable || ((image.kind == IMAGE_LTOIR || image.kind == IMAGE_BITCODE) &&
                                runs(state, &linked));
        lacks_ptx = lacks_ptx && image.kind != IMAGE_PTX;
        if (image.target.vendor == state->gpu.vendor && !strstr(out->rule.chars, rule))
            text_add(&out->rule, "%s%s", out->rule.length ? "; " : "", rule);
    }
    text_add(&out->rule, "%s", lacks_ptx ? "; there is no PTX" : "");
    if (linkable)
        text_add(&out->fix,
                 "Link it first, with nvcc -dlink -dlto, nvJitLink or hipcc --hip-link.");
    else
        match_remedy(&state->gpu, &out->fix);
}

static bool driver_refuses(const struct check_state *state, size_t image, struct explanation *out) {
    uint32_t driver = state->options.driver_version;
    uint32_t last = gpu_last_driver(state->gpu.number);
    if (driver == 0)
        return false;
    if (last && driver > last) {
        text_add(&out->rule, "a driver for CUDA %s no longer supports sm_%u",
                 cuda_version_name(driver).chars, state->gpu.number);
        text_add(&out->fix, "Use a driver for CUDA %s or earlier.", cuda_version_name(last).chars);
        return true;
    }
    struct driver_need need = driver_need_of(state, image);
    bool is_unknown = need.version == FATRT_DRIVER_UNKNOWN;
    if (is_unknown && driver > newest_known_driver()) {
        text_add(&out->rule,
                 "%s, and fatrt cannot tell whether this driver knows that; if it does, ",
                 need.reason);
        return false;
    }
    if (need.version <= driver)
        return false;
    bool is_ptx = file_image(state->file, image)->image.kind == IMAGE_PTX;
    text_add(&out->rule, "it is too new for a driver for CUDA %s, since %s%s",
             cuda_version_name(driver).chars, need.reason,
             is_ptx ? "; the driver tries no other PTX than the closest" : "");
    text_add(&out->fix, "Use a driver %s CUDA %s, or build with an older toolkit.",
             is_unknown ? "newer than that for" : "for",
             cuda_version_name(is_unknown ? newest_known_driver() : need.version).chars);
    return true;
}

static fatrt_outcome judge_image(const struct check_state *state, fatrt_verdict *verdict,
                                 struct explanation *out) {
    const struct found_image *found = file_image(state->file, verdict->image);
    const char *flaw = file_container(state->file, verdict->container)->flaw;
    struct image image = image_at(state, verdict->image);
    if (state->digested[verdict->image] && found->digest->damage[0]) {
        verdict->is_damaged = true;
        text_add(&out->rule, "offset %" PRIu64 ": %s (", found->info.offset, found->digest->damage);
        image_name(&image, &out->rule);
        text_add(&out->rule, ")");
        text_add(&out->fix, "Build or download the file again.");
    } else if (flaw) {
        text_add(&out->rule, "%s", flaw);
        text_add(&out->fix,
                 "Save it as plain ASCII, or pass it through fatrt pack or fatrt embed.");
    } else if (image_is_compiled_at_load(&image) && state->options.require_native) {
        text_add(&out->rule, "only %s would run, and native code is required",
                 image.kind == IMAGE_PTX ? "PTX" : "SPIR-V");
        match_remedy(&state->gpu, &out->fix);
    } else if (!driver_refuses(state, verdict->image, out)) {
        text_add(&out->rule, "%s", rule_for(state, &image));
        return image_is_compiled_at_load(&image) ? FATRT_RUNS_JIT : FATRT_RUNS_NATIVE;
    }
    return FATRT_RUNS_NOT;
}

/* The image that represents a container's kernels: the one known to have the most symbols, or else
 * the last that can be read. */
static size_t fullest_image(const struct check_state *state, const fatrt_container *container) {
    size_t fullest = SIZE_MAX;
    size_t max_count = 0;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image *image = &file_image(state->file, i)->image;
        const struct image_digest *digest = digest_of(state, i);
        size_t count = digest ? digest->kernel_count + digest->variable_count : 0;
        if (image->target.vendor == state->gpu.vendor &&
            (fullest == SIZE_MAX || (symbols_are_readable(image) && count >= max_count))) {
            fullest = i;
            max_count = count;
        }
    }
    return fullest;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static size_t read_kernels(fatrt_check *check, fatrt_reader *reader, size_t image) {
    size_t count = 0;
    check->out_of_memory |= fatrt_reader_symbols(reader, image, &count) != FATRT_OK;
    while (count && fatrt_reader_symbol(reader, count - 1)->kind != FATRT_SYMBOL_KERNEL)
        count--;
    return count;
}

static int compare_with_symbol(const void *name, const void *symbol) {
    return strcmp(name, ((const fatrt_symbol *)symbol)->name);
}

/* A reader's kernels are a sorted array. */
static void add_kernels_of_other(fatrt_check *check, const fatrt_reader *chosen,
                                 size_t chosen_count, const fatrt_reader *other, size_t other_count,
                                 struct blob *names) {
    for (size_t i = 0; i < other_count; i++) {
        const char *name = fatrt_reader_symbol(other, i)->name;
        if (!chosen_count || !bsearch(name, fatrt_reader_symbol(chosen, 0), chosen_count,
                                      sizeof(fatrt_symbol), compare_with_symbol))
            blob_append(names, SPAN_OF(&(const char *){check_keep_string(check, name)}));
    }
}

/* The kernels that the container's other images have, and the one that runs lacks. */
static void find_missing_kernels(const struct check_state *state, fatrt_verdict *verdict) {
    const fatrt_container *container = fatrt_file_container(state->file, verdict->container);
    const struct image_digest *own = digest_of(state, verdict->image);
    fatrt_reader *chosen = NULL;
    fatrt_reader *other = NULL;
    struct blob list = {0};
    size_t own_count = 0;
    for (size_t i = container->first_image; own && i < end_of_images(container); i++) {
        if (!digest_of(state, i) || digest_of(state, i)->kernel_hash == own->kernel_hash)
            continue;
        if (!chosen) {
            fatrt_reader_open(state->file, &chosen);
            fatrt_reader_open(state->file, &other);
            own_count = read_kernels(state->check, chosen, verdict->image);
        }
        add_kernels_of_other(state->check, chosen, own_count, other,
                             read_kernels(state->check, other, i), &list);
    }
    fatrt_reader_close(chosen);
    fatrt_reader_close(other);
    const char **names = (const char **)blob_item(&list, 0, sizeof *names);
    size_t count = list.size / sizeof *names;
    if (count)
        qsort((void *)names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++) /* equal names share one pointer */
        if (i == 0 || names[i] != names[i - 1])
            names[verdict->missing_count++] = names[i];
    verdict->missing = names;
    state->check->out_of_memory |= list.failed;
}

void verdict_decide(const struct check_state *state, fatrt_verdict *verdict) {
    const fatrt_container *container = fatrt_file_container(state->file, verdict->container);
    size_t fullest = fullest_image(state, container);
    const struct image_digest *digest = digest_of(state, fullest);
    struct explanation explanation;
    text_clear(&explanation.rule);
    text_clear(&explanation.fix);
    verdict->image = verdict_choose_image(state, container);
    if (verdict->image == SIZE_MAX) {
        verdict->image = fullest;
        verdict->outcome = FATRT_RUNS_NOT;
        explain_none(state, container, &explanation);
    } else {
        verdict->outcome = judge_image(state, verdict, &explanation);
    }
    /* nvcc links one empty container into most programs, and nothing ever loads it. Relocatable
     * code may be needed for its device functions alone, and SPIR-V for variables that we do not
     * list. */
    verdict->is_empty = verdict->outcome == FATRT_RUNS_NOT && !verdict->is_damaged && digest &&
                        !digest->kernel_count && !digest->variable_count &&
                        !container->is_relocatable &&
                        file_image(state->file, fullest)->image.kind != IMAGE_SPIRV;
    if (verdict->outcome != FATRT_RUNS_NOT)
        find_missing_kernels(state, verdict);
    if (verdict->missing_count)
        text_add(&explanation.fix, "Build each image of a container from the same source.");
    verdict->rule = check_keep_string(state->check, explanation.rule.chars);
    verdict->fix = check_keep_string(state->check, explanation.fix.chars);
    verdict->evidence = "";
}
