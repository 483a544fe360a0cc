/* Loads the host backend's shared objects from memory, and finds their symbols. */
#include "backend/host/host_code.h"

#include "fatbin/format/image_abi.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATH_SIZE = 192
};

/* Writes the image to a memfd. Returns a descriptor above 2, or -1 with errno set. */
static int write_memfd(struct span image) {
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
static bool unique_path(int file, char path[PATH_SIZE]) {
    struct stat status;
    char process[16] = {0};
    if (fstat(file, &status) != 0 || readlink("/proc/self", process, sizeof process - 1) < 0)
        return false;
    int length = snprintf(path, PATH_SIZE, "/proc/%s/fd/", process);
    for (ino_t bits = status.st_ino; bits; bits >>= 1)
        length += snprintf(path + length, PATH_SIZE - (size_t)length, "%s", bits & 1 ? "./" : "/");
    snprintf(path + length, PATH_SIZE - (size_t)length, "%d", file);
    return true;
}

static const char *without_path(const char *message, const char *path) {
    return strncmp(message, path, strlen(path)) == 0 ? message + strlen(path) + 2 : message;
}

vendor_code host_code_load(struct span image, struct jit_state *jit, struct native_code *code) {
    char path[PATH_SIZE];
    int file = write_memfd(image);
    if (file >= 0 && unique_path(file, path)) {
        code->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (!code->library)
            snprintf(jit->errors, JIT_LOG_SIZE, "%s", without_path(dlerror(), path));
    } else {
        char buffer[128];
        snprintf(jit->errors, JIT_LOG_SIZE, "it needs a memfd and /proc: %s",
                 strerror_r(errno, buffer, sizeof buffer));
    }
    if (code->library)
        code->file = file;
    else if (file >= 0)
        close(file);
    return code->library ? VENDOR_OK : VENDOR_INVALID_IMAGE;
}

vendor_code host_code_unload(const struct native_code *code) {
    int failed = dlclose(code->library ? (void *)code->library : code->module);
    if (code->file)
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
