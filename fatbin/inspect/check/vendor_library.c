/* Recognizes the libraries of NVIDIA and AMD by their names. */
#include "fatbin/inspect/check/vendor_library.h"

#include "util/text.h"

#include <regex.h>

#define NVIDIA_PICKING                                                                             \
    "checkpoint|cublas(Lt|Mp)?|cudnn(_[a-z_]+)?|cudss|cufft(w|Mp)?|cufile|cupti|curand|"           \
    "cusolver(Mg|Mp)?|cusparse(Lt)?|cutensor(Mg)?|nccl|npp(c|s|i[a-z]+)|nvinfer(_[a-z_]+)?|"       \
    "nvjpeg|nvperf_(host|target)|nvshmem_(host|device)"
#define NVIDIA_OTHERS                                                                              \
    "cuda|cudadevrt|cudart|cudensitymat|custatevec|cutensornet|nvblas|nvcomp|nvcuvid|"             \
    "nvidia-[a-z-]+|nvimgcodec|nvjpeg2k|nvJitLink|nvoptix|nvrtc(-builtins)?|nvtiff|nvvm"
#define AMD_PICKING "hipblaslt|hipsparselt|MIOpen|rccl|roc(blas|fft|rand|solver|sparse)"

/* auditwheel puts a hash after the name of a library that it copies. */
#define LIBRARY_NAMED(names)                                                                       \
    "^lib(" names ")(_static[_a-z0-9]*)?([-.][0-9a-f]{8})?[.](a|so[.0-9]*)$"

/* They are installed under `nvidia`, and Triton has a copy of some in backends/nvidia. */
#define NVIDIA_PACKAGE                                                                             \
    "(-packages|[.]whl|/backends)/nvidia/|(^|/)nvidia[-_][^/]*[.]whl/|/tensorrt_libs/"

static bool matches(const char *text, const char *expression, bool *out_of_memory) {
    regex_t pattern;
    if (regcomp(&pattern, expression, REG_EXTENDED | REG_NOSUB) != 0) {
        *out_of_memory = true;
        return false;
    }
    bool found = regexec(&pattern, text, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found;
}

bool library_picks_its_kernels(const char *name, bool *out_of_memory) {
    return after_prefix(name, "lib") &&
           matches(name, LIBRARY_NAMED(NVIDIA_PICKING "|" AMD_PICKING), out_of_memory);
}

bool library_is_nvidia_s(const char *name, const char *path, bool *out_of_memory) {
    return matches(name, LIBRARY_NAMED(NVIDIA_PICKING "|" NVIDIA_OTHERS), out_of_memory) ||
           matches(path, NVIDIA_PACKAGE, out_of_memory);
}
