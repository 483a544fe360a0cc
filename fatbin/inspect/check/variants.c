/* Looks for evidence that a container is one of several builds, among which the program picks to
 * suit the GPU. */
#include "fatbin/inspect/check/check_state.h"
#include "util/order.h"

#define VARIANT_RUNS "the program loads it itself, and has another build of it for this GPU"
#define VARIANT_IS_SPECIFIC                                                                        \
    "the program loads it itself, and has builds of it for architecture-specific targets"
#define NAMED_FOR_GPU "the program loads it itself, and its kernels are named for another GPU"
#define OTHER_INSTANCES "the file has other instances of these templates for later GPUs alone"

struct variant {
    uint64_t hash;
    fatrt_verdict *verdict;
};

/* The variants of one hash. */
struct group {
    const struct variant *first, *end;
};

/* What is left of a pruned container does not show what it was built for. */
static bool lacks_image(const struct check_state *state, const fatrt_verdict *verdict) {
    return verdict->outcome == FATRT_RUNS_NOT && !verdict->evidence[0] &&
           !container_of(state, verdict)->record.size && !state->options.jit_is_forced &&
           choice_of_driver(state, &container_of(state, verdict)->info) == SIZE_MAX;
}

struct sm_range {
    uint32_t oldest, newest;
};

static struct sm_range range_of(const struct check_state *state, const fatrt_verdict *verdict) {
    const fatrt_container *container = &container_of(state, verdict)->info;
    struct sm_range range = {UINT32_MAX, 0};
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        uint32_t number = file_image(state->file, i)->image.target.number;
        range.oldest = number < range.oldest ? number : range.oldest;
        range.newest = number > range.newest ? number : range.newest;
    }
    return range;
}

/* The containers all have the same kernels, and are in the program's data. */
static void explain_builds(const struct check_state *state, struct group group) {
    const char *evidence = NULL;
    for (const struct variant *each = group.first; each < group.end; each++)
        if (verdict_runs(each->verdict))
            evidence = VARIANT_RUNS;
        else if (!evidence && each->verdict->evidence[0])
            evidence = VARIANT_IS_SPECIFIC;
    for (const struct variant *each = group.first; each < group.end; each++)
        if (lacks_image(state, each->verdict))
            each->verdict->evidence = evidence ? evidence
                                      : digest_of(state, each->verdict->image)->names_its_target
                                          ? NAMED_FOR_GPU
                                          : "";
}

/* The containers all have instances of the same templates. Those for old GPUs are on purpose if
 * others were kept from those GPUs, though some of the file's code runs on both. A stale object has
 * no such counterpart. */
static void explain_instances(const struct check_state *state, struct group group,
                              uint32_t oldest_of_file) {
    uint32_t first_of_others = 0;
    for (const struct variant *each = group.first; each < group.end; each++)
        if (verdict_runs(each->verdict) && range_of(state, each->verdict).oldest > first_of_others)
            first_of_others = range_of(state, each->verdict).oldest;
    for (const struct variant *each = group.first; each < group.end; each++) {
        uint32_t newest = range_of(state, each->verdict).newest;
        if (lacks_image(state, each->verdict) && newest < first_of_others &&
            oldest_of_file <= newest)
            each->verdict->evidence = OTHER_INSTANCES;
    }
}

static void explain_groups(const struct check_state *state, bool in_program_data) {
    struct blob list = {0};
    fatrt_verdict *verdict = NULL;
    uint32_t oldest_of_file = UINT32_MAX;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++) {
        const struct image_digest *digest = digest_of(state, verdict->image);
        if (!digest || !digest->kernel_count ||
            container_of(state, verdict)->is_program_data != in_program_data)
            continue;
        if (verdict_runs(verdict) && range_of(state, verdict).oldest < oldest_of_file)
            oldest_of_file = range_of(state, verdict).oldest;
        struct variant variant = {in_program_data ? digest->kernel_hash : digest->template_hash,
                                  verdict};
        if (variant.hash)
            blob_append(&list, SPAN_OF(&variant));
    }
    struct variant *variants = blob_item(&list, 0, sizeof *variants);
    size_t count = sort_by_first_u64(&list, sizeof *variants);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && variants[end].hash == variants[first].hash)
            end++;
        if (in_program_data)
            explain_builds(state, (struct group){variants + first, variants + end});
        else
            explain_instances(state, (struct group){variants + first, variants + end},
                              oldest_of_file);
    }
    state->check->out_of_memory |= list.failed;
    blob_free(&list);
}

void variants_find_evidence(const struct check_state *state) {
    explain_groups(state, true);
    explain_groups(state, false);
}
