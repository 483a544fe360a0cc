/* Carries out the plan of `fatrt prune`: prunes each file once, and copies or links the rest. */
#include "tools/cli/prune/visit.h"

#include "tools/cli/common/command.h"
#include "tools/cli/common/progress.h"
#include "tools/cli/prune/copier.h"
#include "tools/cli/prune/file.h"
#include "tools/cli/prune/record.h"
#include "tools/cli/prune/result.h"
#include "util/write_signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* A file that has been visited under one of its names. */
struct seen_file {
    struct path_key key;
    bool is_visited;
    const char *pruned, *first_copy; /* where it has been written, or null */
};

struct visit {
    struct job *job;
    const struct plan *plan;
    bool copies;
    struct copier copier;
    struct path_map seen;    /* by device, inode and exclusion */
    struct path_map changes; /* by real path, for the RECORDs */
};

static bool note_change(struct visit *visit, const char *path, const char *pruned) {
    char real[PATH_MAX];
    int file = open(pruned, O_RDONLY | O_CLOEXEC);
    bool is_noted = file >= 0 && realpath(path, real)
                        ? record_note_change(&visit->changes, real, file)
                        : cannot_read(pruned, errno);
    if (file >= 0)
        close(file);
    return is_noted;
}

/* A file that fails is copied whole, unless it is all that the output would be. */
static bool visit_first_name(struct job *job, const struct entry *entry, struct seen_file *seen) {
    enum outcome outcome = entry->is_excluded ? OUTCOME_UNCHANGED : file_prune(job, entry);
    job->report.input_size += (uint64_t)entry->status.st_size;
    seen->pruned = outcome == OUTCOME_CHANGED ? entry->destination : NULL;
    seen->is_visited = outcome != OUTCOME_FAILED ||
                       ((!entry->is_named || job->paths[1]) && access(entry->path, R_OK) == 0);
    return seen->is_visited;
}

static bool visit_file(struct visit *visit, const struct entry *entry) {
    struct job *job = visit->job;
    const uint64_t key[] = {entry->status.st_dev, entry->status.st_ino, entry->is_excluded};
    struct seen_file *seen = or_exit(path_map_add(&visit->seen, SPAN_OF(&key), sizeof *seen));
    bool is_first = !seen->is_visited;
    if (is_first && !visit_first_name(job, entry, seen))
        return false;
    if (visit->copies && !seen->pruned)
        copier_add(&visit->copier, entry, &seen->first_copy);
    if (job->is_dry_run || !seen->pruned)
        return true;
    return (is_first || result_link(job, entry, seen->pruned)) &&
           (!visit->plan->has_records || note_change(visit, entry->path, seen->pruned));
}

static bool write_record(const struct job *job, const struct entry *entry, struct span text) {
    struct result result;
    bool is_written =
        result_open(&result, job, entry) &&
        (write_without_signals(result.file, text) || cannot_write(result.name, errno)) &&
        result_commit(&result);
    result_close(&result);
    return is_written;
}

static bool visit_record(struct visit *visit, const struct entry *entry) {
    char directory[PATH_MAX + 8];
    struct blob old = {0};
    struct blob new = {0};
    bool differs = visit->changes.tree && realpath(entry->path, directory) &&
                   blob_read_file(&old, entry->path, MAX_RECORD_SIZE) == 0;
    if (differs) {
        memcpy(directory + strlen(directory), "/../..", sizeof "/../..");
        differs = record_rewrite(blob_span(&old), directory, &visit->changes, &new);
    }
    if (differs)
        visit->job->report.input_size += old.size;
    bool is_done =
        differs ? write_record(visit->job, entry, blob_span(&new)) : visit_file(visit, entry);
    blob_free(&old);
    blob_free(&new);
    return is_done;
}

static int note_code(void *user, const char *path, const fatrt_file *file) {
    (void)path;
    return *(bool *)user |= fatrt_file_describe(file)->image_count > 0;
}

static bool holds_code(const char *path) {
    bool has_code = false;
    fatrt_search_options options = {
        .struct_size = sizeof options, .on_file = note_code, .user = &has_code};
    fatrt_search(&path, 1, &options);
    return has_code;
}

/* In a copy, an absolute link still leads to the original. A directory is not searched, since it
 * may be of any size. */
static void report_outside_link(const struct visit *visit, const struct entry *entry) {
    char target[PATH_MAX];
    char first = 0;
    struct stat status;
    if (!realpath(entry->path, target) || stat(target, &status) != 0)
        return;
    bool leaves_copy = visit->job->output && readlink(entry->path, &first, 1) == 1 && first == '/';
    if ((!leaves_copy && plan_contains(visit->plan, target)) ||
        !(S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && holds_code(target))))
        return;
    struct row *row = report_add(&visit->job->report, entry->path, 0);
    row->outcome = OUTCOME_OUTSIDE_LINK;
    string_list_format(&row->notes, "it leads to %s %s, outside the %s",
                       S_ISDIR(status.st_mode) ? "the directory" : "the GPU code in", target,
                       leaves_copy ? "output" : "inputs");
}

static bool visit_entry(struct visit *visit, const struct entry *entry) {
    mode_t mode = entry->status.st_mode;
    progress_show(entry->path, 0, 0);
    if (S_ISREG(mode))
        return entry_is_record(entry) || visit_file(visit, entry);
    if (S_ISLNK(mode) && !entry->is_excluded)
        report_outside_link(visit, entry);
    return !visit->copies || (S_ISDIR(mode) ? result_make_directory(entry->destination, mode)
                                            : result_copy_special(entry));
}

/* The RECORDs wait for the files that they list, and each directory for all that is in it. */
void visit_all(struct job *job, const struct plan *plan) {
    struct visit visit = {.job = job, .plan = plan, .copies = job->output && !job->is_dry_run};
    bool *has_failed = &job->report.has_failed;
    const struct entry *entry = NULL;
    size_t count = 0;
    if (visit.copies && plan->output_is_directory && plan_entry(plan, 0) &&
        mkdir(job->output, ACCESSPERMS) != 0 && errno != EEXIST) {
        *has_failed = !cannot_write(job->output, errno);
        return;
    }
    copier_start(&visit.copier, job, plan);
    for (; (entry = plan_entry(plan, count)); count++) {
        bool is_done = visit_entry(&visit, entry);
        *has_failed |= !is_done;
        if (!is_done && entry->is_named && !job->paths[1])
            break;
    }
    for (size_t i = 0; i < count && (entry = plan_entry(plan, i)); i++)
        if (entry_is_record(entry))
            *has_failed |= !visit_record(&visit, entry);
    *has_failed |= !copier_finish(&visit.copier);
    while (visit.copies && (entry = plan_entry(plan, --count)))
        if (S_ISDIR(entry->status.st_mode))
            result_finish_directory(entry);
    path_map_free(&visit.seen);
    path_map_free(&visit.changes);
}
