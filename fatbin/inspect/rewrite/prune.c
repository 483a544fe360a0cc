/* The public calls that prune a file. */
#include "fatbin/inspect/check/vendor_library.h"
#include "fatbin/inspect/options.h"
#include "fatbin/inspect/rewrite/prune_state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

bool prune_fail(fatrt_prune *prune, fatrt_status status, const char *format, ...) {
    va_list args;
    va_start(args, format);
    pthread_mutex_lock(&prune->lock);
    if (prune->status == FATRT_OK) {
        prune->status = status;
        text_clear(&prune->why);
        text_add_va(&prune->why, format, args);
    }
    pthread_mutex_unlock(&prune->lock);
    va_end(args);
    return false;
}

bool prune_lacks_memory(fatrt_prune *prune) {
    return prune_fail(prune, FATRT_ERROR_OUT_OF_MEMORY, "out of memory");
}

bool prune_fail_at(fatrt_prune *prune, const struct found_image *image, const char *why) {
    struct text name;
    text_clear(&name);
    image_name(&image->image, &name);
    return prune_fail(prune, FATRT_ERROR_INVALID_IMAGE, "offset %" PRIu64 ": %s (%s)",
                      image->info.offset, why, name.chars);
}

void prune_add_note(fatrt_prune *prune, const char *format, ...) {
    struct text note;
    va_list args;
    va_start(args, format);
    text_clear(&note);
    text_add_va(&note, format, args);
    va_end(args);
    if (!string_set_find(&prune->strings, note.chars))
        blob_append(&prune->notes,
                    SPAN_OF(&(const char *){string_set_add(&prune->strings, note.chars)}));
}

/* Only in a vendor's library does a quick check find all that a full one would. */
bool prune_check_gpu(fatrt_prune *prune, const fatrt_file *file, struct pruned_gpu *gpu) {
    struct target_name name = target_name(&gpu->gpu.target);
    const fatrt_verdict *verdict = NULL;
    const struct found_image *image = NULL;
    fatrt_check_options options =
        FATRT_STRUCT(fatrt_check_options, .gpu = name.chars, .name = prune->name,
                     .quick = library_picks_its_kernels(linkage_name(&prune->linkage, prune->name),
                                                        &prune->strings.failed));
    gpu->verdicts = (const fatrt_verdict **)calloc(file->info.container_count + 1,
                                                   sizeof(const fatrt_verdict *));
    if (!gpu->verdicts)
        return prune_lacks_memory(prune);
    fatrt_status status = fatrt_check_open(file, &options, &gpu->check);
    if (status != FATRT_OK)
        return prune_fail(prune, status, "%s", fatrt_inspect_error());
    for (size_t i = 0; (verdict = fatrt_check_verdict(gpu->check, i)); i++)
        if (verdict->image != SIZE_MAX)
            gpu->verdicts[verdict->container] = verdict;
    for (size_t i = 0; (image = file_image(file, i)); i++)
        for (enum digest_depth depth = DIGEST_SYMBOLS; depth <= DIGEST_WHOLE; depth++) {
            const struct image_digest *digest = digest_to_depth(image, depth);
            if (digest && digest->is_damaged)
                return prune_fail_at(prune, image, digest->why);
        }
    return true;
}

void pruned_gpu_free(const struct pruned_gpu *gpu) {
    fatrt_check_close(gpu->check);
    free((void *)gpu->verdicts);
}

static bool read_gpus(fatrt_prune *prune) {
    for (size_t i = 0; i < prune->options.gpu_count; i++) {
        struct gpu gpu;
        if (!prune->options.gpus || !prune->options.gpus[i])
            return prune_fail(prune, FATRT_ERROR_INVALID_ARGUMENT, "a GPU is null");
        if (gpu_parse(prune->options.gpus[i], &gpu) != FATRT_OK)
            return prune_fail(prune, FATRT_ERROR_INVALID_ARGUMENT, "%s", fatrt_inspect_error());
        size_t same = 0;
        while (same < prune->gpu_count &&
               !target_equals(&prune->gpus[same].gpu.target, &gpu.target))
            same++;
        prune->gpu_count += same == prune->gpu_count;
        gpu.required.ptx |= prune->gpus[same].gpu.required.ptx;
        prune->gpus[same].gpu = gpu;
    }
    return true;
}

static bool can_be_pruned(fatrt_prune *prune) {
    const fatrt_problem *problem = fatrt_file_problem(prune->file, 0);
    fatrt_compression compression = prune->options.compression;
    if (prune->options.recompress &&
        (compression == FATRT_COMPRESSION_ZLIB || (unsigned)compression > FATRT_COMPRESSION_ZSTD))
        return prune_fail(prune, FATRT_ERROR_UNSUPPORTED, "fatrt writes none, lz4 and zstd");
    if (span_starts_with(prune->file->mapping.bytes, THIN_MAGIC))
        return prune_fail(prune, FATRT_ERROR_UNSUPPORTED,
                          "it is a thin archive, which only names its members; prune those, and "
                          "make the archive again");
    return !problem || prune_fail(prune, FATRT_ERROR_INVALID_IMAGE, "offset %" PRIu64 ": %s",
                                  problem->offset, problem->message);
}

static void count_changes(fatrt_prune *prune) {
    fatrt_prune_info *info = &prune->info;
    size_t misfits = 0;
    for (size_t i = 0; i < prune->file->info.container_count; i++) {
        const struct container_plan *plan = &prune->containers[i];
        misfits += plan->did_not_fit;
        if (!plan->is_changed)
            continue;
        info->outcome = FATRT_PRUNE_CHANGED;
        info->dropped += plan->dropped;
        info->recompressed += plan->recompressed;
        info->compiled += plan->compiled;
    }
    for (size_t i = 0; i < prune->file->info.image_count; i++) {
        const struct container_plan *plan =
            &prune->containers[fatrt_file_image(prune->file, i)->container];
        info->uncompiled += prune->images[i].is_compiled && !(plan->is_changed && plan->compiled);
    }
    if (misfits)
        prune_add_note(prune,
                       "%zu container%s would have to grow and cannot be shown safe to move, so "
                       "nothing there was compiled or recompressed",
                       misfits, plural(misfits));
}

static bool make_plan(fatrt_prune *prune) {
    fatrt_prune_info *info = &prune->info;
    if (!read_gpus(prune) || !can_be_pruned(prune))
        return false;
    prune->linkage = linkage_read(file_mapping(prune->file));
    bool is_left_alone =
        !prune->options.vendor && library_is_nvidia_s(linkage_name(&prune->linkage, prune->name),
                                                      prune->name, &prune->strings.failed);
    if (is_left_alone)
        prune->options.ptxas = NULL;
    if (!members_read(prune) || !selection_make(prune))
        return false;
    if (info->outcome == FATRT_PRUNE_NO_MATCH)
        return true;
    records_make(prune);
    if (!rebuild_containers(prune))
        return false;
    count_changes(prune);
    if (info->outcome != FATRT_PRUNE_CHANGED)
        return true;
    if (!members_write(prune))
        return false;
    info->size = prune->result.size;
    info->outcome = is_left_alone ? FATRT_PRUNE_VENDOR : FATRT_PRUNE_CHANGED;
    return true;
}

/* If the file has changed, that explains any other failure. */
static fatrt_status conclude(fatrt_prune *prune) {
    if (prune->strings.failed || prune->notes.failed || prune->linkage.device_links.failed ||
        splice_has_failed(&prune->result))
        prune_lacks_memory(prune);
    fatrt_status status = fatrt_file_verify(prune->file);
    if (status != FATRT_OK || prune->status == FATRT_OK)
        return status;
    return failure(prune->status, "%s", prune->why.chars);
}

fatrt_status fatrt_prune_open(const fatrt_file *file, const fatrt_prune_options *options,
                              fatrt_prune **prune) {
    NEED_OUTPUT(prune);
    NEED(file != NULL && options != NULL);
    fatrt_prune_options ours;
    fatrt_status status = OPTIONS_COPY(ours, options);
    if (status != FATRT_OK)
        return status;
    fatrt_prune *made = malloc(sizeof *made);
    if (!made)
        return failure_no_memory();
    *made = (fatrt_prune){.info = {FATRT_PRUNE_UNCHANGED, file->info.size, .driver_reason = ""},
                          .options = ours,
                          .file = file,
                          .gpus = calloc(ours.gpu_count + 1, sizeof *made->gpus),
                          .images = calloc(file->info.image_count + 1, sizeof *made->images),
                          .containers =
                              calloc(file->info.container_count + 1, sizeof *made->containers),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    made->name = string_set_add(&made->strings, ours.name ? ours.name : "");
    if (made->gpus && made->images && made->containers)
        make_plan(made);
    else
        prune_lacks_memory(made);
    status = conclude(made);
    if (status == FATRT_OK)
        *prune = made;
    else
        fatrt_prune_close(made);
    return status;
}

void fatrt_prune_close(fatrt_prune *prune) {
    if (!prune)
        return;
    for (size_t i = 0; i < prune->gpu_count; i++)
        pruned_gpu_free(&prune->gpus[i]);
    for (size_t i = 0; prune->containers && i < prune->file->info.container_count; i++) {
        prune_lists_free(&prune->containers[i].record);
        splice_free(&prune->containers[i].bytes);
    }
    members_free(prune);
    splice_free(&prune->result);
    scratch_close(&prune->scratch);
    blob_free(&prune->linkage.device_links);
    blob_free(&prune->notes);
    string_set_free(&prune->strings);
    free(prune->gpus);
    free(prune->images);
    free(prune->containers);
    free(prune);
}

const fatrt_prune_info *fatrt_prune_describe(const fatrt_prune *prune) {
    return prune ? &prune->info : NULL;
}

const char *fatrt_prune_note(const fatrt_prune *prune, size_t index) {
    const char *const *note =
        prune ? (const char *const *)blob_item(&prune->notes, index, sizeof *note) : NULL;
    return note ? *note : NULL;
}

fatrt_status fatrt_prune_write(fatrt_prune *prune, int descriptor) {
    struct stat status;
    NEED(prune != NULL && prune->info.outcome == FATRT_PRUNE_CHANGED);
    NEED(fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0);
    char path[64];
    fatrt_file *result = NULL;
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    prune->status = FATRT_OK;
    if (!splice_write(&prune->result, file_mapping(prune->file), &prune->scratch, descriptor))
        prune_fail(prune, FATRT_ERROR_IO, "cannot write the result: %s", error_text(errno));
    else if (fatrt_file_open(path, prune->file->flags & FATRT_OPEN_DEEP, &result) != FATRT_OK)
        prune_fail(prune, FATRT_ERROR_IO, "the result: %s", fatrt_inspect_error());
    else
        verify_result(prune, result);
    fatrt_file_close(result);
    return conclude(prune);
}
