/* Walks a file of CuPy's kernel cache. */
#include "fatbin/format/cupy_cache.h"
#include "fatbin/format/elf_frame.h"
#include "fatbin/inspect/scan/walk.h"

/* CuPy takes the last byte of what NVRTC gives it for a string's NUL, and drops it. In an ELF file
 * that byte is 0, and the one that ends Python's bytes stands in for it when the file is loaded. */
static void walk_elf(const struct region *region, struct span bytes) {
    uint64_t offset = region_offset(region, bytes);
    struct region whole = *region;
    struct elf_frame frame;
    struct text ignored;
    text_clear(&ignored);
    if (!elf_frame_open(bytes, &frame, &ignored) && region->depth == 0 &&
        region->end < DECOMPRESSED_SIZE_LIMIT) {
        if (!(whole.mapping = file_add_empty_mapping(region->file)))
            return;
        blob_append(&whole.mapping->copy, region_bytes(region));
        blob_append_zeros(&whole.mapping->copy, 1);
        region->file->out_of_memory |= whole.mapping->copy.failed;
        whole.mapping->bytes = blob_span(&whole.mapping->copy);
        whole.end = whole.mapping->bytes.size;
    }
    walk_gpu_elf(&whole, &offset);
}

void walk_cupy_cache(const struct region *region, uint64_t offset) {
    struct span bytes = cupy_cache_image(region_from(region, offset));
    enum file_format format = format_of(bytes);
    if (span_starts_with(bytes, LTO_IR_MAGIC)) {
        file_add_container(region, region_offset(region, bytes));
        file_add_image(region, &(struct image){.kind = IMAGE_LTOIR,
                                               .target.vendor = VENDOR_NVIDIA,
                                               .opaque = true,
                                               .payload = bytes,
                                               .size = bytes.size});
    } else if (format == FORMAT_CUBIN || format == FORMAT_CODE_OBJECT) {
        walk_elf(region, bytes);
    } else if (format != FORMAT_UNKNOWN && format != FORMAT_HOST_ELF) {
        walk_file(region, region_offset(region, bytes));
    } else {
        file_add_problem(region, offset,
                         "it is a file of CuPy's cache, and no image follows its names");
    }
}
