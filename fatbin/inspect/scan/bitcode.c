/* Tells the GPU's bitcode from an object that was built with the host's LTO. Such an object keeps
 * its fatbin inside the compiler's own encoding, so only its symbols show that it has one. */
#include "fatbin/inspect/scan/walk.h"

bool walk_lto_symbols(const struct region *region, uint64_t offset, struct span names) {
    static const struct {
        const char *name;
        enum vendor vendor;
    } signs[] = {{"__cudaRegisterFatBinary", VENDOR_NVIDIA},
                 {"__cudaRegisterLinkedBinary", VENDOR_NVIDIA},
                 {"__hipRegisterFatBinary", VENDOR_AMD},
                 {"llvm.embedded.object", VENDOR_OTHER}, /* an offload binary */
                 {"fatrt_embedded_register", VENDOR_OTHER}};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (mapped_file_find(region->mapping, names, signs[i].name)) {
            file_add_unread(
                region, offset, signs[i].vendor,
                "it was built with the host's LTO, which hides its GPU code until it is "
                "linked; use the linked file, or compile it with -fno-lto");
            return true;
        }
    return false;
}

/* Bitcode's architecture needs a bitcode reader, so we find only the vendor. Its symbols' names and
 * its triple are plain text. The host's comes first, since a fatbin in it may be plain by chance.
 */
void walk_bitcode(const struct region *region, uint64_t offset) {
    static const char *const triples[] = {"nvptx64-nvidia-cuda", "-amd-amdhsa"};
    struct span bytes = region_from(region, offset);
    if (walk_lto_symbols(region, offset, bytes))
        return;
    for (size_t i = 0; i < COUNT_OF(triples); i++)
        if (mapped_file_find(region->mapping, bytes, triples[i])) {
            file_add_container(region, offset);
            file_add_image(region, &(struct image){.kind = IMAGE_BITCODE,
                                                   .target.vendor = i ? VENDOR_AMD : VENDOR_NVIDIA,
                                                   .payload = bytes,
                                                   .size = bytes.size});
            return;
        }
}
