/* Parses, prints and compares targets: the architecture of a GPU, or the one that code is built
 * for. */
#include "fatbin/format/target.h"

#include <stdio.h>

#define GFX9 "gfx9-generic"
#define GFX9_4 "gfx9-4-generic"
#define GFX10_1 "gfx10-1-generic"
#define GFX10_3 "gfx10-3-generic"
#define GFX11 "gfx11-generic"
#define GFX11_7 "gfx11-7-generic"
#define GFX12 "gfx12-generic"
#define GFX12_5 "gfx12-5-generic"
#define GFX13 "gfx13-generic"

static const struct amd_processor processors[] = {
    {0x20, "gfx600", NULL},     {0x21, "gfx601", NULL},     {0x3a, "gfx602", NULL},
    {0x22, "gfx700", NULL},     {0x23, "gfx701", NULL},     {0x24, "gfx702", NULL},
    {0x25, "gfx703", NULL},     {0x26, "gfx704", NULL},     {0x3b, "gfx705", NULL},
    {0x28, "gfx801", NULL},     {0x29, "gfx802", NULL},     {0x2a, "gfx803", NULL},
    {0x3c, "gfx805", NULL},     {0x2b, "gfx810", NULL},     {0x2c, "gfx900", GFX9},
    {0x2d, "gfx902", GFX9},     {0x2e, "gfx904", GFX9},     {0x2f, "gfx906", GFX9},
    {0x30, "gfx908", NULL},     {0x31, "gfx909", GFX9},     {0x3f, "gfx90a", NULL},
    {0x32, "gfx90c", GFX9},     {0x40, "gfx940", NULL},     {0x4b, "gfx941", NULL},
    {0x4c, "gfx942", GFX9_4},   {0x4f, "gfx950", GFX9_4},   {0x33, "gfx1010", GFX10_1},
    {0x34, "gfx1011", GFX10_1}, {0x35, "gfx1012", GFX10_1}, {0x42, "gfx1013", GFX10_1},
    {0x36, "gfx1030", GFX10_3}, {0x37, "gfx1031", GFX10_3}, {0x38, "gfx1032", GFX10_3},
    {0x39, "gfx1033", GFX10_3}, {0x3e, "gfx1034", GFX10_3}, {0x3d, "gfx1035", GFX10_3},
    {0x45, "gfx1036", GFX10_3}, {0x41, "gfx1100", GFX11},   {0x46, "gfx1101", GFX11},
    {0x47, "gfx1102", GFX11},   {0x44, "gfx1103", GFX11},   {0x43, "gfx1150", GFX11},
    {0x4a, "gfx1151", GFX11},   {0x55, "gfx1152", GFX11},   {0x58, "gfx1153", GFX11},
    {0x57, "gfx1154", GFX11},   {0x5d, "gfx1170", GFX11_7}, {0x5e, "gfx1171", GFX11_7},
    {0x5c, "gfx1172", GFX11_7}, {0x48, "gfx1200", GFX12},   {0x4e, "gfx1201", GFX12},
    {0x49, "gfx1250", GFX12_5}, {0x5a, "gfx1251", GFX12_5}, {0x50, "gfx1310", GFX13},
    {0x51, GFX9, NULL},         {0x5f, GFX9_4, NULL},       {0x52, GFX10_1, NULL},
    {0x53, GFX10_3, NULL},      {0x54, GFX11, NULL},        {0x62, GFX11_7, NULL},
    {0x59, GFX12, NULL},        {0x5b, GFX12_5, NULL},      {0x63, GFX13, NULL}};

const struct amd_processor *amd_processor_by_number(unsigned number) {
    for (size_t i = 0; i < COUNT_OF(processors); i++)
        if (processors[i].number == number)
            return &processors[i];
    return NULL;
}

const struct amd_processor *amd_processor_by_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(processors); i++)
        if (strcmp(processors[i].name, name) == 0)
            return &processors[i];
    return NULL;
}

struct target_name target_name(const struct target *target) {
    static const char *const sramecc[] = {"", ":sramecc-", ":sramecc+"};
    static const char *const xnack[] = {"", ":xnack-", ":xnack+"};
    struct target_name name = {0};
    if (target->number)
        snprintf(name.chars, sizeof name.chars, "sm_%u%.1s", target->number, &target->suffix);
    else
        snprintf(name.chars, sizeof name.chars, "%s%s%s",
                 target->processor[0] ? target->processor : "unknown", sramecc[target->sramecc],
                 xnack[target->xnack]);
    return name;
}

static bool read_feature(struct span word, struct target *target) {
    struct span name = span_slice(word, 0, word.size - 1);
    enum feature *feature = span_is(name, "xnack")     ? &target->xnack
                            : span_is(name, "sramecc") ? &target->sramecc
                                                       : NULL;
    struct span sign = span_from(word, name.size);
    if (!feature || *feature != FEATURE_ANY || !(span_is(sign, "+") || span_is(sign, "-")))
        return false;
    *feature = span_is(sign, "+") ? FEATURE_ON : FEATURE_OFF;
    return true;
}

bool target_parse_amd(struct span id, struct target *target) {
    struct span processor = span_cut(&id, ':');
    struct target read = {.vendor = VENDOR_AMD};
    if (processor.size == 0 || processor.size >= sizeof read.processor)
        return false;
    memcpy(read.processor, processor.data, processor.size);
    if (strspn(read.processor, "abcdefghijklmnopqrstuvwxyz0123456789-") != processor.size)
        return false;
    while (id.size)
        if (!read_feature(span_cut(&id, ':'), &read))
            return false;
    *target = read;
    return true;
}

bool target_parse_nvidia(struct span name, struct target *target) {
    struct span rest = span_from(name, strlen("sm_"));
    uint64_t number = 0;
    if (!span_starts_with(name, "sm_") || !span_take_number(&rest, &number) ||
        number > UINT16_MAX || (rest.size && !span_is(rest, "a") && !span_is(rest, "f")))
        return false;
    *target = target_sm((uint32_t)number, (char)(rest.size ? rest.data[0] : 0));
    return true;
}

/* amdgpu9.42 is gfx942, amdgpu9.4 is gfx9-4-generic, and amdgpu9 is gfx9-generic. */
static void read_triple_version(struct span arch, struct target *target) {
    struct span minor = span_at_most(span_from(arch, strlen("amdgpu")), 8);
    struct span major = span_cut(&minor, '.');
    char name[PROCESSOR_NAME_SIZE];
    if (major.size == 0)
        return;
    snprintf(name, sizeof name, "gfx%.*s%s%.*s%s", (int)major.size, major.data,
             minor.size == 1 ? "-" : "", (int)minor.size,
             minor.size ? (const char *)minor.data : "", minor.size < 2 ? "-generic" : "");
    target_parse_amd(span_of_string(name), target);
}

struct target target_of_triple(struct span triple, struct span name) {
    /* Intel's GPUs in SYCL, and the CPUs that OpenMP offloads to. */
    static const char *const other_devices[] = {"spir64", "x86_64", "aarch64", "powerpc64"};
    struct span arch = span_cut(&triple, '-');
    struct target target = {0};
    if (span_starts_with(arch, "nvptx")) {
        target.vendor = VENDOR_NVIDIA;
        target_parse_nvidia(name, &target);
    } else if (triple_is_amd(arch)) {
        target.vendor = VENDOR_AMD;
        if (!target_parse_amd(name, &target) && name.size == 0)
            read_triple_version(arch, &target);
    } else if (span_starts_with(arch, "spirv") && span_is(name, SPIRV_AMD_TARGET)) {
        target_parse_amd(name, &target); /* other SPIR-V is chipStar's or SYCL's */
    } else if (span_starts_with_any(arch, other_devices, COUNT_OF(other_devices)) &&
               arch.size < sizeof target.processor) {
        memcpy(target.processor, arch.data, arch.size);
    }
    return target;
}

/* The parts are arch-vendor-os-environment-target. Old tools leave the environment out, and a
 * target may contain dashes. */
struct target target_of_id(struct span id) {
    struct span arch = span_cut(&id, '-');
    span_cut(&id, '-');
    span_cut(&id, '-');
    if (!span_starts_with(id, "gfx") && !span_starts_with(id, "sm_") &&
        !span_is(id, SPIRV_AMD_TARGET))
        span_cut(&id, '-');
    return target_of_triple(arch, id);
}

bool target_equals(const struct target *left, const struct target *right) {
    return left->vendor == right->vendor && left->number == right->number &&
           left->suffix == right->suffix && strcmp(left->processor, right->processor) == 0 &&
           left->sramecc == right->sramecc && left->xnack == right->xnack;
}
