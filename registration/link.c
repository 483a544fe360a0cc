/* The public call that links images into a module. */
#include "backend/cuda/cuda_link.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/format/nvidia/lto_ir.h"
#include "fatbin/match/match.h"
#include "lifecycle/api/context.h"
#include "registration/module.h"
#include "registration/symbol_name.h"
#include "util/process/environment.h"
#include "util/process/log.h"

#include <stdio.h>
#include <stdlib.h>

#define LINKER_VARIABLE "FATRT_LINKER"

enum {
    LINKER_NVJITLINK,
    LINKER_DRIVER,
    NAME_SIZE = 256,
    MAX_INPUTS = 4096
};

struct part {
    struct link_input input;
    struct blob container; /* of all but standalone LTO-IR */
    char name[NAME_SIZE];
};

struct linking {
    struct call *call;
    struct linker linker;
    struct text why_not_nvjitlink;
    struct link_job job;
    struct link_result result;
};

/* A cubin from a later major release than the driver's does not load. */
static fatrt_status open_linker(struct linking *linking) {
    static const char *const choices[] = {[LINKER_NVJITLINK] = "nvjitlink",
                                          [LINKER_DRIVER] = "driver"};
    const struct call *call = linking->call;
    struct text *why = &linking->why_not_nvjitlink;
    struct span value = environment_value(LINKER_VARIABLE);
    int choice = environment_match(value, choices, COUNT_OF(choices));
    int major = (int)(call->device->info.driver_version / 1000);
    if (choice == ENVIRONMENT_INVALID)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                    LINKER_VARIABLE "=%.*s cannot be read.\nIt takes nvjitlink or driver.",
                    (int)value.size, value.data);
    if (choice == LINKER_DRIVER)
        text_add(why, LINKER_VARIABLE " is driver");
    else if (nvjitlink_open(NULL, major, &linking->linker, why) == START_OK)
        return FATRT_OK;
    if (choice == LINKER_NVJITLINK)
        return fail(FATRT_ERROR_UNSUPPORTED, call->subject,
                    LINKER_VARIABLE " asks for nvJitLink, and %s.", why->chars);
    log_print(FATRT_LOG_INFO, "%s: the driver's linker is used, since %s", call->subject,
              why->chars);
    linking->linker = cuda_linker;
    return FATRT_OK;
}

static fatrt_status keep_bytes(const char *subject, struct span bytes, struct part *part) {
    struct text why;
    text_clear(&why);
    if (span_starts_with(bytes, LTO_IR_MAGIC) ? lto_ir_describe(bytes, &part->input.image, &why)
                                              : container_add_file(&part->container, bytes, &why))
        return FATRT_OK;
    if (part->container.failed)
        return fail_no_memory(subject);
    enum file_format format = format_of(bytes);
    return fail(FATRT_ERROR_INVALID_IMAGE, subject, "%s is unusable: %s.", part->name,
                is_amd_format(format) ? "it is AMD code"
                : format == FORMAT_HOST_ELF
                    ? "it is host code; build it with nvcc -fatbin -rdc=true"
                    : why.chars);
}

static fatrt_status keep_module(const char *subject, const fatrt_link_input *given,
                                struct part *part) {
    CALL_BEGIN_AS(call, subject);
    const struct module *module = module_pin(&call, given->module);
    if (!module)
        return call_pin_error(&call);
    if (!given->name)
        snprintf(part->name, sizeof part->name, "%s", module->name);
    if (!module->images[FATRT_BACKEND_CUDA].size)
        return fail(FATRT_ERROR_NO_IMAGE, subject, "fatrt holds no NVIDIA code of %s.", part->name);
    return keep_bytes(subject, module->images[FATRT_BACKEND_CUDA], part);
}

static fatrt_status keep_input(const char *subject, const fatrt_link_input *given, size_t index,
                               struct part *part) {
    part->input.name = part->name;
    if (given->name)
        snprintf(part->name, sizeof part->name, "%s", given->name);
    else
        snprintf(part->name, sizeof part->name, "input %zu", index);
    if (!given->image == !given->module.id)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, subject,
                    "%s must have either an `image` or a `module`.", part->name);
    return given->image ? keep_bytes(subject, (struct span){given->image, given->size}, part)
                        : keep_module(subject, given, part);
}

/* Why the linker cannot take an image that suits the device. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_TARGET,
    OBSTACLE_EXECUTABLE,
    OBSTACLE_LTO_IR
};

static enum obstacle obstacle_of(const struct linking *linking, const struct image *image) {
    struct target gpu = target_sm(linking->job.target.number, 'a');
    if (!link_accepts(image, &gpu))
        return OBSTACLE_TARGET;
    if (image->kind == IMAGE_CUBIN && !image->compression && !image->opaque &&
        !cubin_is_relocatable(image->payload))
        return OBSTACLE_EXECUTABLE;
    return image->kind == IMAGE_LTOIR && !linking->linker.is_nvjitlink ? OBSTACLE_LTO_IR
                                                                       : OBSTACLE_NONE;
}

static fatrt_status fail_no_choice(const struct linking *linking, const struct part *part,
                                   enum obstacle obstacle) {
    const struct call *call = linking->call;
    const struct device *device = call->device;
    struct text has;
    text_clear(&has);
    if (obstacle == OBSTACLE_EXECUTABLE)
        return fail(FATRT_ERROR_INVALID_IMAGE, call->subject,
                    "%s is not relocatable.\nCompile it with -rdc=true.", part->name);
    if (obstacle == OBSTACLE_LTO_IR)
        return fail(FATRT_ERROR_UNSUPPORTED, call->subject,
                    "%s is LTO-IR, which only nvJitLink links, and %s.", part->name,
                    linking->why_not_nvjitlink.chars);
    if (part->container.size)
        match_list_images(blob_span(&part->container), VENDOR_NVIDIA, &has);
    else
        image_name(&part->input.image, &has);
    text_add(&has, ".\n");
    match_remedy(&device->target, &has);
    return fail(FATRT_ERROR_NO_IMAGE, call->subject,
                "%s has nothing to link for device %d (%s, %s): it has %s", part->name,
                device->ordinal, device->info.name, device->info.target, has.chars);
}

static fatrt_status choose_image(const struct linking *linking, struct part *part) {
    struct image *chosen = &part->input.image;
    enum obstacle worst = obstacle_of(linking, chosen);
    bool is_found = worst == OBSTACLE_NONE;
    struct container_reader reader = container_read(blob_span(&part->container));
    struct text ignored;
    text_clear(&ignored);
    for (struct image image; part->container.size && container_next(&reader, &image, &ignored);) {
        enum obstacle obstacle = obstacle_of(linking, &image);
        worst = obstacle > worst ? obstacle : worst;
        if (obstacle == OBSTACLE_NONE && (!is_found || link_prefers(&image, chosen))) {
            *chosen = image;
            is_found = true;
        }
    }
    return is_found ? FATRT_OK : fail_no_choice(linking, part, worst);
}

/* nvcc compresses relocatable code, and the runtime has no codecs. So nvJitLink makes a plain
 * relocatable cubin of it, whose symbols can be read. */
static fatrt_status read_symbols(const struct linking *linking, struct link_input *input) {
    struct link_result plain = {0};
    struct image image = input->image;
    struct link_job job = {.inputs = &(const struct link_input *){input},
                           .count = 1,
                           .target = linking->job.target,
                           .product = LINK_RELOCATABLE};
    if (image.compression && image.kind != IMAGE_LTOIR && linking->linker.is_nvjitlink &&
        linking->linker.run(&linking->linker, &job, &plain))
        image = (struct image){.kind = IMAGE_CUBIN, .payload = blob_span(&plain.code)};
    bool is_read = !plain.code.failed && link_symbols_read(&image, &input->symbols);
    blob_free(&plain.code);
    return is_read ? FATRT_OK : fail_no_memory(linking->call->subject);
}

static fatrt_status run_linker(struct linking *linking) {
    struct call *call = linking->call;
    struct link_result *result = &linking->result;
    struct text why;
    text_clear(&why);
    if (!linking->linker.is_nvjitlink)
        TRY(call_enter_relaxed(call));
    bool is_linked = link_run(&linking->linker, &linking->job, result, &why);
    if (result->report.length)
        log_print(FATRT_LOG_INFO, "%s: %s", call->subject, result->report.chars);
    if (is_linked)
        return FATRT_OK;
    fatrt_status status = FATRT_OK;
    if (result->code.failed || result->driver_code == VENDOR_OUT_OF_MEMORY)
        return fail_no_memory(call->subject);
    if (result->driver_code && call_recheck_context(call, result->driver_code, &status))
        return status;
    return fail_with_code(FATRT_ERROR_JIT, result->driver_code, call->subject,
                          "its inputs do not link for %s.%s", call->device->info.target, why.chars);
}

static fatrt_status link_parts(struct linking *linking, const fatrt_link_input *given,
                               struct part *parts) {
    const size_t count = linking->job.count;
    for (size_t i = 0; i < count; i++)
        TRY(keep_input(linking->call->subject, &given[i], i, &parts[i]));
    TRY(open_linker(linking));
    for (size_t i = 0; i < count; i++) {
        TRY(choose_image(linking, &parts[i]));
        if (parts[i].input.image.target.suffix)
            linking->job.target.suffix = 'a';
    }
    for (size_t i = 0; i < count; i++)
        TRY(read_symbols(linking, &parts[i].input));
    return run_linker(linking);
}

static fatrt_status link_code(fatrt_context context, const fatrt_link_input *given, size_t count,
                              const fatrt_load_options *options, struct blob *code) {
    CALL_BEGIN_AS(call, "fatrt_module_link");
    TRY(context_use(&call, context));
    call.subject = options->name;
    if (call.ops->id != FATRT_BACKEND_CUDA)
        return fail(FATRT_ERROR_UNSUPPORTED, call.subject,
                    "the %s backend has no device linker.\nLink the code ahead of time, %s.",
                    fatrt_backend_name(call.ops->id),
                    call.ops->id == FATRT_BACKEND_HIP ? "with hipcc --hip-link or ld.lld -shared"
                                                      : "into one shared object");
    struct part *parts = calloc(count, sizeof *parts);
    const struct link_input **inputs = calloc(count, sizeof(struct link_input *));
    struct linking linking = {
        .call = &call,
        .job = {.inputs = inputs,
                .count = count,
                .target = target_sm(call.device->target.number, 0),
                .options = {options->optimization, options->max_registers, options->jit_flags},
                .add_name = symbol_name_add}};
    for (size_t i = 0; parts && inputs && i < count; i++)
        inputs[i] = &parts[i].input;
    fatrt_status status =
        parts && inputs ? link_parts(&linking, given, parts) : fail_no_memory(call.subject);
    for (size_t i = 0; parts && i < count; i++) {
        blob_free(&parts[i].container);
        link_symbols_free(&parts[i].input.symbols);
    }
    free(parts);
    free((void *)inputs);
    *code = linking.result.code;
    return status;
}

fatrt_status fatrt_module_link(fatrt_context context, const fatrt_link_input *inputs, size_t count,
                               const fatrt_load_options *options, fatrt_module *module) {
    OUTPUT(module);
    REQUIRE(inputs);
    if (count == 0 || count > MAX_INPUTS)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__, "it takes 1 to %d inputs, not %zu.",
                    MAX_INPUTS, count);
    fatrt_load_options ours;
    TRY(module_read_options(__func__, options, &ours));
    ours.name = ours.name ? ours.name : "linked module";
    struct blob code = {0};
    fatrt_status status = link_code(context, inputs, count, &ours, &code);
    if (status == FATRT_OK)
        status = fatrt_module_load(context, code.data, code.size, &ours, module);
    blob_free(&code);
    return status;
}
