/* Declares the walkers. Each parses one format, and adds the images that it finds to the
 * fatrt_file. */
#ifndef FATBIN_INSPECT_SCAN_WALK_H
#define FATBIN_INSPECT_SCAN_WALK_H

#include "fatbin/inspect/file.h"

#define ZSTD_MAGIC "\x28\xb5\x2f\xfd"

bool walk_recognizes(struct span bytes);

/* These read from `offset` to the region's end. */
void walk_file(const struct region *region, uint64_t offset); /* of any kind that is recognized */
void walk_archive(const struct region *outer, uint64_t offset);
void walk_host_elf(const struct region *region, uint64_t offset);
void walk_bitcode(const struct region *region, uint64_t offset);
void walk_cupy_cache(const struct region *region, uint64_t offset);
void walk_kpack_archive(const struct region *outer, uint64_t offset);
/* Containers, bundles and offload binaries, with nothing but zeros between them. */
void walk_sequence(const struct region *region, uint64_t offset);
/* The same and bare images, among any other data. */
void walk_search(const struct region *outer, uint64_t offset);

/* Adds the images that a library's wrappers refer to, from the kpack archives that its section
 * .rocm_kpack_ref names. Returns false if no wrapper is kpack's. */
bool walk_kpack_library(const struct region *outer, struct span reference, struct span wrappers);

/* If the names of an LTO object's symbols show that it registers GPU code, adds that as unread and
 * returns true. */
bool walk_lto_symbols(const struct region *region, uint64_t offset, struct span names);

bool is_archive(struct span bytes);

/* These read one item that starts at `*offset`, and advance that past it. On failure they return
 * false, and have advanced it by at least one byte, to where the damage is. */
typedef bool walker(const struct region *region, uint64_t *offset);
walker walk_container, walk_bundle, walk_compressed_bundle, walk_offload_binaries, walk_gpu_elf,
    walk_zstd_frame;

/* Adds an image, and a problem if image_check rejects it. */
void walk_add_checked(const struct region *region, const struct image *image);

#endif
