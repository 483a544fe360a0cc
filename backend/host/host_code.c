/* Loads the host backend's shared objects from memory, and finds their symbols. */
#include "backend/host/host_code.h"

#include "fatbin/format/image_abi.h"
#include "util/process/descriptors.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATH_SIZE = 192
};

/* Writes the image to a memfd. Returns a descriptor above 2, or -1 with errno set. */
static int write_memfd(struct span image) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && image.size > limit.rlim_cur) {
        errno = EFBIG; /* the write would raise SIGXFSZ */
        return -1;
    }
    int first = memfd_create("fatrt-host-kernels", MFD_CLOEXEC);
    if (first < 0)
        return -1;
    int file = fcntl(first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(first);
    while (file >= 0 && image.size) {
        ssize_t count = write(file, image.data, image.size);
        if (count < 0 && errno != EINTR) {
            close(file);
            return -1;
        }
        image = span_from(image, count < 0 ? 0 : (size_t)count);
    }
    return file;
}

/* dlopen identifies an object by its path, and keeps some objects after dlclose, so a reused
 * descriptor number could find an old object. The path therefore also encodes the inode's bits, as
 * "/" and "./". It uses the process id, since in a debugger /proc/self is the debugger. */
static bool unique_path(int file, uint64_t inode, char path[PATH_SIZE]) {
    char process[16] = {0};
    if (readlink("/proc/self", process, sizeof process - 1) < 0)
        return false;
    int length = snprintf(path, PATH_SIZE, "/proc/%s/fd/", process);
    for (uint64_t bits = inode; bits; bits >>= 1)
        length += snprintf(path + length, PATH_SIZE - (size_t)length, "%s", bits & 1 ? "./" : "/");
    snprintf(path + length, PATH_SIZE - (size_t)length, "%d", file);
    return true;
}

static const char *without_path(const char *message, const char *path) {
    return strncmp(message, path, strlen(path)) == 0 ? message + strlen(path) + 2 : message;
}

/* 0 unless the descriptor is a memfd, the only regular file that has no link and takes seals. */
static uint64_t memfd_inode(int file) {
    struct stat status;
    return fstat(file, &status) == 0 && status.st_nlink == 0 && fcntl(file, F_GET_SEALS) >= 0
               ? status.st_ino
               : 0;
}

static vendor_code explain_system_error(int error, struct jit_state *jit) {
    char buffer[128];
    snprintf(jit->errors, JIT_LOG_SIZE, "%s: %s",
             error == EFBIG ? "it is larger than the file size limit (ulimit -f) lets a memfd be"
             : error == EMFILE || error == ENFILE ? "it needs two file descriptors (ulimit -n)"
                                                  : "it needs a memfd and /proc",
             strerror_r(error, buffer, sizeof buffer));
    return error == ENOMEM ? VENDOR_OUT_OF_MEMORY : VENDOR_OPERATING_SYSTEM;
}

static vendor_code open_memfd(struct native_code *code, struct jit_state *jit) {
    char path[PATH_SIZE];
    code->file_inode = memfd_inode(code->file);
    if (!unique_path(code->file, code->file_inode, path))
        return explain_system_error(errno, jit);
    code->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (code->library)
        return VENDOR_OK;
    snprintf(jit->errors, JIT_LOG_SIZE, "%s", without_path(dlerror(), path));
    int error = descriptor_shortage();
    return error ? explain_system_error(error, jit) : VENDOR_INVALID_IMAGE;
}

/* The memfd stays open, so that a debugger can read the symbols. */
vendor_code host_code_load(struct span image, struct jit_state *jit, struct native_code *code) {
    code->file = write_memfd(image);
    if (code->file < 0)
        return explain_system_error(errno, jit);
    vendor_code result = open_memfd(code, jit);
    if (result)
        close(code->file);
    return result;
}

/* A daemon closes every descriptor, and the number may be another file's by now. */
vendor_code host_code_unload(const struct native_code *code) {
    int failed = dlclose(code->library ? (void *)code->library : code->module);
    if (code->file_inode && memfd_inode(code->file) == code->file_inode)
        close(code->file);
    return failed ? VENDOR_INVALID_HANDLE : VENDOR_OK;
}

vendor_code host_code_module(const struct native_code *code, struct native_module **module) {
    *module = code->library ? (struct native_module *)code->library : code->module;
    return VENDOR_OK;
}

static vendor_code find_symbol(struct native_module *module, const char *prefix, const char *name,
                               void **address) {
    size_t size = strlen(prefix) + strlen(name) + 1;
    char *symbol = malloc(size);
    if (!symbol)
        return VENDOR_OUT_OF_MEMORY;
    snprintf(symbol, size, "%s%s", prefix, name);
    *address = dlsym(module, symbol);
    dlerror(); /* clear it, so that the program's dlerror does not see it */
    free(symbol);
    return *address ? VENDOR_OK : VENDOR_NOT_FOUND;
}

vendor_code host_module_variable(struct native_module *module, const char *name, void **address,
                                 size_t *size) {
    vendor_code code = find_symbol(module, "", name, address);
    if (code)
        return code;
    /* dlsym also finds functions, and whatever the object's dependencies define. */
    Dl_info info;
    struct link_map *ours = NULL;
    struct link_map *definer = NULL;
    Elf64_Sym *symbol = NULL;
    if (dlinfo(module, RTLD_DI_LINKMAP, (void *)&ours) != 0 ||
        !dladdr1(*address, &info, (void **)&definer, RTLD_DL_LINKMAP) || definer != ours ||
        !dladdr1(*address, &info, (void **)&symbol, RTLD_DL_SYMENT) || !symbol ||
        ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
        return VENDOR_NOT_FOUND;
    *size = symbol->st_size;
    return VENDOR_OK;
}

vendor_code host_kernel_find(struct native_kernel *kernel) {
    void *address = NULL;
    vendor_code code = find_symbol(kernel->module, HOST_KERNEL_PREFIX, kernel->name, &address);
    kernel->function = address;
    return code;
}

vendor_code host_kernel_param_size(const struct native_kernel *kernel, size_t index, size_t *size) {
    void *table = NULL;
    vendor_code code = find_symbol(kernel->module, HOST_PARAMS_PREFIX, kernel->name, &table);
    if (code)
        return code == VENDOR_NOT_FOUND ? VENDOR_NOT_SUPPORTED : code;
    *size = ((const uint32_t *)table)[index];
    return *size ? VENDOR_OK : VENDOR_NOT_FOUND;
}
