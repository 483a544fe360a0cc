/* Recognizes the files that a program keeps for one GPU each, and does not open on another. */
#include "fatbin/format/amd/kpack.h"
#include "fatbin/format/cupy_cache.h"
#include "fatbin/inspect/check/check_state.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* Triton lists the files of a kernel NAME in __grp__NAME.json, beside them. */
static bool is_in_triton_cache(const fatrt_file *file) {
    enum file_format format = format_of(file->mapping.bytes);
    const char *path = file->path ? file->path : "";
    const char *name = path_basename(path);
    const char *suffix = strrchr(name, '.');
    char group[PATH_MAX];
    return suffix &&
           (format == FORMAT_CUBIN || format == FORMAT_PTX || format == FORMAT_CODE_OBJECT) &&
           snprintf(group, sizeof group, "%.*s__grp__%.*s.json", (int)(name - path), path,
                    (int)(suffix - name), name) < PATH_MAX &&
           access(group, F_OK) == 0;
}

const char *evidence_of_per_gpu_file(const fatrt_file *file) {
    if (kpack_recognize(file->mapping.bytes))
        return "it is a kpack archive, and HIP opens only those for its GPU";
    if (cupy_cache_recognize(file->mapping.bytes))
        return "it is in CuPy's cache, and CuPy compiles its kernels again for another GPU";
    return is_in_triton_cache(file)
               ? "it is in Triton's cache, and Triton compiles its kernel again for another GPU"
               : NULL;
}
