/* Prunes one file of GPU code with the library, and fills in its row of the report. */
#include "tools/cli/prune/code.h"

#include "tools/cli/common/command.h"

#include <inttypes.h>

static bool library_failed(const char *path) {
    return print_error("%s: %s", path, fatrt_inspect_error());
}

static bool is_undamaged(const struct code *code) {
    const fatrt_problem *problem = fatrt_file_problem(code->file, 0);
    return !problem ||
           print_error("%s%s%s%s: offset %" PRIu64 ": %s", code->row->path,
                       problem->member[0] ? "(" : "", problem->member,
                       problem->member[0] ? ")" : "", problem->offset, problem->message);
}

/* Code of an unknown target may be for any GPU. */
static bool may_suit(const fatrt_image *image, const char *gpu) {
    bool is_nvidia = after_prefix(image->arch, "sm_");
    return image->kind != FATRT_IMAGE_HOST &&
           (strcmp(image->arch, "unknown") == 0 || is_nvidia == (gpu[0] == 's'));
}

static bool has_code_of_the_vendors(const fatrt_file *file, const fatrt_prune_options *options) {
    const fatrt_image *image = NULL;
    for (size_t i = 0; (image = fatrt_file_image(file, i)); i++)
        for (size_t gpu = 0; gpu < options->gpu_count; gpu++)
            if (may_suit(image, options->gpus[gpu]))
                return true;
    return options->gpu_count == 0;
}

static void take_work(const struct code *code) {
    fatrt_prune_info *work = &code->row->work;
    const char *note = NULL;
    *work = *fatrt_prune_describe(code->prune);
    work->driver_reason = string_list_add(&code->row->strings, work->driver_reason);
    for (size_t i = 0; (note = fatrt_prune_note(code->prune, i)); i++)
        string_list_add_once(&code->row->notes, note);
}

static void take_outcome(const struct code *code) {
    const fatrt_prune_info *info = fatrt_prune_describe(code->prune);
    struct row *row = code->row;
    row->has_match &= info->outcome != FATRT_PRUNE_NO_MATCH;
    row->outcome = info->outcome == FATRT_PRUNE_CHANGED  ? OUTCOME_CHANGED
                   : info->outcome == FATRT_PRUNE_VENDOR ? OUTCOME_VENDOR
                   : row->has_match                      ? OUTCOME_UNCHANGED
                                                         : OUTCOME_NO_MATCH;
    if (row->outcome != OUTCOME_VENDOR)
        take_work(code);
    else if (info->size < row->size_before)
        row->vendor_saving = row->size_before - info->size;
}

bool code_open(struct code *code, const struct job *job, struct row *row, const char *location) {
    fatrt_prune_options options = job->options;
    options.name = row->path;
    *code = (struct code){.row = row};
    row->outcome = OUTCOME_NO_CODE;
    fatrt_status status = fatrt_file_open(location, FATRT_OPEN_QUICK, &code->file);
    if (status != FATRT_OK)
        return (status == FATRT_ERROR_UNSUPPORTED && !row->is_named) || library_failed(row->path);
    if (!is_undamaged(code))
        return false;
    if (fatrt_file_describe(code->file)->image_count == 0)
        return true;
    row->has_match = has_code_of_the_vendors(code->file, &options);
    status = fatrt_prune_open(code->file, &options, &code->prune);
    if (status == FATRT_OK) {
        take_outcome(code);
    } else if (status == FATRT_ERROR_UNSUPPORTED && !row->is_named) {
        row->outcome = OUTCOME_UNCHANGED;
        string_list_add_once(&row->notes, fatrt_inspect_error());
    } else {
        return library_failed(row->path);
    }
    return true;
}

bool code_write(const struct code *code, int file, const char *destination) {
    fatrt_status status = fatrt_prune_write(code->prune, file);
    if (fatrt_file_verify(code->file) != FATRT_OK)
        return library_failed(code->row->path);
    if (status != FATRT_OK)
        return library_failed(status == FATRT_ERROR_IO ? destination : code->row->path);
    take_work(code);
    code->row->size_after = code->row->work.size;
    return true;
}

void code_close(struct code *code) {
    fatrt_prune_close(code->prune);
    fatrt_file_close(code->file);
}
