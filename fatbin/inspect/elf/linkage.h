/* Reads how a host file was linked: its soname, its version of cudart and its device link. */
#ifndef FATBIN_INSPECT_ELF_LINKAGE_H
#define FATBIN_INSPECT_ELF_LINKAGE_H

#include "fatbin/inspect/elf/host_file.h"
#include "fatbin/inspect/mapped_file.h"

struct linkage {
    const char *soname;     /* in the file's bytes, or "" */
    uint32_t shared_cudart; /* the major version of the libcudart that it needs, or 0 */
    uint32_t static_cudart; /* that of a static cudart, if it is 12 or later, or 0 */
    bool is_linked;         /* a shared library or a program */
    bool is_link_input;     /* an object or an archive */
    bool lacks_device_link; /* it needs a function that nvcc -dlink would have defined */
    /* The names of the relocatable kernels, external and static, that its host code refers to. */
    struct span host_references[2];
    struct blob device_links; /* the sorted file offsets of the containers that nvcc -dlink made */
};

/* All fields are empty for a file of GPU code alone. The caller frees `device_links`. */
struct linkage linkage_read(struct mapped_file *mapping);

/* Its soname, or else the name of the file at `path`, which may be null. */
static inline const char *linkage_name(const struct linkage *linkage, const char *path) {
    return linkage->soname[0] ? linkage->soname : path ? path_basename(path) : "";
}

/* Whether a device link made the container at that offset. */
bool linkage_has_device_link_at(const struct linkage *linkage, uint64_t offset);

/* Only `static_cudart`. */
uint32_t linkage_static_cudart(struct mapped_file *mapping, const struct elf_frame *frame);

/* Only `soname` and `shared_cudart`. */
struct linkage linkage_read_dynamic(const struct elf_file *file);

#endif
