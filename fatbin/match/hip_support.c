/* Which forms of AMD code each version of HIP can load. docs/hip.md says how each is known. */
#include "fatbin/match/hip_support.h"

#include "fatbin/format/amd/code_object.h"

void hip_release_name(uint32_t version, struct text *out) {
    if (version == HIP_UNKNOWN_OLD_RELEASE)
        text_add(out, "this HIP");
    else
        text_add(out, "HIP %u.%u", version / HIP_RELEASE(1, 0),
                 version % HIP_RELEASE(1, 0) / HIP_RELEASE(0, 1));
}

static bool is_too_new(uint32_t version, const struct image *image, struct text *cause,
                       struct text *remedy) {
    unsigned newest = version < HIP_RELEASE(5, 3) ? 4 : version < HIP_RELEASE(6, 3) ? 5 : 6;
    struct image described;
    struct text ignored;
    text_clear(&ignored);
    if (version == HIP_UNKNOWN_OLD_RELEASE ||
        !code_object_describe(image->payload, &described, &ignored) ||
        described.version_major <= newest)
        return false;
    text_add(cause, "its code object has version %u, and ", described.version_major);
    hip_release_name(version, cause);
    text_add(cause, " loads none above %u", newest);
    text_add(remedy, "Compile it with -mcode-object-version=%u%s, or use a newer HIP.", newest,
             strstr(described.target.processor, "-generic") ? " for the GPU's own target" : "");
    return true;
}

static bool cannot_decompress(uint32_t version, const struct image *bundle, struct text *cause,
                              struct text *remedy) {
    bool reads_any = version >= HIP_RELEASE(6, 3);
    if (reads_any && bundle->version_major > 1 &&
        (bundle->version_major == 2 || version >= HIP_RELEASE(6, 4)))
        return false;
    text_add(cause, "it is a compressed bundle of version %u, which ", bundle->version_major);
    hip_release_name(version, cause);
    text_add(cause, " cannot read");
    text_add(remedy, "Compile it without --offload-compress%s.",
             reads_any ? ", or with COMPRESSED_BUNDLE_FORMAT_VERSION=2 in the environment" : "");
    return true;
}

static bool cannot_compile(uint32_t version, struct text *cause, struct text *remedy) {
    if (version >= HIP_RELEASE(6, 4))
        return false;
    text_add(cause, "its only code for this GPU is SPIR-V, which ");
    hip_release_name(version, cause);
    text_add(cause, " cannot compile");
    text_add(remedy, "Use HIP 6.4 or later, or add the GPU's own target with --offload-arch.");
    return true;
}

bool hip_cannot_load(uint32_t version, const struct image *image, struct text *cause,
                     struct text *remedy) {
    switch (image->kind) {
    case IMAGE_CODE_OBJECT:
        return is_too_new(version, image, cause, remedy);
    case IMAGE_COMPRESSED_BUNDLE:
        return cannot_decompress(version, image, cause, remedy);
    case IMAGE_SPIRV:
        return cannot_compile(version, cause, remedy);
    default:
        return false;
    }
}
