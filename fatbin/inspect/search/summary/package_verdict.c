/* Decides whether a package passes on each GPU, from the checks of its files. */
#include "fatbin/inspect/search/summary/package.h"

#include "util/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

static bool works(const struct file_result *result) {
    return result->info.passes && result->info.runs_code;
}

/* By GPU and variant. Among variants, the one that works with the oldest driver comes first. */
static int compare_results(const void *left, const void *right) {
    const struct file_result *first = left;
    const struct file_result *second = right;
    int order = strcmp(first->variant ? first->variant : first->path,
                       second->variant ? second->variant : second->path);
    if (first->gpu != second->gpu)
        return first->gpu < second->gpu ? -1 : 1;
    if (order || works(first) != works(second))
        return order ? order : works(second) - works(first);
    if (first->info.oldest_driver != second->info.oldest_driver)
        return first->info.oldest_driver < second->info.oldest_driver ? -1 : 1;
    return strcmp(first->path, second->path);
}

/* The files of a mere directory need not be parts of one program. */
void package_find_unused_files(const struct package *package) {
    struct file_result *results = package_result(package, 0);
    size_t count = package->results.size / sizeof *results;
    if (!count ||
        (package->kind != FATRT_PACKAGE_ARCHIVE && package->kind != FATRT_PACKAGE_DISTRIBUTION))
        return;
    qsort(results, count, sizeof *results, compare_results);
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool any_runs = false;
        for (; end < count && results[end].gpu == results[first].gpu; end++)
            any_runs |= results[end].info.runs_code != 0;
        for (size_t i = first, best = first; i < end; i++) {
            if (!results[i].variant || results[i].variant != results[best].variant)
                best = i;
            results[i].is_unused = (i != best && works(&results[best])) ||
                                   (any_runs && results[i].info.is_arch_specific);
        }
    }
}

/* "work" of "work-1.0-cp312-cp312-linux_x86_64.whl" or "work_1.0_amd64.deb". */
static struct span project_of(const struct package *archive) {
    const char *name = path_basename(archive->name);
    size_t length = 0;
    while (name[length] &&
           !(strchr("-_", name[length]) && isdigit((unsigned char)name[length + 1])))
        length++;
    return (struct span){(const uint8_t *)name, length};
}

static bool project_has_code(const struct package_table *table, const struct package *archive) {
    const struct package *other = NULL;
    for (size_t i = 0; (other = package_at(table, i)); i++)
        if (other->has_code && is_binary_package(other->name) &&
            span_equals(project_of(other), project_of(archive)))
            return true;
    return false;
}

/* Whether the package must have code that runs. A source distribution, which lies beside the binary
 * packages of its project, need not. */
static bool needs_code(const struct package_table *table, const struct package *package,
                       bool is_strict) {
    if (package->kind != FATRT_PACKAGE_ARCHIVE)
        return false;
    if (is_binary_package(package->name))
        return package->was_named || is_strict || project_has_code(table, package);
    return package->was_named && !project_has_code(table, package);
}

static bool fails(const struct file_result *result) {
    return !result->info.passes && !result->is_unused;
}

/* Of the files that fail, the one to name: a known failure before an unknown one, and then the one
 * with the most containers that do not run. */
static bool is_worse(const struct file_result *result, const struct file_result *other) {
    bool is_known = result->info.coverage != FATRT_COVERAGE_UNKNOWN;
    return !other || (is_known != (other->info.coverage != FATRT_COVERAGE_UNKNOWN)
                          ? is_known
                          : result->info.none > other->info.none);
}

static void add_results(const struct package *package, fatrt_package_verdict *verdict) {
    const struct file_result *result = NULL;
    const struct file_result *worst = NULL;
    bool is_complete = true;
    for (size_t i = 0; (result = package_result(package, i)); i++) {
        if (result->gpu != verdict->gpu)
            continue;
        verdict->file_count++;
        verdict->failed_count += fails(result);
        verdict->runs_code |= result->info.runs_code;
        verdict->native += result->info.native;
        verdict->jit += result->info.jit;
        is_complete &= result->info.coverage == FATRT_COVERAGE_ALL;
        worst = fails(result) && is_worse(result, worst) ? result : worst;
    }
    if (worst) {
        verdict->file = worst->path;
        verdict->rule = worst->rule;
        verdict->fix = worst->fix;
    }
    if (worst && worst->info.coverage == FATRT_COVERAGE_UNKNOWN)
        verdict->coverage = FATRT_COVERAGE_UNKNOWN;
    else if (verdict->file_count)
        verdict->coverage = is_complete          ? FATRT_COVERAGE_ALL
                            : verdict->runs_code ? FATRT_COVERAGE_SOME
                                                 : FATRT_COVERAGE_NONE;
}

static void finish_verdict(const struct package *package, bool lacks_code,
                           fatrt_package_verdict *verdict) {
    verdict->passes = !verdict->failed_count && !package->error && !lacks_code;
    if (verdict->failed_count)
        return;
    if (package->error) {
        verdict->coverage = FATRT_COVERAGE_UNKNOWN;
        verdict->file = package->error_file;
        verdict->rule = package->error;
    } else if (!verdict->runs_code) {
        verdict->rule = verdict->file_count       ? "its code is empty, or must be linked first"
                        : package->has_code       ? "it has no code for this GPU's vendor"
                        : package->has_exclusions ? "it has no GPU code but what was excluded"
                                                  : "it has no GPU code";
        verdict->fix = lacks_code ? "Build it with its kernels, or leave it out of the check." : "";
    }
}

bool package_decide(const struct package_table *table, const struct package *package,
                    const fatrt_summary_options *options, fatrt_package_verdict *verdicts) {
    bool must_run = needs_code(table, package, options->check->strict);
    for (size_t gpu = 0; gpu < options->gpu_count; gpu++) {
        fatrt_package_verdict *verdict = &verdicts[gpu];
        *verdict = (fatrt_package_verdict){.package = package->name,
                                           .kind = package->kind,
                                           .gpu = gpu,
                                           .file = "",
                                           .rule = "",
                                           .fix = ""};
        add_results(package, verdict);
        bool is_idle = verdict->file_count && !verdict->runs_code && !options->any_gpu;
        finish_verdict(package, must_run && (!package->runs_code || is_idle), verdict);
    }
    if (package->results.size || package->error || (must_run && !package->runs_code))
        return true;
    return package->has_code ? !package->runs_code /* or else its parts speak for it */
                             : package->was_named || is_binary_package(package->name);
}
