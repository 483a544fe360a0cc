/* Explains why a GPU driver does not start. */
#include "util/process/start_failure.h"

#include "util/span.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OUT_OF_MEMORY = 2
};

void start_code_explain(int code, struct text *cause, struct text *remedy) {
    if (code == START_SYSTEM_NOT_READY) {
        text_add(cause, "the GPUs are joined by NVSwitch, and its fabric has not been set up");
        text_add(remedy, "start nvidia-fabricmanager, of the driver's version");
    } else if (code == OUT_OF_MEMORY) {
        text_add(cause, "the driver could not reserve its address space");
        text_add(remedy, "raise `ulimit -v`");
    } else {
        text_add(remedy,
                 "see whether the vendor's own tools work here, and what the kernel's log says");
    }
}

const char *const *visibility_variables(bool is_hip) {
    static const char *const names[] = {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                        "GPU_DEVICE_ORDINAL", "CUDA_VISIBLE_DEVICES", NULL};
    return is_hip ? names : names + COUNT_OF(names) - 2;
}

bool is_in_container(void) {
    return access("/.dockerenv", F_OK) == 0 || access("/run/.containerenv", F_OK) == 0 ||
           access("/.singularity.d", F_OK) == 0 || getenv("KUBERNETES_SERVICE_HOST") ||
           getenv("container");
}

bool has_other_kernel_driver(bool is_hip) {
    return access("/dev/dxg", F_OK) == 0 || (!is_hip && access("/dev/nvmap", F_OK) == 0);
}

bool is_of_compat_package(const char *path) {
    return strstr(path, "/compat") || strstr(path, "/cuda-compat");
}

/* The first line of a small file, or "". */
static void read_line(const char *path, char *line, size_t size) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, line, size - 1);
    if (file >= 0)
        close(file);
    line[length < 0 ? 0 : length] = '\0';
    line[strcspn(line, "\n")] = '\0';
}

struct kernel_module kernel_module_find(bool is_hip) {
    struct kernel_module module = {0};
    char line[256];
    read_line(is_hip ? "/sys/module/amdgpu/version" : "/sys/module/nvidia/version", line,
              sizeof line);
    if (!line[0] && !is_hip) /* "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15 ..." */
        read_line("/proc/driver/nvidia/version", line, sizeof line);
    for (struct span rest = span_of_string(line); rest.size && !module.version[0];) {
        struct span word = span_cut(&rest, ' ');
        if (word.size && word.data[0] >= '0' && word.data[0] <= '9')
            snprintf(module.version, sizeof module.version, "%.*s", (int)word.size, word.data);
    }
    module.is_loaded =
        line[0] || access(is_hip ? "/sys/module/amdgpu" : "/sys/module/nvidia", F_OK) == 0;
    return module;
}

/* A file, or a family of files with a number each, of which one will do. */
struct device_file {
    const char *directory, *name;
    bool is_numbered;
    const char *module;
};

static int access_error(const char *path) {
    return access(path, R_OK | W_OK) == 0 ? 0 : errno;
}

/* Returns 0 if one is usable. Otherwise `path` names one that is not. */
static int find_usable(const struct device_file *file, char path[PATH_MAX]) {
    snprintf(path, PATH_MAX, "%s/%s%s", file->directory, file->name, file->is_numbered ? "*" : "");
    if (!file->is_numbered)
        return access_error(path);
    DIR *directory = opendir(file->directory);
    int error = ENOENT;
    for (const struct dirent *entry; error && directory && (entry = readdir(directory));) {
        const char *number = after_prefix(entry->d_name, file->name);
        if (!number || number[0] < '0' || number[0] > '9')
            continue;
        snprintf(path, PATH_MAX, "%s/%s", file->directory, entry->d_name);
        error = access_error(path);
    }
    if (directory)
        closedir(directory);
    return error;
}

static void explain_forbidden(const char *path, int error, struct text *cause,
                              struct text *remedy) {
    struct stat status;
    if (error != EACCES || stat(path, &status) != 0) { /* a cgroup's refusal is EPERM */
        text_add(cause, "this job or container may not open %s", path);
        text_add(remedy, "ask the job's scheduler for a GPU, or start the container again with it");
        return;
    }
    text_add(cause, "this user may not open %s, which has the mode %03o", path,
             status.st_mode & ACCESSPERMS);
    if (status.st_gid && (status.st_mode & S_IRGRP) && (status.st_mode & S_IWGRP))
        text_add(remedy,
                 "join the group that owns it, with `sudo usermod -aG $(stat -c %%G %s) $USER` and "
                 "a new login, or with `--group-add %u` for a container",
                 path, status.st_gid);
    else
        text_add(remedy, "have the administrator give this user access to %s", path);
}

static void explain_missing(const struct device_file *file, const char *path, bool is_hip,
                            struct text *cause, struct text *remedy) {
    bool is_container = is_in_container();
    text_add(cause, "%s %s", is_container ? "this container has no" : "there is no", path);
    if (is_container)
        text_add(remedy, "start the container with the GPU, as in `docker run %s`",
                 is_hip ? "--device /dev/kfd --device /dev/dri" : "--gpus all");
    else
        text_add(remedy,
                 "load the kernel module with `sudo modprobe %s`%s; if that fails, install the "
                 "driver for this kernel",
                 file->module, is_hip ? "" : ", and run `sudo nvidia-smi` once");
}

enum device_files device_files_explain(bool is_hip, struct text *cause, struct text *remedy) {
    static const struct device_file nvidia[] = {{"/dev", "nvidiactl", false, "nvidia"},
                                                {"/dev", "nvidia", true, "nvidia"},
                                                {"/dev", "nvidia-uvm", false, "nvidia-uvm"},
                                                {0}};
    static const struct device_file amd[] = {
        {"/dev", "kfd", false, "amdgpu"}, {"/dev/dri", "renderD", true, "amdgpu"}, {0}};
    char path[PATH_MAX];
    if (has_other_kernel_driver(is_hip))
        return DEVICE_FILES_USABLE;
    for (const struct device_file *file = is_hip ? amd : nvidia; file->name; file++) {
        int error = find_usable(file, path);
        if (error == ENOENT) {
            explain_missing(file, path, is_hip, cause, remedy);
            return DEVICE_FILES_MISSING;
        }
        if (error) {
            explain_forbidden(path, error, cause, remedy);
            return DEVICE_FILES_FORBIDDEN;
        }
    }
    return DEVICE_FILES_USABLE;
}

void no_gpu_explain(bool is_hip, struct text *cause, struct text *remedy) {
    text_add(cause, "the kernel's driver shows this process no GPU");
    text_add(remedy, "ask the job's scheduler or container for a GPU; %s shows which there are",
             is_hip ? "rocminfo" : "nvidia-smi");
}
