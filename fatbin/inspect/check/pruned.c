/* Completes the verdicts on a pruned file from its records, since the images that would show why
 * code is missing are gone. */
#include "fatbin/format/prune_record.h"
#include "fatbin/inspect/check/check_state.h"
#include "fatbin/match/match.h"

#define WAS_ON_PURPOSE "that was so before it was pruned"

bool pruned_list_runs(const struct check_state *state, struct span list) {
    for (struct image image; prune_list_next(&list, &image);)
        if (choice_runs(state, &image))
            return true;
    return false;
}

static bool lists_vendor(struct span list, enum vendor vendor) {
    for (struct image image; prune_list_next(&list, &image);)
        if (image.target.vendor == vendor)
            return true;
    return false;
}

static void blame_pruning(const struct check_state *state, struct span record,
                          fatrt_verdict *verdict) {
    struct text text;
    text_clear(&text);
    text_add(&text, "it was ");
    match_name_pruning(record, &text);
    verdict->rule = check_keep_string(state->check, text.chars);
    text_clear(&text);
    match_prune_remedy(&state->gpu, &text);
    verdict->fix = check_keep_string(state->check, text.chars);
    verdict->evidence = "";
}

void pruned_explain_verdicts(const struct check_state *state) {
    fatrt_verdict *verdict = NULL;
    for (size_t i = 0; (verdict = verdict_at(state->check, i)); i++) {
        const struct found_container *container = container_of(state, verdict);
        struct span record = container->record;
        if (!record.size || verdict->outcome != FATRT_RUNS_NOT ||
            choice_of_driver(state, &container->info) != SIZE_MAX)
            continue;
        if (pruned_list_runs(state, prune_record_list(record, PRUNED_DROPPED)))
            blame_pruning(state, record, verdict);
        else if (prune_list_has(prune_record_list(record, PRUNED_INTENDED), &state->gpu))
            verdict->evidence = WAS_ON_PURPOSE;
        else if (prune_list_has(prune_record_list(record, PRUNED_FOR), &state->gpu))
            verdict->evidence = "";
    }
}

/* What a listed GPU lacked was noted for it. Another is taken to lack what any of them did. */
static bool names_gpu(const struct check_state *state, struct span record, enum prune_field field) {
    struct span list = prune_record_list(record, field);
    return prune_list_has(prune_record_list(record, PRUNED_FOR), &state->gpu)
               ? prune_list_has(list, &state->gpu)
               : lists_vendor(list, state->gpu.vendor);
}

/* The worst that any of the file's records says. There is no rule if none says anything. */
static fatrt_verdict judge_dropped_kernels(const struct check_state *state) {
    fatrt_verdict verdict = {.container = verdict_at(state->check, 0)->container,
                             .image = SIZE_MAX,
                             .outcome = FATRT_RUNS_NOT};
    const struct span *record = NULL;
    for (size_t i = 0; (record = file_record(state->file, i)); i++) {
        bool is_missing = names_gpu(state, *record, PRUNED_MISSING);
        if (pruned_list_runs(state, prune_record_list(*record, PRUNED_EMPTIED))) {
            blame_pruning(state, *record, &verdict);
            break;
        }
        if (is_missing || (!verdict.rule && names_gpu(state, *record, PRUNED_LACKING))) {
            verdict.rule = "the file had kernels that were built for other GPUs alone";
            verdict.fix = "Check the file from before it was pruned to see which.";
            verdict.evidence = is_missing ? "" : WAS_ON_PURPOSE;
        }
    }
    return verdict;
}

void pruned_add_verdict(const struct check_state *state) {
    fatrt_check_info *info = &state->check->info;
    fatrt_verdict verdict =
        verdict_at(state->check, 0) ? judge_dropped_kernels(state) : (fatrt_verdict){0};
    if (!verdict.rule)
        return;
    bool is_on_purpose = verdict.evidence[0];
    blob_append(&state->check->verdicts, SPAN_OF(&verdict));
    info->none++;
    info->on_purpose += is_on_purpose;
    info->coverage = info->runs_code ? FATRT_COVERAGE_SOME : FATRT_COVERAGE_NONE;
    info->passes &= is_on_purpose && !state->options.strict;
    info->is_arch_specific &= is_on_purpose;
}
