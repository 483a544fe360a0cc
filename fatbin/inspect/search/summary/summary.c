/* Summaries: checks each file of a search on each GPU, and decides whether all together pass. */
#include "fatbin/inspect/options.h"
#include "fatbin/inspect/search/search.h"
#include "fatbin/inspect/search/summary/package.h"

#include <stdlib.h>

struct fatrt_summary {
    fatrt_summary_info info;
    struct package_table table;
    struct blob verdicts; /* of fatrt_package_verdict */
    size_t gpu_count;
    fatrt_gpu_summary gpus[];
};

struct summary_run {
    struct search search; /* whose callbacks are those below */
    fatrt_search_options caller;
    fatrt_summary_options options;
    fatrt_check_options check;
    fatrt_summary *summary;
    bool has_found_any; /* in the path that is being searched */
};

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
    fatrt_check_options options = run->check;
    fatrt_check *check = NULL;
    options.gpu = run->options.gpus[gpu];
    options.name = path;
    options.quick = options.quick && strcmp(path, run->summary->table.root) != 0;
    fatrt_status status = fatrt_check_open(file, &options, &check);
    if (status != FATRT_OK) {
        if (status != FATRT_ERROR_IO) /* the search reports a file that has changed, once */
            search_error(&run->search, path, "%s", fatrt_inspect_error());
        return;
    }
    report_damage(&run->search, path, file, check);
    package_add_check(&run->summary->table, path, file, gpu, check);
    if (run->options.on_check)
        run->options.on_check(run->caller.user, path, file, gpu, check);
    fatrt_check_close(check);
}

static int check_file(void *user, const char *path, const fatrt_file *file) {
    struct summary_run *run = user;
    run->has_found_any = true;
    for (size_t gpu = 0; gpu < run->options.gpu_count; gpu++)
        check_on_gpu(run, path, file, gpu);
    return run->caller.on_file ? run->caller.on_file(run->caller.user, path, file) : 0;
}

static void note_error(void *user, const char *path, const char *message) {
    struct summary_run *run = user;
    struct package_table *table = &run->summary->table;
    run->has_found_any = true;
    for (struct package *package = package_of(table, path); package; package = package->archive)
        if (!package->error) {
            package->error_file = string_set_add(&table->strings, path);
            package->error = string_set_add(&table->strings, message);
        }
    if (run->caller.on_error)
        run->caller.on_error(run->caller.user, path, message);
}

static void note_package(void *user, const char *path) {
    const struct summary_run *run = user;
    package_table_enter_archive(&run->summary->table, path);
    if (run->caller.on_package)
        run->caller.on_package(run->caller.user, path);
}

static void note_excluded(void *user, const char *path) {
    struct summary_run *run = user;
    struct package_table *table = &run->summary->table;
    run->has_found_any = true;
    if (table->archive_path && after_prefix(path, table->archive_path) && table->archive)
        table->archive->has_exclusions = true;
    if (run->caller.on_excluded)
        run->caller.on_excluded(run->caller.user, path);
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
    run->options.check = &run->check;
    run->check.struct_size = sizeof run->check;
    if (status == FATRT_OK && !(run->options.gpus && run->options.gpu_count))
        return failure(FATRT_ERROR_INVALID_ARGUMENT, "a summary needs at least one GPU");
    for (size_t gpu = 0; status == FATRT_OK && gpu < run->options.gpu_count; gpu++)
        status = fatrt_gpu_parse(run->options.gpus[gpu],
                                 &(fatrt_gpu_info){.struct_size = sizeof(fatrt_gpu_info)});
    return status;
}

static void search_paths(struct summary_run *run, const char *const *paths, size_t count) {
    run->caller = run->search.options;
    run->search.options.on_file = check_file;
    run->search.options.on_error = note_error;
    run->search.options.on_package = note_package;
    run->search.options.on_excluded = note_excluded;
    run->search.options.on_progress = pass_progress;
    run->search.options.user = run;
    for (size_t i = 0; i < count && !run->search.is_stopped; i++) {
        run->has_found_any = false;
        package_table_enter_root(&run->summary->table, paths[i]);
        search_run(&run->search, &paths[i], 1);
        if (!run->has_found_any) /* so that it is said to have no GPU code */
            package_of(&run->summary->table, paths[i]);
    }
}

static void add_to_gpu(const struct file_result *result, fatrt_gpu_summary *gpu) {
    gpu->has_code = true;
    gpu->runs_code |= result->info.runs_code;
    if (result->is_unused || result->info.oldest_driver <= gpu->oldest_driver)
        return;
    gpu->oldest_driver = result->info.oldest_driver;
    gpu->driver_file = result->path;
    gpu->driver_reason = result->info.driver_reason;
}

static void decide_package(const struct summary_run *run, const struct package *package) {
    fatrt_summary *summary = run->summary;
    const struct file_result *result = NULL;
    size_t size = summary->gpu_count * sizeof(fatrt_package_verdict);
    fatrt_package_verdict *verdicts = blob_add_item(&summary->verdicts, size);
    if (!verdicts)
        return;
    if (!run->check.strict)
        package_find_unused_files(package);
    if (!package_decide(&summary->table, package, &run->options, verdicts))
        summary->verdicts.size -= size;
    for (size_t gpu = 0; gpu < summary->gpu_count; gpu++)
        summary->info.failed_count += !verdicts[gpu].passes;
    for (size_t i = 0; (result = package_result(package, i)); i++)
        add_to_gpu(result, &summary->gpus[result->gpu]);
}

static bool has_code_for_gpus(const struct summary_run *run) {
    bool any_runs = false;
    for (size_t gpu = 0; gpu < run->options.gpu_count; gpu++) {
        const fatrt_gpu_summary *row = &run->summary->gpus[gpu];
        bool is_optional = !row->has_code && strchr(run->options.gpus[gpu], '?');
        if (!row->runs_code && !run->options.any_gpu && !is_optional)
            return false;
        any_runs |= row->runs_code != 0;
    }
    return any_runs;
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
    run.summary =
        calloc(1, sizeof *run.summary + run.options.gpu_count * sizeof *run.summary->gpus);
    if (!run.summary)
        return failure_no_memory();
    const struct package_table *table = &run.summary->table;
    fatrt_summary_info *info = &run.summary->info;
    run.summary->gpu_count = run.options.gpu_count;
    for (size_t gpu = 0; gpu < run.options.gpu_count; gpu++)
        run.summary->gpus[gpu] = (fatrt_gpu_summary){.driver_file = "", .driver_reason = ""};
    search_paths(&run, paths, count);
    for (size_t i = 0; package_at(table, i); i++)
        decide_package(&run, package_at(table, i));
    if (table->out_of_memory || table->packages.failed || table->strings.failed ||
        table->distributions.out_of_memory || run.summary->verdicts.failed) {
        fatrt_summary_close(run.summary);
        return failure_no_memory();
    }
    info->error_count = run.search.error_count;
    info->passes = !run.search.is_stopped && !info->error_count && !info->failed_count &&
                   has_code_for_gpus(&run);
    *summary = run.summary;
    return FATRT_OK;
}

void fatrt_summary_close(fatrt_summary *summary) {
    if (!summary)
        return;
    package_table_free(&summary->table);
    blob_free(&summary->verdicts);
    free(summary);
}

const fatrt_summary_info *fatrt_summary_describe(const fatrt_summary *summary) {
    return summary ? &summary->info : NULL;
}

const fatrt_gpu_summary *fatrt_summary_gpu(const fatrt_summary *summary, size_t index) {
    return summary && index < summary->gpu_count ? &summary->gpus[index] : NULL;
}

const fatrt_package_verdict *fatrt_summary_verdict(const fatrt_summary *summary, size_t index) {
    return summary ? blob_item(&summary->verdicts, index, sizeof(fatrt_package_verdict)) : NULL;
}
