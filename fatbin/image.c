/* One image: a piece of code for one target. Also tells inputs apart by their content. */
#include "fatbin/image.h"

#include "fatbin/compressed.h"
#include "fatbin/container.h"
#include "fatbin/elf_frame.h"
#include "fatbin/ptx.h"

enum file_format format_of(struct span bytes) {
    struct cursor cursor = cursor_at(bytes, 0);
    if (cursor_u32(&cursor) == CONTAINER_MAGIC)
        return FORMAT_FATBIN;
    if (span_starts_with(bytes, "__CLANG_OFFLOAD_BUNDLE__") || span_starts_with(bytes, "CCOB"))
        return FORMAT_AMD;
    if (!span_starts_with(bytes, ELFMAG))
        return ptx_recognize(bytes) ? FORMAT_PTX : FORMAT_UNKNOWN;
    cursor = cursor_at(bytes, offsetof(Elf64_Ehdr, e_machine));
    uint16_t machine = cursor_u16(&cursor);
    return machine == EM_CUDA ? FORMAT_CUBIN : machine == EM_AMDGPU ? FORMAT_AMD : FORMAT_HOST_ELF;
}

bool refuse_format(struct span bytes, struct text *why) {
    static const struct {
        const char *magic, *advice;
    } mistakes[] = {
        {"!<arch>", "it is an archive; compile the kernels with nvcc -fatbin"},
        {"BC\xc0\xde", "it is LLVM bitcode; compile it to PTX or a cubin first"},
        {"\x1f\x8b", "it is gzip data; decompress it first"},
        {"\x28\xb5\x2f\xfd", "it is zstd data; decompress it first"},
        {"version https://git-lfs", "it is a Git LFS pointer; run git lfs pull"},
    };
    if (bytes.size == 0)
        return refuse(why, "it is empty");
    if (format_of(bytes) == FORMAT_AMD)
        return refuse(why, "it is AMD GPU code, which this release cannot run");
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        if (span_starts_with(bytes, mistakes[i].magic))
            return refuse(why, "%s", mistakes[i].advice);
    return refuse(why, "it is not a fatbin, a cubin, PTX (which starts with .version) or a shared "
                       "object; compile CUDA source with nvcc -fatbin first");
}

void image_name(const struct image *image, struct text *out) {
    static const char *const kinds[] = {[IMAGE_UNKNOWN] = "an unknown kind of image for",
                                        [IMAGE_CUBIN] = "cubin",
                                        [IMAGE_PTX] = "PTX",
                                        [IMAGE_LTOIR] = "LTO-IR"};
    const char suffix[] = {image->target.suffix, '\0'};
    text_add(out, "%s sm_%u%s", kinds[image->kind], image->target.number, suffix);
}

bool image_check(const struct image *image, struct text *why) {
    struct elf_frame frame;
    struct image described;
    if (image->opaque)
        return true;
    if (image->compression != COMPRESSION_NONE)
        return compressed_check(image, why);
    if (image->kind == IMAGE_CUBIN)
        return elf_frame_open(image->payload, &frame, why) &&
               (frame.header.e_machine == EM_CUDA ||
                refuse(why, "its ELF header is not a cubin's"));
    return image->kind != IMAGE_PTX || ptx_describe(image->payload, &described, why);
}
