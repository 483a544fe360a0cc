/* Describes an image, which is the code for one target, and detects a file's format from its
 * content. */
#include "fatbin/format/image.h"

#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/amd/code_object.h"
#include "fatbin/format/amd/spirv.h"
#include "fatbin/format/compressed.h"
#include "fatbin/format/cupy_cache.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/format/nvidia/lto_ir.h"
#include "fatbin/format/nvidia/ptx.h"
#include "fatbin/format/nvidia/tile_ir.h"

enum file_format format_of(struct span bytes) {
    struct cursor cursor = cursor_at(bytes, 0);
    if (cursor_u32(&cursor) == CONTAINER_MAGIC)
        return FORMAT_FATBIN;
    if (span_starts_with(bytes, BUNDLE_MAGIC) || span_starts_with(bytes, COMPRESSED_BUNDLE_MAGIC))
        return FORMAT_BUNDLE;
    if (!span_starts_with(bytes, ELFMAG))
        return ptx_recognize(bytes) ? FORMAT_PTX : FORMAT_UNKNOWN;
    cursor = cursor_at(bytes, offsetof(Elf64_Ehdr, e_machine));
    uint16_t machine = cursor_u16(&cursor);
    return machine == EM_CUDA     ? FORMAT_CUBIN
           : machine == EM_AMDGPU ? FORMAT_CODE_OBJECT
                                  : FORMAT_HOST_ELF;
}

enum image_kind image_kind_of(struct span bytes) {
    enum file_format format = format_of(bytes);
    return format == FORMAT_CUBIN                   ? IMAGE_CUBIN
           : format == FORMAT_PTX                   ? IMAGE_PTX
           : format == FORMAT_CODE_OBJECT           ? IMAGE_CODE_OBJECT
           : span_starts_with(bytes, BITCODE_MAGIC) ? IMAGE_BITCODE
           : span_starts_with(bytes, SPIRV_MAGIC)   ? IMAGE_SPIRV
           : span_starts_with(bytes, TILE_IR_MAGIC) ? IMAGE_TILEIR
                                                    : IMAGE_UNKNOWN;
}

const char *format_advice(struct span bytes) {
    static const struct {
        const char *magic, *advice;
    } mistakes[] = {
        {"!<arch>", "it is an archive; compile the kernels with nvcc -fatbin"},
        {BITCODE_MAGIC, "it is LLVM bitcode; compile it to PTX, a cubin or a code object first"},
        {SPIRV_MAGIC,
         "it is a bare SPIR-V module, and HIP loads SPIR-V only from an offload bundle; pass the "
         "bundle that it came from, or build one with hipcc --genco --offload-arch=amdgcnspirv"},
        {TILE_IR_MAGIC, "it is bare Tile IR; compile it with tileiras, or build a fatbin with nvcc "
                        "--tilefatbin"},
        {LTO_IR_MAGIC, "it is LTO-IR; link it first, with fatrt embed or fatrt_module_link"},
        {KPACK_MAGIC, "it is a kpack archive; take its images out with fatrt extract"},
        {OFFLOAD_MAGIC, "it is an LLVM offload binary; take its images out with fatrt extract"},
        {"\x1f\x8b", "it is gzip data; decompress it first"},
        {"\x28\xb5\x2f\xfd", "it is zstd data; decompress it first"},
        {"PK\3\4", "it is a zip file; unpack it first"},
        {"version https://git-lfs", "it is a Git LFS pointer; run git lfs pull"},
    };
    if (bytes.size == 0)
        return "it is empty";
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        if (span_starts_with(bytes, mistakes[i].magic))
            return mistakes[i].advice;
    return cupy_cache_recognize(bytes)
               ? "it is a file of CuPy's cache; take its image out with fatrt extract"
               : NULL;
}

bool refuse_format(struct span bytes, struct text *why) {
    if (format_advice(bytes))
        return refuse(why, "%s", format_advice(bytes));
    return refuse(why, "it is not a fatbin, a cubin, PTX (which starts with .version), an AMD code "
                       "object, an offload bundle or a shared object; compile source with nvcc "
                       "-fatbin or hipcc --genco first");
}

void image_name(const struct image *image, struct text *out) {
    static const char *const kinds[] = {[IMAGE_UNKNOWN] = "an unknown kind of image for",
                                        [IMAGE_CUBIN] = "cubin",
                                        [IMAGE_PTX] = "PTX",
                                        [IMAGE_LTOIR] = "LTO-IR",
                                        [IMAGE_CODE_OBJECT] = "code object",
                                        [IMAGE_BITCODE] = "bitcode",
                                        [IMAGE_HOST] = "host code",
                                        [IMAGE_SPIRV] = "SPIR-V",
                                        [IMAGE_TILEIR] = "Tile IR"};
    if (image->kind == IMAGE_COMPRESSED_BUNDLE)
        text_add(out, "a compressed bundle");
    else
        text_add(out, "%s %s", kinds[image->kind], target_name(&image->target).chars);
}

bool image_check(const struct image *image, struct text *why) {
    struct elf_frame frame;
    struct image described;
    if (image->opaque || bundle_is_unbounded(image) || image->part.index)
        return true;
    if (image->compression != COMPRESSION_NONE)
        return compressed_check(image, why);
    if (image->kind == IMAGE_CUBIN)
        return elf_frame_open(image->payload, &frame, why) &&
               (frame.header.e_machine == EM_CUDA ||
                refuse(why, "its ELF header is not a cubin's"));
    if (image->kind == IMAGE_CODE_OBJECT)
        return code_object_describe(image->payload, &described, why);
    if (image->kind == IMAGE_SPIRV)
        return spirv_check(image->payload, why);
    if (image->kind == IMAGE_TILEIR)
        return tile_ir_describe(image->payload, &described, why);
    if (image->id.size && image->kind == IMAGE_UNKNOWN &&
        span_is_zero(span_from(image->payload, offsetof(Elf64_Ehdr, e_machine) + 1)))
        return refuse(why, "it is cut short: an entry is blank");
    return image->kind != IMAGE_PTX || ptx_describe(image->payload, &described, why);
}
