/* Parses, prints and compares targets: the architecture of a GPU, or the one that code is built
 * for. */
#ifndef FATBIN_FORMAT_TARGET_H
#define FATBIN_FORMAT_TARGET_H

#include "util/span.h"

/* The target of the SPIR-V that HIP compiles for any AMD GPU. */
#define SPIRV_AMD_TARGET "amdgcnspirv"

enum vendor {
    VENDOR_OTHER, /* a CPU, another vendor's GPU, or not known */
    VENDOR_NVIDIA,
    VENDOR_AMD
};

enum feature {
    FEATURE_ANY, /* unspecified; for a GPU, it lacks the feature */
    FEATURE_OFF,
    FEATURE_ON
};

enum {
    PROCESSOR_NAME_SIZE = 32,
    TARGET_NAME_SIZE = 64
};

struct target {
    enum vendor vendor;
    /* For NVIDIA: sm_90a is 90 and 'a'. */
    uint32_t number;
    char suffix; /* 'a', 'f' or 0 */
    /* For AMD and for CPUs. */
    char processor[PROCESSOR_NAME_SIZE];
    enum feature sramecc, xnack;
};

struct target_name {
    char chars[TARGET_NAME_SIZE];
};

static inline struct target target_sm(uint32_t number, char suffix) {
    return (struct target){.vendor = VENDOR_NVIDIA, .number = number, .suffix = suffix};
}

/* "sm_90a", "gfx90a:xnack+", "x86_64" or "unknown" */
struct target_name target_name(const struct target *target);

/* Reads "gfx90a:sramecc+:xnack-". The processor need not be a known one. */
bool target_parse_amd(struct span id, struct target *target);

/* Whether the first part of a triple is AMD's: "amdgcn", or from LLVM 23 on "amdgpu9.42". */
static inline bool triple_is_amd(struct span triple) {
    return span_starts_with(triple, "amdgcn") || span_starts_with(triple, "amdgpu");
}

/* The target that a triple and the name beside it stand for. What is not understood gives a target
 * with no name, and with the triple's vendor. */
struct target target_of_triple(struct span triple, struct span name);

/* The same for both in one string, as in "amdgcn-amd-amdhsa--gfx90a". */
struct target target_of_id(struct span id);

/* Reads "sm_90a". */
bool target_parse_nvidia(struct span name, struct target *target);

static inline bool target_is_named(const struct target *target) {
    return target->number || target->processor[0];
}

static inline bool target_is_amd_spirv(const struct target *target) {
    return strcmp(target->processor, SPIRV_AMD_TARGET) == 0;
}

bool target_equals(const struct target *left, const struct target *right);

struct amd_processor {
    uint8_t number; /* in a code object's e_flags */
    const char *name;
    const char *generic; /* the generic target that covers it, or null */
};

/* Null for a processor that fatrt does not know. */
const struct amd_processor *amd_processor_by_number(unsigned number);
const struct amd_processor *amd_processor_by_name(const char *name);

#endif
