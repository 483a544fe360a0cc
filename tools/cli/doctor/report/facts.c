/* The facts that both forms of the report show. */
#include "tools/cli/doctor/report/facts.h"

#include <ctype.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <sys/utsname.h>

static size_t add_runtime(struct runtime_use *uses, size_t count, struct runtime_use use) {
    for (size_t i = 0; i < count; i++)
        if (use.library ? uses[i].library && uses[i].library->file == use.library->file
                        : !uses[i].library && uses[i].major == use.major)
            return count;
    if (count < MAX_RUNTIMES)
        uses[count++] = use;
    return count;
}

size_t list_runtimes(const struct diagnosis *diagnosis, struct runtime_use uses[MAX_RUNTIMES]) {
    const struct library *hip = diagnosis->drivers[VENDOR_AMD].library;
    size_t count = 0;
    for (const struct gpu_user *user = diagnosis->subject.users; user; user = user->next) {
        if (user->mentions.static_cudart && !user->package)
            count = add_runtime(
                uses, count, (struct runtime_use){user->path, NULL, user->mentions.static_cudart});
        for (const struct library *library = user->order; library; library = library->next) {
            const char *name = library_soname(library);
            if (library->file && (VENDOR_BIT(runtime_vendor(name)) & diagnosis->vendors) &&
                !(hip && hip->file == library->file))
                count = add_runtime(
                    uses, count, (struct runtime_use){library->path, library, library_major(name)});
        }
    }
    /* Most of NVIDIA's libraries hold one too, so a package's is shown only for want of another. */
    for (const struct gpu_user *user = diagnosis->subject.users; user && !count; user = user->next)
        if (user->mentions.static_cudart)
            uses[count++] = (struct runtime_use){user->path, NULL, user->mentions.static_cudart};
    return count;
}

/* They are listed by name, so that a report that is pasted somewhere gives no other away. */
const char *next_variable(size_t *position) {
    static const char *const names[] = {"LD_LIBRARY_PATH",
                                        "LD_PRELOAD",
                                        "VIRTUAL_ENV",
                                        "CONDA_PREFIX",
                                        "PYTHONPATH",
                                        "CUDA_VISIBLE_DEVICES",
                                        "CUDA_DEVICE_ORDER",
                                        "CUDA_HOME",
                                        "CUDA_PATH",
                                        "CUDA_DISABLE_PTX_JIT",
                                        "CUDA_DISABLE_JIT",
                                        "CUDA_FORCE_PTX_JIT",
                                        "CUDA_FORCE_JIT",
                                        "CUDA_MODULE_LOADING",
                                        "CUDA_MPS_PIPE_DIRECTORY",
                                        "NVIDIA_VISIBLE_DEVICES",
                                        "NVIDIA_DRIVER_CAPABILITIES",
                                        "HIP_VISIBLE_DEVICES",
                                        "ROCR_VISIBLE_DEVICES",
                                        "GPU_DEVICE_ORDINAL",
                                        "HSA_OVERRIDE_GFX_VERSION",
                                        "HSA_XNACK",
                                        "ROCM_PATH",
                                        "SLURM_JOB_GPUS"};
    while (*position < COUNT_OF(names))
        if (getenv(names[(*position)++]))
            return names[*position - 1];
    return NULL;
}

void describe_system(struct text *out) {
    struct utsname system = {0};
    uname(&system);
    text_add(out, "fatrt %d.%d.%d on %s %s %s, glibc %s%s", FATRT_VERSION_MAJOR,
             FATRT_VERSION_MINOR, FATRT_VERSION_PATCH, system.sysname, system.release,
             system.machine, gnu_get_libc_version(), is_in_container() ? ", in a container" : "");
}

bool shows_vendor(const struct diagnosis *diagnosis, enum vendor vendor) {
    return (diagnosis->vendors & VENDOR_BIT(vendor)) ||
           driver_gpus(&diagnosis->drivers[vendor])->gpu_count;
}

void describe_remedy(const struct finding *finding, struct text *out) {
    const struct text *remedy = &finding->remedy;
    if (remedy->length)
        text_add(out, "%c%s%s", toupper((unsigned char)remedy->chars[0]), remedy->chars + 1,
                 remedy->chars[remedy->length - 1] == '.' ? "" : ".");
}

void describe_action(const struct diagnosis *diagnosis, struct text *out) {
    if (first_error(diagnosis))
        describe_remedy(first_error(diagnosis), out);
    else if (diagnosis->has_unread_input)
        text_add(out, "Repair or remove the files that could not be read, which are not judged.");
    else if (diagnosis->summary && fatrt_summary_describe(diagnosis->summary)->passes)
        text_add(out, "Nothing. The driver works, and the GPU code runs here.");
    else
        text_add(out, "Nothing. The driver works, but no GPU code was found to check.");
}
