/* Parses the names of GPUs and drivers, and knows which driver supports which GPU and PTX
 * version. */
#include "fatbin/inspect/check/gpu.h"

#include "fatbin/inspect/inspect_error.h"
#include "util/sized_struct.h"

#include <stdio.h>

static const struct {
    uint32_t cuda, branch, ptx; /* the branch is the first part of the driver's own number */
} releases[] = {{9000, 384, 60},  {9010, 390, 61},  {9020, 396, 62},  {10000, 410, 63},
                {10010, 418, 64}, {10020, 440, 65}, {11000, 450, 70}, {11010, 455, 71},
                {11020, 460, 72}, {11030, 465, 73}, {11040, 470, 74}, {11050, 495, 75},
                {11060, 510, 76}, {11070, 515, 77}, {11080, 520, 78}, {12000, 525, 80},
                {12010, 530, 81}, {12020, 535, 82}, {12030, 545, 83}, {12040, 550, 84},
                {12050, 555, 85}, {12060, 560, 85}, {12070, 565, 86}, {12080, 570, 87},
                {12090, 575, 88}, {13000, 580, 90}, {13010, 590, 91}, {13020, 595, 92},
                {13030, 610, 93}, {13040, 615, 94}, {13050, 620, 95}};

/* The CUDA versions of the first driver that supports each GPU, and of the last if there is one. */
static const struct capability {
    uint32_t number, first, last;
} capabilities[] = {{20, 0, 9010},     {21, 0, 9010},     {30, 0, 11040},  {32, 0, 11040},
                    {35, 0, 11040},    {37, 0, 11040},    {50, 0, 13000},  {52, 0, 13000},
                    {53, 0, 13000},    {60, 0, 13000},    {61, 0, 13000},  {62, 0, 13000},
                    {70, 9000, 13000}, {72, 9010, 13000}, {75, 10000, 0},  {80, 11000, 0},
                    {86, 11010, 0},    {87, 11040, 0},    {88, 13000, 0},  {89, 11080, 0},
                    {90, 11080, 0},    {100, 12080, 0},   {101, 12080, 0}, {103, 12090, 0},
                    {107, 13040, 0},   {110, 13000, 0},   {120, 12080, 0}, {121, 12090, 0}};

/* All zeros for a GPU that is not known. */
static struct capability capability_of(uint32_t number) {
    for (size_t i = 0; i < COUNT_OF(capabilities); i++)
        if (capabilities[i].number == number)
            return capabilities[i];
    return (struct capability){0};
}

uint32_t gpu_first_driver(uint32_t number) {
    return capability_of(number).first;
}

uint32_t gpu_last_driver(uint32_t number) {
    return capability_of(number).last;
}

uint32_t driver_for_ptx(uint32_t ptx_version) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].ptx >= ptx_version)
            return releases[i].cuda;
    return FATRT_DRIVER_UNKNOWN;
}

uint32_t driver_branch(uint32_t version) {
    for (size_t i = 0; i < COUNT_OF(releases); i++)
        if (releases[i].cuda == version)
            return releases[i].branch;
    return 0;
}

struct version_name cuda_version_name(uint32_t version) {
    struct version_name name;
    snprintf(name.chars, sizeof name.chars, "%u.%u", version / 1000, version % 1000 / 10);
    return name;
}

uint32_t newest_known_driver(void) {
    return releases[COUNT_OF(releases) - 1].cuda;
}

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
static bool read_capability(struct span rest, uint32_t *number) {
    uint64_t major = 0;
    uint64_t minor = 0;
    (void)(take(&rest, "sm_") || take(&rest, "sm") || take(&rest, "compute_"));
    if (!span_take_number(&rest, &major))
        return false;
    bool dotted = take(&rest, ".");
    if (dotted && (!span_take_number(&rest, &minor) || minor > 9))
        return false;
    (void)(take(&rest, "a") || take(&rest, "f"));
    (void)(take(&rest, "+ptx") || take(&rest, "-real") || take(&rest, "-virtual"));
    uint64_t both = dotted ? major * 10 + minor : major;
    *number = (uint32_t)both;
    return rest.size == 0 && both >= 20 && both <= 999;
}

fatrt_status gpu_parse(const char *text, struct target *gpu) {
    uint8_t storage[TARGET_NAME_SIZE];
    struct span word = normalize(text, storage);
    uint32_t number = 0;
    take(&word, "amdgcn-amd-amdhsa--"); /* as rocminfo prints it */
    if (span_starts_with(word, "gfx") && target_parse_amd(word, gpu) &&
        strlen(gpu->processor) >= strlen("gfx900"))
        return FATRT_OK;
    if (!read_capability(word, &number))
        return failure(FATRT_ERROR_INVALID_ARGUMENT,
                       "\"%s\" names no GPU; write sm_90, 90, 9.0, gfx942 or gfx90a:xnack+", text);
    *gpu = target_sm(number, 0);
    return FATRT_OK;
}

fatrt_status fatrt_gpu_parse(const char *text, fatrt_gpu_info *info) {
    struct target gpu;
    NEED(info != NULL);
    if (!sized_zero(info))
        return failure(FATRT_ERROR_INVALID_ARGUMENT, "the output's struct_size is not set");
    NEED(text != NULL);
    fatrt_status status = gpu_parse(text, &gpu);
    if (status != FATRT_OK)
        return status;
    fatrt_gpu_info ours = {.is_known = amd_processor_by_name(gpu.processor) ||
                                       capability_of(gpu.number).number};
    snprintf(ours.name, sizeof ours.name, "%s", target_name(&gpu).chars);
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
        for (size_t i = 0; i < COUNT_OF(releases); i++)
            *version = releases[i].branch == parts[0] ? releases[i].cuda : *version;
    }
    return *version ? FATRT_OK
                    : failure(FATRT_ERROR_INVALID_ARGUMENT,
                              "\"%s\" names no driver that fatrt knows; give the CUDA version that "
                              "nvidia-smi shows, such as 12.4",
                              text);
}
