/* Reads, checks and merges the inputs of `fatrt embed`. */
#include "tools/cli/embed/payload.h"

#include "fatbin/format/elf_frame.h"
#include "fatbin/inspect/write/image_set.h"
#include "tools/cli/common/command.h"
#include "tools/cli/embed/skeleton_names.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_WARNINGS = 10
};

struct reading {
    struct payload *payload;
    struct image_set images;
    const char *host_path;
};

static bool fail_too_large(const char *path) {
    return print_error("%s: with it the images pass %" PRIu64 " MiB, which is too large to link, "
                       "since a program's code and data must fit in 2 GiB.\nCompress them (nvcc "
                       "--compress-mode=size), or load them with fatrt_module_load_file.",
                       path, PAYLOAD_LIMIT >> 20);
}

static bool check_sizes(char *const *paths, size_t count) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        total += stat(paths[i], &status) == 0 ? (uint64_t)status.st_size : 0;
        if (total > PAYLOAD_LIMIT)
            return fail_too_large(paths[i]);
    }
    return true;
}

static bool add_host(struct reading *reading, const char *path, struct span file,
                     struct text *why) {
    struct payload *payload = reading->payload;
    if (!elf_check_shared_object(file, &payload->host_machine, why))
        return false;
    if (reading->host_path)
        return refuse(why,
                      "a module has one host shared object, and %s is that; link the two into one",
                      reading->host_path);
    struct agreement *agreement = &reading->images.agreement;
    size_t index = agreement->members.size / sizeof(struct member_image);
    if (!agreement_add_host(agreement, path, file, why))
        return false;
    const struct symbols *symbols = &agreement_member(agreement, index)->symbols;
    if (symbols->kernels.count + symbols->variables.count == 0)
        return refuse(why, "it is host code that exports no kernel; define host kernels with "
                           "FATRT_HOST_KERNEL from fatrt/host.h");
    reading->host_path = path;
    blob_append(&payload->host, file);
    return !payload->host.failed || refuse(why, "out of memory");
}

/* Neither the runtime nor older releases of HIP can decompress, so bundles are stored
 * uncompressed. */
static bool add_file(struct reading *reading, const char *path) {
    struct image_set *images = &reading->images;
    size_t left_out = images->host_entries_left_out;
    struct mapped_file file = {0};
    struct text why;
    text_clear(&why);
    int error = mapped_file_open(&file, path, true);
    bool added = false;
    if (error)
        text_add(&why, "cannot read it: %s", error_text(error));
    else if (format_of(file.bytes) == FORMAT_HOST_ELF)
        added = add_host(reading, path, file.bytes, &why);
    else
        added = image_set_add(images, path, &file, &why);
    bool has_changed = mapped_file_has_changed(&file);
    mapped_file_close(&file);
    if (has_changed)
        return print_error("%s: " FILE_HAS_CHANGED, path);
    if (images->host_entries_left_out > left_out)
        print_warning("%s: the host code in its bundle is left out", path);
    if (error == EFBIG ||
        images->container.size + images->bundle.payloads.size + reading->payload->host.size >
            PAYLOAD_LIMIT)
        return fail_too_large(path);
    return added || print_error("%s: %s", path, why.chars);
}

/* A missing kernel is only a warning by default. It may be meant for some devices alone, and
 * looking it up on another gives a clear error. */
static bool check_kernels(const struct agreement *agreement, bool must_be_the_same) {
    const struct member_image *member = NULL;
    struct text gap;
    size_t gaps = 0;
    bool any_can_load = false;
    for (size_t i = 0; (member = agreement_member(agreement, i)); i++) {
        any_can_load |= member->can_load;
        if (!agreement_describe_gap(agreement, member, &gap))
            continue;
        if (must_be_the_same)
            return print_error("%s. Images of one name make one module; rename one of the files",
                               gap.chars);
        if (++gaps <= MAX_WARNINGS)
            print_warning("%s", gap.chars);
    }
    if (gaps > MAX_WARNINGS)
        print_warning("%zu more images lack kernels", gaps - MAX_WARNINGS);
    return any_can_load ||
           print_error(
               "no image is a cubin, PTX, a code object, SPIR-V for amdgcnspirv or host code. The "
               "driver does not run "
               "LTO-IR or bitcode: link it first, with nvcc -dlink -dlto, nvJitLink or hipcc "
               "--hip-link.");
}

bool payload_read(struct payload *payload, char *const *paths, size_t count,
                  bool needs_same_kernels) {
    struct reading reading = {.payload = payload};
    struct image_set *images = &reading.images;
    struct text why;
    text_clear(&why);
    bool ok = check_sizes(paths, count);
    for (size_t i = 0; ok && i < count; i++)
        ok = add_file(&reading, paths[i]);
    ok = ok && (agreement_finish(&images->agreement, &why) || print_error("%s", why.chars)) &&
         check_kernels(&images->agreement, needs_same_kernels);
    if (ok) {
        bundle_write(&images->bundle, &payload->hip);
        payload->cuda = images->container;
        payload->symbols = images->agreement.merged;
        images->container = (struct blob){0};
        images->agreement.merged = (struct symbols){0};
        demangle_kernels(&payload->symbols.kernels);
        manifest_write(&payload->symbols, &payload->manifest);
    }
    image_set_free(images);
    return ok &&
           (!(payload->manifest.failed || payload->hip.failed) || print_error("out of memory"));
}

void payload_free(struct payload *payload) {
    blob_free(&payload->cuda);
    blob_free(&payload->hip);
    blob_free(&payload->host);
    blob_free(&payload->manifest);
    symbols_free(&payload->symbols);
}
