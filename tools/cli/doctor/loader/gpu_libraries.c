/* Knows the GPU vendors' libraries by their names. */
#include "tools/cli/doctor/loader/gpu_libraries.h"

#include "util/text.h"

/* Whether the name is "lib", one of the stems, and a dot, a hyphen or an underscore. */
static bool has_stem(const char *name, const char *stems) {
    const char *stem = after_prefix(path_basename(name), "lib");
    struct span given = {(const uint8_t *)stem, stem ? strcspn(stem, ".-_") : 0};
    for (struct span rest = span_of_string(stems); rest.size;)
        if (span_equals(span_cut(&rest, ' '), given))
            return true;
    return false;
}

static bool is_named(const char *name, const char *start) {
    const char *rest = after_prefix(path_basename(name), start);
    return rest && (rest[0] == '.' || rest[0] == '-');
}

bool is_libcuda(const char *name) {
    return is_named(name, "libcuda");
}

enum vendor runtime_vendor(const char *name) {
    return is_named(name, "libcudart")     ? VENDOR_NVIDIA
           : is_named(name, "libamdhip64") ? VENDOR_AMD
                                           : VENDOR_OTHER;
}

enum vendor library_vendor(const char *name) {
    if (is_libcuda(name) ||
        has_stem(name, "cudart cublas cublasLt cudnn cufft cufile cupti curand cusolver cusparse "
                       "cusparseLt cutensor nccl nvJitLink nvjpeg nvrtc nvshmem"))
        return VENDOR_NVIDIA;
    return has_stem(name, "amdhip64 amd hsa hipblas hipblaslt hipfft hiprand hiprtc hipsolver "
                          "hipsparse MIOpen rccl rocblas rocfft rocrand rocsolver rocsparse")
               ? VENDOR_AMD
               : VENDOR_OTHER;
}

uint32_t library_major(const char *name) {
    const char *suffix = strstr(path_basename(name), ".so.");
    struct span digits = span_of_string(suffix ? suffix + strlen(".so.") : "");
    uint64_t major = 0;
    return span_take_number(&digits, &major) && major < 10000 ? (uint32_t)major : 0;
}
