/* The internal form of a fatrt_file: the containers, images and problems found in it. The walkers
 * in scan/ add to it, and the public calls read it. */
#ifndef FATBIN_INSPECT_FILE_H
#define FATBIN_INSPECT_FILE_H

#include "fatbin/format/image.h"
#include "fatbin/inspect/codec/decompress.h"
#include "fatbin/inspect/mapped_file.h"

#include <fatrt/inspect.h>

enum {
    MAX_NESTING = 8 /* of archives */
};

struct found_image {
    fatrt_image info;
    struct image image;
    struct mapped_file *mapping; /* its container's, unless it lies in a kpack archive */
    uint64_t offset_in_bundle; /* its offset in its compressed bundle, once that is decompressed */
    bool suffix_is_unread;     /* it was not decompressed, so its target may lack an `a` */
    struct image_digest *_Atomic digest, *_Atomic symbols_digest; /* once a check has read it */
};

struct found_container {
    fatrt_container info;
    struct mapped_file *mapping;
    struct image compressed; /* of the kind IMAGE_COMPRESSED_BUNDLE if it is one */
    uint64_t size;           /* of a whole fatbin container or bundle that stands alone; else 0 */
    struct span record;      /* its prune record, as long as the file lasts */
    bool is_ptx_file;        /* a PTX file, not yet normalized */
    bool is_program_data;    /* no compiler's constructor registers it */
    bool is_from_one_source; /* a compiler built all its images from one translation unit */
    const char *flaw;        /* why the driver rejects that PTX file as it is, or null */
};

struct fatrt_file {
    fatrt_file_info info;
    uint32_t flags;
    const char *path;           /* null for memory */
    struct mapped_file mapping; /* heads the list of the other files that its images lie in */
    struct blob images, containers, problems, strings, records; /* arrays */
    struct decompressor decompressor;                           /* while the file is being opened */
    uint64_t wasted; /* bytes read for matches of a magic number that proved false */
    bool out_of_memory;
};

/* The part of a mapped file that is being walked. Offsets count from the start of the mapping. */
struct region {
    fatrt_file *file;
    struct mapped_file *mapping;
    uint64_t end;
    const char *member, *section;
    bool relocatable;
    bool is_program_data, is_from_one_source; /* for the containers that are found here */
    bool searching; /* data that does not parse is skipped, and is not a problem */
    unsigned depth;
};

/* What a mapping notes about its reads is atomic, so a shared file's may be used. */
static inline struct mapped_file *file_mapping(const fatrt_file *file) {
    return (struct mapped_file *)(uintptr_t)&file->mapping;
}

static inline struct span region_bytes(const struct region *region) {
    return span_slice(region->mapping->bytes, 0, region->end);
}

static inline struct span region_from(const struct region *region, uint64_t offset) {
    return span_from(region_bytes(region), offset);
}

static inline uint64_t region_skip_zeros(const struct region *region, uint64_t offset) {
    return mapped_file_skip_zeros(region->mapping, region_bytes(region), offset);
}

static inline uint64_t region_offset(const struct region *region, struct span part) {
    return (uintptr_t)part.data - (uintptr_t)region->mapping->bytes.data;
}

static inline size_t end_of_images(const fatrt_container *container) {
    return container->first_image + container->image_count;
}

/* Like fatrt_file_open_memory, for the bytes of a mapping that stays the caller's. */
fatrt_status file_open_view(const struct mapped_file *mapping, fatrt_file **file);

/* Null past the last. */
struct found_image *file_image(const fatrt_file *file, size_t index);
struct found_container *file_container(const fatrt_file *file, size_t index);

/* The prune records that say something of the whole file. Null past the last. */
static inline const struct span *file_record(const fatrt_file *file, size_t index) {
    return blob_item(&file->records, index, sizeof(struct span));
}

/* Notes a prune record, if `record` is not empty, and returns a copy. */
struct span file_add_record(fatrt_file *file, struct span record);

/* A copy that lasts as long as the file. */
const char *file_keep_string(fatrt_file *file, struct span text);

/* Starts a container, which the images added next belong to. Both give null if memory ran out. */
struct found_container *file_add_container(const struct region *region, uint64_t offset);
struct found_image *file_add_image(const struct region *region, const struct image *image);

/* Adds a container for GPU code that is there and cannot be read. Its image has the vendor, if that
 * is known. */
void file_add_unread(const struct region *region, uint64_t offset, enum vendor vendor,
                     const char *why);

/* These add bytes outside the file that its images may lie in. The first gives null if memory ran
 * out, and the second an errno value. The third closes the one that was added last. */
struct mapped_file *file_add_empty_mapping(fatrt_file *file);
int file_add_mapping(fatrt_file *file, const char *path, struct mapped_file **mapping);
void file_drop_mapping(fatrt_file *file);

/* Removes the last container, with its images. */
void file_drop_container(fatrt_file *file);

/* Does nothing while searching. Returns false. */
bool file_add_problem(const struct region *region, uint64_t offset, const char *format, ...)
    PRINTF_LIKE(3);

#endif
