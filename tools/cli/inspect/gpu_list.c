/* Builds the list of GPUs that `fatrt check` checks against. */
#include "tools/cli/inspect/gpu_list.h"

#include "tools/cli/common/command.h"

#include <fatrt/fatrt.h>

#include <stdlib.h>
#include <string.h>

static bool add(struct gpus *gpus, const char *name) {
    fatrt_gpu_info gpu = {.struct_size = sizeof gpu};
    if (fatrt_gpu_parse(name, &gpu) != FATRT_OK)
        return print_error("--gpu: %s", fatrt_inspect_error());
    for (size_t i = 0; i < gpus->count; i++)
        if (strcmp(gpus->list[i].name, gpu.name) == 0)
            return true;
    if (gpus->count == MAX_GPUS)
        return print_error("--gpu takes up to %d GPUs", MAX_GPUS);
    if (!gpu.is_known)
        print_warning("the GPU %s is unknown to this fatrt, so only the general rules are applied",
                      gpu.name);
    gpus->list[gpus->count++] = gpu;
    return true;
}

bool gpus_add_list(struct gpus *gpus, const char *names) {
    static const char separators[] = ",; \t\r\n\"'";
    char *copy = strdup(names);
    char *rest = NULL;
    char *name = copy ? strtok_r(copy, separators, &rest) : NULL;
    bool added = name || add(gpus, names); /* to get the error message */
    for (; added && name; name = strtok_r(NULL, separators, &rest))
        added = add(gpus, name);
    free(copy);
    return added;
}

bool gpus_add_local(struct gpus *gpus, uint32_t *driver_version) {
    struct text reasons;
    text_clear(&reasons);
    for (fatrt_backend backend = FATRT_BACKEND_CUDA; backend <= FATRT_BACKEND_HIP; backend++) {
        fatrt_device_info device = {.struct_size = sizeof device};
        int count = 0;
        if (fatrt_device_count(backend, &count) != FATRT_OK) {
            const char *reason = strchr(fatrt_error_message(), ' ') + 1;
            text_add(&reasons, "%s%.*s", reasons.length ? "\n" : "", (int)strcspn(reason, "\n"),
                     reason);
        }
        for (int i = 0; i < count; i++) {
            if (fatrt_device_describe(backend, i, &device) != FATRT_OK)
                return print_error("%s", fatrt_error_message());
            if (!add(gpus, device.target))
                return false;
            if (backend == FATRT_BACKEND_CUDA && *driver_version == 0)
                *driver_version = device.driver_version;
        }
    }
    return gpus->count ||
           print_error("this machine has no usable GPU; name one, as in --gpu sm_90\n%s",
                       reasons.chars);
}
