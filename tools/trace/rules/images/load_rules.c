/* The notes about loading code: a slow JIT, modules that pile up, and each library's time. */
#include "tools/trace/rules/rules.h"

#include "fatbin/match/match.h"
#include "tools/trace/launches/suspects.h"
#include "tools/trace/rules/images/image_source.h"
#include "tools/trace/state/context_table.h"
#include "util/process/deadline.h"

#include <stdio.h>

#define SLOW_JIT (250 * MILLISECOND)

enum {
    MANY_MODULES = 2048
};

static void note_slow_jit(struct traced_call *call, const struct facts *facts, int64_t spent) {
    struct suspects running;
    struct target gpu;
    bool has_gpu = runtime_target(call->route.runtime, runtime_device(call->route.runtime), &gpu);
    struct finding_builder *builder =
        finding_open(RULE_SLOW_JIT, call, (uintptr_t)facts->item.origin.file);
    if (!builder)
        return;
    text_add(&builder->message, "%s took %" PRId64 " ms for ", call->callee->name,
             spent / MILLISECOND);
    describe_source(facts, &builder->message);
    suspects_find(backend_of(call), NULL, false, &running);
    text_add(&builder->cause, "the driver has probably compiled PTX%s: ",
             running.total ? ", or waited for a running kernel" : "");
    describe_images(facts, &builder->cause);
    text_add(&builder->remedy,
             "ship a cubin, or keep the driver's cache (CUDA_CACHE_PATH, CUDA_CACHE_MAXSIZE). ");
    if (has_gpu)
        match_remedy(&gpu, &builder->remedy);
    finding_close();
}

static void note_time(struct traced_call *call, const struct facts *facts, int64_t spent) {
    if (facts->item.origin.file)
        facts->item.origin.file->loading += spent;
    if (spent >= SLOW_JIT && facts->item.origin.ptx_major)
        note_slow_jit(call, facts, spent);
}

static void note_many_modules(const struct traced_call *call, const struct file *file) {
    uint64_t count = file->live_memory_modules;
    struct call_site site = traced_call_site(call, true);
    struct finding_builder *builder =
        finding_open_at(RULE_MODULES_PILING_UP, &site, (uintptr_t)file + count);
    if (!builder)
        return;
    text_add(&builder->message, "%s has loaded %" PRIu64 " modules that it has not unloaded",
             path_basename(file->path), count);
    text_add(&builder->remedy,
             "unload modules that are no longer used, or cache them by their source");
    finding_close();
}

void rules_load(struct traced_call *call, struct item *item, int64_t spent) {
    struct facts facts;
    image_source_of_load(call, &facts);
    item->origin = facts.item.origin;
    handle_table_add(item, (struct handle){0}, NULL, facts.images);
    note_time(call, &facts, spent);
    struct file *file = item->origin.file;
    if (!file)
        return;
    file->loads++;
    uint64_t count = file->live_memory_modules;
    if (!item->origin.in_file && count >= MANY_MODULES && (count & (count - 1)) == 0)
        note_many_modules(call, file);
}

/* A library is loaded lazily, when something is first looked up in it. */
void rules_find(struct traced_call *call, struct handle found, int64_t spent) {
    struct facts facts;
    if (handle_table_find(call->route.runtime, found, &facts))
        note_time(call, &facts, spent);
}

static void describe_times(const struct file *file, struct text *out) {
    uint64_t binaries = file->binaries;
    uint64_t kernels = file->kernels;
    uint64_t loads = file->loads;
    text_add(out, "%s: ", path_basename(file->path));
    if (binaries)
        text_add(out,
                 "%" PRId64 " us to register %" PRIu64 " module%s with %" PRIu64 " kernel%s, and ",
                 file->registering / 1000, binaries, plural(binaries), kernels, plural(kernels));
    text_add(out, "%" PRId64 " us to load %" PRIu64 " module%s", file->loading / 1000, loads,
             plural(loads));
}

void rules_note_library_times(void) {
    for (const struct file *file = newest_file; file; file = file->older) {
        struct finding_builder *builder =
            file->binaries || file->loads
                ? finding_open_at(RULE_LIBRARY_TIME, NULL, (uintptr_t)file)
                : NULL;
        if (!builder)
            continue;
        snprintf(builder->blame.location.library, sizeof builder->blame.location.library, "%s",
                 path_basename(file->path));
        describe_times(file, &builder->message);
        builder->quiet = true;
        finding_close();
    }
}
