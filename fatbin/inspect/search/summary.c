/* Summaries: checks each file of a search on each GPU, and decides whether all together pass. */
#include "fatbin/inspect/options.h"
#include "fatbin/inspect/search/search.h"

#include <stdlib.h>

struct gpu_row {
    fatrt_gpu_summary summary;
    char *driver_file, *driver_reason; /* what the summary points to, or null */
};

struct fatrt_summary {
    fatrt_summary_info info;
    size_t gpu_count;
    struct gpu_row rows[];
};

struct summary_run {
    struct search search; /* whose callbacks are those below */
    fatrt_search_options caller;
    fatrt_summary_options options;
    fatrt_check_options check;
    fatrt_summary *summary;
};

static bool add_check(struct gpu_row *row, const char *path, const fatrt_check_info *info) {
    row->summary.has_code = true;
    row->summary.runs_code |= info->native || info->jit;
    if (info->oldest_driver <= row->summary.oldest_driver)
        return true;
    free(row->driver_file);
    free(row->driver_reason);
    row->driver_file = strdup(path);
    row->driver_reason = strdup(info->driver_reason);
    row->summary.oldest_driver = info->oldest_driver;
    row->summary.driver_file = row->driver_file ? row->driver_file : "";
    row->summary.driver_reason = row->driver_reason ? row->driver_reason : "";
    return row->driver_file && row->driver_reason;
}

static void report_damage(struct search *search, const char *path, const fatrt_file *file,
                          const fatrt_check *check) {
    const fatrt_verdict *verdict = NULL;
    if (fatrt_file_describe(file)->problem_count) /* the search has reported those */
        return;
    for (size_t i = 0; (verdict = fatrt_check_verdict(check, i)); i++)
        if (verdict->is_damaged)
            search_member_error(search, path,
                                fatrt_file_container(file, verdict->container)->member,
                                verdict->rule);
}

static void check_on_gpu(struct summary_run *run, const char *path, const fatrt_file *file,
                         size_t gpu) {
    fatrt_check *check = NULL;
    run->check.gpu = run->options.gpus[gpu];
    run->check.name = path;
    fatrt_status status = fatrt_check_open(file, &run->check, &check);
    if (status != FATRT_OK) {
        if (status != FATRT_ERROR_IO) /* the search reports a file that has changed, once */
            search_error(&run->search, path, "%s", fatrt_inspect_error());
        return;
    }
    const fatrt_check_info *info = fatrt_check_describe(check);
    report_damage(&run->search, path, file, check);
    if (info->coverage != FATRT_COVERAGE_SKIPPED) {
        run->summary->info.failed_count += !info->passes;
        if (!add_check(&run->summary->rows[gpu], path, info))
            search_error(&run->search, path, "out of memory");
    }
    if (run->options.on_check)
        run->options.on_check(run->caller.user, path, file, gpu, check);
    fatrt_check_close(check);
}

static int check_file(void *user, const char *path, const fatrt_file *file) {
    struct summary_run *run = user;
    for (size_t gpu = 0; gpu < run->options.gpu_count; gpu++)
        check_on_gpu(run, path, file, gpu);
    return run->caller.on_file ? run->caller.on_file(run->caller.user, path, file) : 0;
}

static void pass_error(void *user, const char *path, const char *message) {
    const struct summary_run *run = user;
    if (run->caller.on_error)
        run->caller.on_error(run->caller.user, path, message);
}

static void pass_progress(void *user, const char *path, uint64_t done, uint64_t total) {
    const struct summary_run *run = user;
    if (run->caller.on_progress)
        run->caller.on_progress(run->caller.user, path, done, total);
}

static fatrt_status read_options(struct summary_run *run, const fatrt_summary_options *options) {
    fatrt_status status = OPTIONS_COPY(run->options, options);
    if (status == FATRT_OK)
        status = OPTIONS_COPY(run->check, run->options.check);
    if (status == FATRT_OK && !(run->options.gpus && run->options.gpu_count))
        return failure(FATRT_ERROR_INVALID_ARGUMENT, "a summary needs at least one GPU");
    for (size_t gpu = 0; status == FATRT_OK && gpu < run->options.gpu_count; gpu++)
        status = fatrt_gpu_parse(run->options.gpus[gpu],
                                 &(fatrt_gpu_info){.struct_size = sizeof(fatrt_gpu_info)});
    return status;
}

static bool passes(const struct summary_run *run) {
    const fatrt_summary *summary = run->summary;
    size_t running = 0;
    for (size_t gpu = 0; gpu < summary->gpu_count; gpu++)
        running += summary->rows[gpu].summary.runs_code;
    return !run->search.is_stopped && !summary->info.error_count && !summary->info.failed_count &&
           running >= (run->options.any_gpu ? 1 : summary->gpu_count);
}

fatrt_status fatrt_summary_open(const char *const *paths, size_t count,
                                const fatrt_summary_options *options, fatrt_summary **summary) {
    NEED_OUTPUT(summary);
    struct summary_run run;
    fatrt_status status = read_options(&run, options);
    if (status == FATRT_OK)
        status = search_begin(&run.search, paths, count, run.options.search);
    if (status != FATRT_OK)
        return status;
    run.summary = calloc(1, sizeof *run.summary + run.options.gpu_count * sizeof(struct gpu_row));
    if (!run.summary)
        return failure_no_memory();
    run.summary->gpu_count = run.options.gpu_count;
    for (size_t gpu = 0; gpu < run.options.gpu_count; gpu++)
        run.summary->rows[gpu].summary =
            (fatrt_gpu_summary){.driver_file = "", .driver_reason = ""};
    run.caller = run.search.options;
    run.search.options.on_file = check_file;
    run.search.options.on_error = pass_error;
    run.search.options.on_progress = pass_progress;
    run.search.options.user = &run;
    search_run(&run.search, paths, count);
    run.summary->info.error_count = run.search.error_count;
    run.summary->info.passes = passes(&run);
    *summary = run.summary;
    return FATRT_OK;
}

void fatrt_summary_close(fatrt_summary *summary) {
    for (size_t gpu = 0; summary && gpu < summary->gpu_count; gpu++) {
        free(summary->rows[gpu].driver_file);
        free(summary->rows[gpu].driver_reason);
    }
    free(summary);
}

const fatrt_summary_info *fatrt_summary_describe(const fatrt_summary *summary) {
    return summary ? &summary->info : NULL;
}

const fatrt_gpu_summary *fatrt_summary_gpu(const fatrt_summary *summary, size_t index) {
    return summary && index < summary->gpu_count ? &summary->rows[index].summary : NULL;
}
