/* The rules about loading code: no image for the GPU, PTX that is too new, a slow JIT, and modules
 * that pile up. */
#include "tools/trace/rules/rules.h"

#include "fatbin/match/match.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/trace/output/finding.h"
#include "tools/trace/rules/image_facts.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/session.h"
#include "util/process/deadline.h"

#include <stdio.h>

#define SLOW_JIT (250 * MILLISECOND)
#define SLOW_LIBRARY (100 * MILLISECOND)

enum {
    MANY_MODULES = 2048,
    NO_DEVICE_FUNCTION = 98 /* HIP's error for a launch that has no code */
};

static struct origin origin_of(const struct traced_call *call, const struct image_facts *image) {
    struct file *file = file_holding(image->start);
    return (struct origin){.file = file ? file : file_holding(call->outermost.caller),
                           .in_file = file,
                           .ptx_major = image->ptx_major,
                           .ptx_minor = image->ptx_minor};
}

/* The path of a module that has one follows its list of images, after a newline. */
static void read_request(const struct traced_call *call, struct facts *facts) {
    struct image_facts image;
    const char *path = call->request.path;
    if (path)
        image_facts_read_file(path, &image);
    else
        image_facts_read(call->request.image, NULL, &image);
    facts->item.origin = origin_of(call, &image);
    facts->name[0] = '\0';
    snprintf(facts->images, sizeof facts->images, "%.300s\n%.200s", image.list.chars,
             path ? path : "");
}

static void describe_source(const struct facts *facts, struct text *out) {
    const struct origin *origin = &facts->item.origin;
    const char *path = strchr(facts->images, '\n');
    if (facts->name[0])
        text_add(out, "kernel %s in ", facts->name);
    if (path && path[1])
        text_add(out, "%s", path + 1);
    else if (origin->in_file)
        text_add(out, "%s", origin->file->path);
    else
        text_add(out, "an image that %s loaded from memory",
                 origin->file ? path_basename(origin->file->path) : "generated code");
}

static void describe_images(const struct facts *facts, struct text *out) {
    int length = (int)strcspn(facts->images, "\n");
    if (length)
        text_add(out, "it has %.*s", length, facts->images);
    else
        text_add(out, "its targets could not be read");
}

static void note_slow_jit(struct traced_call *call, const struct facts *facts, int64_t spent) {
    struct target gpu;
    bool has_gpu = runtime_target(call->route.runtime, runtime_device(call->route.runtime), &gpu);
    struct finding_builder *builder =
        finding_open(RULE_SLOW_JIT, call, (uintptr_t)facts->item.origin.file);
    if (!builder)
        return;
    text_add(&builder->message, "%s took %" PRId64 " ms for ", call->callee->name,
             spent / MILLISECOND);
    describe_source(facts, &builder->message);
    text_add(&builder->cause, "the driver has probably compiled PTX: ");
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
    read_request(call, &facts);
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

/* Returns true only if no image of the registered module runs on the GPU. */
static bool read_registered(const struct target *gpu, struct facts *facts) {
    struct image_facts image;
    image_facts_read(facts->item.origin.image, gpu, &image);
    facts->item.origin.ptx_major = image.ptx_major;
    facts->item.origin.ptx_minor = image.ptx_minor;
    snprintf(facts->images, sizeof facts->images, "%.300s", image.list.chars);
    return gpu && image.list.length && !image.runs && !image.is_compressed_bundle;
}

/* Finds the module or kernel of the failed call. Returns false if the failure has nothing to do
 * with images. */
static bool find_failed_module(const struct traced_call *call, const struct target *gpu,
                               struct facts *facts) {
    const struct request *request = &call->request;
    struct handle stub = {KIND_STUB, call->outermost.stub};
    bool for_images = call->code == VENDOR_NO_BINARY || call->code == VENDOR_PTX_TOO_NEW;
    if (stub.address && handle_table_find(call->outermost.runtime, stub, facts) &&
        !facts->item.released)
        return read_registered(gpu, facts) || for_images;
    /* Without a stub, cudart only repeats the driver's error. */
    if (!for_images || call->callee->api == API_CUDART)
        return false;
    if (request->role == ROLE_LOAD)
        read_request(call, facts);
    else if (!handle_table_find(call->route.runtime, request->uses[0], facts))
        memset(facts, 0, sizeof *facts);
    if (request->name)
        snprintf(facts->name, sizeof facts->name, "%s", request->name);
    return true;
}

static void describe_too_new(const struct runtime *runtime, const struct facts *facts,
                             struct finding_builder *builder) {
    const struct origin *origin = &facts->item.origin;
    int version = 0;
    if (origin->ptx_major)
        text_add(&builder->cause, "; its PTX has version %u.%u", origin->ptx_major,
                 origin->ptx_minor);
    if (runtime->cuDriverGetVersion && runtime->cuDriverGetVersion(&version) == VENDOR_OK)
        text_add(&builder->cause, ", and the driver is for CUDA %d.%d", version / 1000,
                 version % 1000 / 10);
    text_add(&builder->remedy,
             "update the driver, or build with an older toolkit, or ship a cubin. ");
}

void rules_blame_image(struct traced_call *call) {
    struct facts facts;
    struct target gpu;
    bool too_new = call->code == VENDOR_PTX_TOO_NEW;
    if (!too_new && call->code != VENDOR_NO_BINARY && call->code != NO_DEVICE_FUNCTION)
        return;
    const struct runtime *runtime = runtime_to_ask(call);
    int device = runtime_device(runtime);
    bool has_gpu = runtime_target(runtime, device, &gpu);
    if (!find_failed_module(call, has_gpu ? &gpu : NULL, &facts))
        return;
    const struct file *file = facts.item.origin.file;
    struct finding_builder *builder =
        finding_open(too_new ? RULE_PTX_TOO_NEW : RULE_NO_IMAGE, call, (uintptr_t)file);
    if (!builder)
        return;
    /* The vendors' libraries try images in turn. */
    builder->is_note = file && is_vendor_file(file->path);
    describe_source(&facts, &builder->message);
    text_add(&builder->message, " has %s device %d (%s)",
             too_new ? "only PTX that is too new for the driver of" : "no image that runs on",
             device, has_gpu ? target_name(&gpu).chars : "unknown");
    describe_images(&facts, &builder->cause);
    if (too_new)
        describe_too_new(runtime, &facts, builder);
    if (builder->is_note)
        text_add(&builder->remedy,
                 "If that library then fails, install a build of it for this GPU.");
    else if (has_gpu)
        match_remedy(&gpu, &builder->remedy);
    else
        text_add(&builder->remedy, "`fatrt check` says which flag is missing.");
    finding_close();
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
        struct finding_builder *builder = finding_open_at(RULE_LIBRARY_TIME, NULL, (uintptr_t)file);
        if (!builder)
            continue;
        snprintf(builder->blame.location.library, sizeof builder->blame.location.library, "%s",
                 path_basename(file->path));
        describe_times(file, &builder->message);
        builder->quiet = !session_used_gpu || file->registering + file->loading < SLOW_LIBRARY;
        finding_close();
    }
}
