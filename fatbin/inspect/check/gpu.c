/* Parses the GPUs and drivers that a check is made for. */
#include "fatbin/inspect/check/gpu.h"

#include "fatbin/inspect/inspect_error.h"
#include "util/sized_struct.h"

#include <stdio.h>

/* In lower case, and without the spaces or quotes around it. Empty if it is too long. */
static struct span normalize(const char *text, uint8_t storage[TARGET_NAME_SIZE]) {
    struct span word = span_trim(span_of_string(text));
    if (word.size >= TARGET_NAME_SIZE)
        return (struct span){0};
    for (size_t i = 0; i < word.size; i++)
        storage[i] =
            word.data[i] >= 'A' && word.data[i] <= 'Z' ? word.data[i] | 0x20 : word.data[i];
    return (struct span){storage, word.size};
}

static bool take(struct span *rest, const char *prefix) {
    bool there = span_starts_with(*rest, prefix);
    *rest = span_from(*rest, there ? strlen(prefix) : 0);
    return there;
}

/* Also as CMake, PyTorch and nvcc write it: 90-real, 9.0+PTX, compute_90, sm_90a. */
static bool read_capability(struct span rest, struct gpu *gpu) {
    struct requirement *required = &gpu->required;
    uint64_t major = 0;
    uint64_t minor = 0;
    required->ptx = !take(&rest, "sm_") && !take(&rest, "sm") && take(&rest, "compute_");
    if (!span_take_number(&rest, &major) || major > 999)
        return false;
    bool dotted = take(&rest, ".");
    if (dotted && (!span_take_number(&rest, &minor) || minor > 9))
        return false;
    uint64_t both = dotted ? major * 10 + minor : major;
    if (both >= 90 && take(&rest, "a"))
        required->suffix = 'a';
    else if (both >= 100 && take(&rest, "f"))
        required->suffix = 'f';
    if (take(&rest, "+ptx"))
        required->cubin = required->ptx = true;
    else if (take(&rest, "-real"))
        required->cubin = true;
    else if (take(&rest, "-virtual"))
        required->ptx = true;
    gpu->is_optional = take(&rest, "?");
    gpu->target = target_sm((uint32_t)both, 0);
    return rest.size == 0 && both >= 20 && both <= 999;
}

static bool read_target(const char *text, struct gpu *gpu) {
    uint8_t storage[TARGET_NAME_SIZE];
    struct span word = normalize(text, storage);
    *gpu = (struct gpu){0};
    take(&word, "amdgcn-amd-amdhsa--"); /* as rocminfo prints it */
    return span_starts_with(word, "gfx") ? target_parse_amd(word, &gpu->target) &&
                                               strlen(gpu->target.processor) >= strlen("gfx900")
                                         : read_capability(word, gpu);
}

fatrt_status gpu_parse(const char *text, struct gpu *gpu) {
    if (read_target(text, gpu))
        return FATRT_OK;
    const char *target = gpu_model_target(text);
    return target && read_target(target, gpu)
               ? FATRT_OK
               : failure(FATRT_ERROR_INVALID_ARGUMENT,
                         "\"%s\" names no GPU that fatrt knows; write sm_90, 9.0, H100, gfx942 or "
                         "gfx90a:xnack+",
                         text);
}

fatrt_status fatrt_gpu_parse(const char *text, fatrt_gpu_info *info) {
    static const char *const endings[2][2] = {{"", "-virtual"}, {"-real", "+PTX"}};
    struct gpu gpu;
    NEED(info != NULL);
    if (!sized_zero(info))
        return failure(FATRT_ERROR_INVALID_ARGUMENT, "the output's struct_size is not set");
    NEED(text != NULL);
    fatrt_status status = gpu_parse(text, &gpu);
    if (status != FATRT_OK)
        return status;
    fatrt_gpu_info ours = {.is_known = amd_processor_by_name(gpu.target.processor) ||
                                       capability_of(gpu.target.number).number};
    gpu.target.suffix = gpu.required.suffix;
    snprintf(ours.name, sizeof ours.name, "%.54s%s%s", target_name(&gpu.target).chars,
             endings[gpu.required.cubin][gpu.required.ptx], gpu.is_optional ? "?" : "");
    sized_write(info, &ours, sizeof ours);
    return FATRT_OK;
}

fatrt_status fatrt_driver_parse(const char *text, uint32_t *version) {
    NEED_OUTPUT(version);
    NEED(text != NULL);
    uint8_t storage[TARGET_NAME_SIZE];
    struct span rest = normalize(text, storage);
    uint64_t parts[3] = {0};
    (void)(take(&rest, "cuda") || take(&rest, "r") || take(&rest, "v"));
    rest = span_trim(rest);
    bool read = span_take_number(&rest, &parts[0]);
    for (size_t i = 1; read && i < COUNT_OF(parts) && take(&rest, "."); i++)
        read = span_take_number(&rest, &parts[i]);
    if (read && rest.size == 0) {
        if (parts[0] >= 9 && parts[0] < 100 && parts[1] < 100)
            *version = (uint32_t)(parts[0] * 1000 + parts[1] * 10);
        if (parts[0] >= 9000 && parts[0] < 100000)
            *version = (uint32_t)parts[0];
        if (parts[0] >= 100 && parts[0] < 1000)
            *version = driver_of_branch(parts[0]);
    }
    return *version ? FATRT_OK
                    : failure(FATRT_ERROR_INVALID_ARGUMENT,
                              "\"%s\" names no driver that fatrt knows; give the CUDA version that "
                              "nvidia-smi shows, such as 12.4",
                              text);
}
