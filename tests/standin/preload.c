/* Overrides the calls of libc and libdrm through which AMD's runtime finds the kernel driver. */
#include "standin.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define SYSFS "/sys/devices/virtual/kfd/kfd/topology"

void stop(const char *format, ...) {
    va_list values;
    va_start(values, format);
    dprintf(2, "stand-in stopped: ");
    vdprintf(2, format, values);
    dprintf(2, "\n");
    va_end(values);
    _exit(STOP_STATUS);
}

void *allocate_zeroed(size_t size) {
    void *block = calloc(1, size ? size : 1);
    if (!block)
        stop("no memory for %zu bytes", size);
    return block;
}

uint64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* These are looked up early, since dlsym blocks while another thread is in dlopen or dlclose. */
static FILE *(*next_fopen)(const char *, const char *);
static DIR *(*next_opendir)(const char *);

__attribute__((constructor)) static void find_next(void) {
    next_fopen = dlsym(RTLD_NEXT, "fopen");
    next_opendir = dlsym(RTLD_NEXT, "opendir");
}

/* TOPOLOGY is the path of the directory `topology`, and the build defines it. */
static const char *redirect(const char *path, char redirected[PATH_MAX]) {
    if (!next_opendir)
        find_next();
    if (strncmp(path, SYSFS, strlen(SYSFS)) != 0)
        return path;
    snprintf(redirected, PATH_MAX, "%s%s", TOPOLOGY, path + strlen(SYSFS));
    return redirected;
}

EXPORT FILE *fopen(const char *path, const char *mode) {
    char redirected[PATH_MAX];
    path = redirect(path, redirected);
    return next_fopen(path, mode);
}

EXPORT DIR *opendir(const char *path) {
    char redirected[PATH_MAX];
    path = redirect(path, redirected);
    return next_opendir(path);
}

EXPORT int open(const char *path, int flags, ...) {
    if (strcmp(path, "/dev/kfd") == 0 || strcmp(path, "/dev/dri/renderD128") == 0)
        return driver_open();
    va_list rest;
    va_start(rest, flags);
    int mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, int) : 0;
    va_end(rest);
    return openat(AT_FDCWD, path, flags, mode);
}

EXPORT int ioctl(int descriptor, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *arguments = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !driver_owns(descriptor))
        return (int)syscall(SYS_ioctl, descriptor, request, arguments);
    int error = driver_ioctl(request, arguments);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

/* The runtime asks libdrm only for the device's name, family and clock. */
EXPORT int drmOpenRender(int minor) {
    (void)minor;
    return driver_open();
}

EXPORT int drmClose(int descriptor) {
    return close(descriptor);
}

EXPORT int amdgpu_device_initialize(int descriptor, uint32_t *major, uint32_t *minor,
                                    void **device) {
    static char the_device;
    (void)descriptor;
    *major = 3;
    *minor = 49;
    *device = &the_device;
    return 0;
}

EXPORT int amdgpu_device_deinitialize(void *device) {
    (void)device;
    return 0;
}

EXPORT int amdgpu_device_get_fd(void *device) {
    (void)device;
    return driver_open();
}

EXPORT const char *amdgpu_get_marketing_name(void *device) {
    (void)device;
    return "Stand-in gfx90a";
}

/* This is the start of libdrm's struct amdgpu_gpu_info. */
struct gpu_info {
    uint32_t chip[3], family;
    uint64_t flags_and_clocks[3];
    uint32_t engines_and_pipes[8];
    uint32_t counter_kilohertz;
};

EXPORT int amdgpu_query_gpu_info(void *device, struct gpu_info *info) {
    (void)device;
    memset(info, 0, offsetof(struct gpu_info, counter_kilohertz));
    info->family = 141; /* Every gfx9 GPU has this family. */
    info->counter_kilohertz = COUNTER_KILOHERTZ;
    return 0;
}
