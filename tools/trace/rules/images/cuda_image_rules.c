/* The rules about code that CUDA does not load: no image for the GPU, or PTX that is too new or may
 * not be compiled. */
#include "tools/trace/rules/rules.h"

#include "fatbin/match/match.h"
#include "tools/trace/rules/failures/failures.h"
#include "tools/trace/rules/images/image_source.h"
#include "tools/trace/rules/load_reason.h"
#include "tools/trace/state/context_table.h"

#include <stdio.h>
#include <stdlib.h>

/* Returns true only if no image of the registered module runs on the GPU. */
static bool read_registered(const struct target *gpu, struct facts *facts) {
    struct image_facts image;
    image_facts_open(facts->item.origin.image, NULL, &image);
    image_source_note(&image, NULL, facts);
    return gpu && image.list.length && !image_source_runs_on(&image, gpu, &facts->item.origin);
}

/* Finds the module or kernel of the failed call. Returns false if the failure has nothing to do
 * with images. */
static bool find_failed_module(const struct traced_call *call, const struct target *gpu,
                               struct facts *facts) {
    const struct request *request = &call->request;
    struct handle stub = {KIND_STUB, call->outermost.stub};
    bool for_images = call->code != NO_DEVICE_FUNCTION;
    if (stub.address && handle_table_find(call->outermost.runtime, stub, facts) &&
        !facts->item.released)
        return read_registered(gpu, facts) || for_images;
    /* Without a stub, cudart only repeats the driver's error. */
    if (!for_images || call->callee->api == API_CUDART)
        return false;
    if (request->role == ROLE_LOAD)
        image_source_of_load(call, facts);
    else if (!handle_table_find(call->route.runtime, request->uses[0], facts))
        memset(facts, 0, sizeof *facts);
    if (request->name)
        snprintf(facts->name, sizeof facts->name, "%s", request->name);
    return true;
}

static void describe_too_new(const struct facts *facts, struct finding_builder *builder) {
    const struct origin *origin = &facts->item.origin;
    if (origin->ptx_major)
        text_add(&builder->cause, "; its PTX has version %u.%u", origin->ptx_major,
                 origin->ptx_minor);
    describe_library(runtime_newest(API_DRIVER), &builder->cause);
    text_add(&builder->remedy,
             "update the driver, or build with an older toolkit, or ship a cubin. ");
}

static void describe_disabled(vendor_code code, struct finding_builder *builder) {
    const char *variable = getenv("CUDA_DISABLE_JIT") ? "CUDA_DISABLE_JIT" : "CUDA_DISABLE_PTX_JIT";
    if (code == VENDOR_JIT_DISABLED) {
        text_add(&builder->cause, "; %s turns the JIT off", variable);
        text_add(&builder->remedy, "unset %s, or ship a cubin. ", variable);
        return;
    }
    text_add(&builder->cause, "; the driver's libnvidia-ptxjitcompiler was not found");
    describe_library(runtime_newest(API_DRIVER), &builder->cause);
    text_add(&builder->remedy, "install the whole driver, or ship a cubin. ");
}

void rules_blame_cuda_image(struct traced_call *call) {
    struct facts facts;
    struct target gpu;
    bool too_new = call->code == VENDOR_PTX_TOO_NEW;
    bool no_jit = call->code == VENDOR_JIT_DISABLED || call->code == VENDOR_NO_JIT;
    if (!too_new && !no_jit && call->code != VENDOR_NO_BINARY && call->code != NO_DEVICE_FUNCTION)
        return;
    const struct runtime *runtime = runtime_to_ask(call);
    int device = runtime_device(runtime);
    bool has_gpu = runtime_target(runtime, device, &gpu);
    if (!find_failed_module(call, has_gpu ? &gpu : NULL, &facts))
        return;
    const struct file *file = facts.item.origin.file;
    struct finding_builder *builder = finding_open(too_new  ? RULE_PTX_TOO_NEW
                                                   : no_jit ? RULE_JIT_DISABLED
                                                            : RULE_NO_IMAGE,
                                                   call, (uintptr_t)file);
    if (!builder)
        return;
    builder->is_note = builder->quiet =
        file && is_vendor_file(file->path) && !facts.item.origin.lost_its_image;
    describe_source(&facts, &builder->message);
    text_add(&builder->message, " has %s device %d (%s)",
             too_new  ? "only PTX that is too new for the driver of"
             : no_jit ? "only PTX, which the driver may not compile, for"
                      : "no image that runs on",
             device, has_gpu ? target_name(&gpu).chars : "unknown");
    describe_images(&facts, &builder->cause);
    if (too_new)
        describe_too_new(&facts, builder);
    if (no_jit)
        describe_disabled(call->code, builder);
    if (builder->is_note)
        text_add(&builder->remedy, REMEDY_FOR_VENDOR_LIBRARY);
    else if (has_gpu && facts.item.origin.lost_its_image)
        match_prune_remedy(&gpu, &builder->remedy);
    else if (has_gpu && !too_new && !no_jit && strstr(builder->cause.chars, "LTO-IR"))
        match_link_remedy(&gpu, &builder->remedy);
    else if (has_gpu)
        match_remedy(&gpu, &builder->remedy);
    else
        text_add(&builder->remedy, "`fatrt check` says which flag is missing.");
    failure_close(call, builder);
}
