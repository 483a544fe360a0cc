/* The sections in which compilers put GPU code in a host file, and the wrappers that point to it.
 */
#ifndef FATBIN_FORMAT_HOST_SECTIONS_H
#define FATBIN_FORMAT_HOST_SECTIONS_H

#include <stdbool.h>
#include <string.h>

#define CUDA_CODE_SECTION ".nv_fatbin"
#define CUDA_RELOCATABLE_SECTION "__nv_relfatbin"
#define HIP_CODE_SECTION ".hip_fatbin"
/* Where clang's new offload driver keeps device code until it links. */
#define OFFLOADING_SECTION ".llvm.offloading"

#define CUDA_WRAPPER_SECTION ".nvFatBinSegment"
#define TILE_WRAPPER_SECTION ".nvFatBinSegmentAlt"
#define HIP_WRAPPER_SECTION ".hipFatBinSegment"

/* Where `fatrt embed` puts its tables. */
#define MANIFEST_SECTION ".fatrt_manifest"

/* The first word of the wrapper, the struct through which a compiler's host code points to its
 * fatbin. */
enum {
    CUDA_WRAPPER_MAGIC = 0x466243b1,
    HIP_WRAPPER_MAGIC = 0x48495046,
    KPACK_WRAPPER_MAGIC = 0x4b504948 /* it points to the names of kpack archives */
};

/* Whether the section holds nothing but fatbin containers or offload bundles. */
static inline bool is_container_section(const char *name) {
    return strcmp(name, CUDA_CODE_SECTION) == 0 || strcmp(name, CUDA_RELOCATABLE_SECTION) == 0 ||
           strcmp(name, HIP_CODE_SECTION) == 0;
}

#endif
