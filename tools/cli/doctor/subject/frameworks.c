/* Knows which files PyTorch, JAX and CuPy cannot do without, and how Python lays packages out. */
#include "tools/cli/doctor/subject/frameworks.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

enum framework {
    PYTORCH,
    JAX,
    CUPY,
    FRAMEWORK_COUNT
};

enum role {
    IS_FOR_CPU,   /* every build has it */
    IS_OPENED,    /* the loader alone finds its libraries */
    IS_PRELOADED, /* the framework first opens NVIDIA's wheels by their paths */
};

static const struct {
    const char *glob;
    enum framework framework;
    enum role role;
    const char *opened;
} files[] = {{"*libtorch_cpu.so", PYTORCH, IS_FOR_CPU, NULL},
             {"*libtorch_global_deps.so", PYTORCH, IS_OPENED, NULL},
             {"*libtorch_cuda.so", PYTORCH, IS_PRELOADED, NULL},
             {"*libtorch_hip.so", PYTORCH, IS_PRELOADED, NULL},
             {"*jaxlib/*.so", JAX, IS_FOR_CPU, NULL},
             {"*/xla_cuda12/xla_cuda_plugin.so", JAX, IS_PRELOADED, "libcudart.so.12"},
             {"*/xla_cuda13/xla_cuda_plugin.so", JAX, IS_PRELOADED, "libcudart.so.13"},
             {"*/xla_*_plugin.so", JAX, IS_PRELOADED, NULL},
             {"*cupy/cuda/jitify.*.so", CUPY, IS_PRELOADED, NULL}}; /* it links NVRTC */

static bool has_cpu_files[FRAMEWORK_COUNT], has_gpu_files[FRAMEWORK_COUNT];

/* CuPy also looks for its libraries in the toolkit that a variable names. */
static void offer_toolkit(struct subject *subject, const struct linked_file *file) {
    const char *toolkits[] = {getenv("CUDA_PATH"), getenv("CUDA_HOME"), getenv("CONDA_PREFIX")};
    for (size_t i = 0; i < COUNT_OF(toolkits); i++)
        for (size_t j = 0; toolkits[i] && j < file->needed.count; j++) {
            const char *name = file->needed.items[j];
            if (!library_vendor(name))
                continue;
            library_offer(string_list_format(&subject->strings, "%s/lib64/%s", toolkits[i], name));
            library_offer(string_list_format(&subject->strings, "%s/lib/%s", toolkits[i], name));
        }
}

bool framework_note_file(struct subject *subject, struct gpu_user *user) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (fnmatch(files[i].glob, user->path, 0) != 0)
            continue;
        has_cpu_files[files[i].framework] |= files[i].role == IS_FOR_CPU;
        has_gpu_files[files[i].framework] |= files[i].role == IS_PRELOADED;
        user->request.opens_offers_first = files[i].role == IS_PRELOADED;
        user->request.opened = files[i].opened;
        if (files[i].framework == CUPY)
            offer_toolkit(subject, linked_file_read(user->path));
        return files[i].role != IS_FOR_CPU;
    }
    return false;
}

const char *framework_cpu_build(void) {
    static const char *const names[] = {"PyTorch", "JAX", "CuPy"};
    for (size_t i = 0; i < FRAMEWORK_COUNT; i++)
        if (has_cpu_files[i] && !has_gpu_files[i])
            return names[i];
    return NULL;
}

bool is_site_directory(const char *path) {
    return is_one_of(path_basename(path), "site-packages dist-packages");
}

bool has_distributions(const char *directory) {
    DIR *stream = opendir(directory);
    bool found = false;
    for (const struct dirent *entry; stream && !found && (entry = readdir(stream));)
        found = fnmatch("*.dist-info", entry->d_name, 0) == 0;
    if (stream)
        closedir(stream);
    return found;
}
