/* `fatrt pack`: joins images into a fatbin or an offload bundle. */
#include "fatbin/inspect/file.h"
#include "tools/cli/common/command.h"
#include "tools/cli/common/output.h"
#include "tools/cli/inspect/forgotten_output.h"

#include <fatrt/inspect.h>

static const char usage[] =
    "usage: fatrt pack -o FILE [--compress none|lz4|zstd] IMAGE...\n"
    "\n"
    "Writes one fatbin from cubins, PTX and fatbins, or one offload bundle from AMD code objects\n"
    "and bundles. They must be builds of the same kernels, since a GPU loads only one.\n"
    "\n"
    "  -o, --output FILE the fatbin or the bundle\n"
    "  --compress C      none (the default), lz4 (NVIDIA only), or zstd, which needs a driver for\n"
    "                    CUDA 12.4, or HIP 6.3\n"
    "\n"
    "example: fatrt pack -o saxpy.fatbin --compress zstd saxpy_sm90.cubin saxpy.ptx\n";

struct request {
    char *const *argv;
    const char *output, *arg_after_output;
    fatrt_compression compression;
};

static bool apply_option(void *data, int option) {
    struct request *request = data;
    if (option == 'o') {
        request->arg_after_output = request->argv[optind];
        return (request->output = optarg)[0] || print_error("-o needs a file");
    }
    return read_compression(&request->compression);
}

static bool is_fatbin(struct span bytes) {
    return format_of(bytes) == FORMAT_FATBIN;
}

static bool is_bundle(struct span bytes) {
    return format_of(bytes) == FORMAT_BUNDLE;
}

static bool add_file(fatrt_pack *pack, const char *path) {
    fatrt_file *file = NULL;
    const fatrt_image *image = NULL;
    bool added =
        (fatrt_file_open(path, 0, &file) == FATRT_OK && fatrt_pack_add(pack, file) == FATRT_OK) ||
        print_error("%s: %s", path, fatrt_inspect_error());
    for (size_t i = 0; added && (image = fatrt_file_image(file, i)); i++)
        if (image->kind == FATRT_IMAGE_HOST && image->size > 1 &&
            !file_image(file, i)->image.record.size)
            print_warning("%s: the host code in its bundle is left out", path);
    fatrt_file_close(file);
    return added;
}

static bool write_pack(const struct request *request, fatrt_pack *pack, char *const *inputs) {
    static const struct file_kind fatbin = {"a fatbin", is_fatbin};
    static const struct file_kind bundle = {"an offload bundle", is_bundle};
    const void *data = NULL;
    size_t size = 0;
    if (fatrt_pack_bytes(pack, request->compression, &data, &size) != FATRT_OK)
        return print_error("%s: %s", request->output, fatrt_inspect_error());
    struct span packed = {data, size};
    return output_may_replace(request->output, is_fatbin(packed) ? &fatbin : &bundle, inputs) &&
           (request->arg_after_output != inputs[0] ||
            forgotten_output_check(request->output, inputs, packed)) &&
           output_write_file(request->output, packed);
}

int command_pack(int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"compress", required_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct request request = {.argv = argv};
    int status = EXIT_OK;
    fatrt_pack *pack = NULL;
    if (!read_options(&(struct syntax){usage, "an IMAGE", options, apply_option, false}, argc, argv,
                      &request, &status))
        return status;
    if (!request.output) {
        print_error("-o is missing; see fatrt pack --help");
        return EXIT_ERROR;
    }
    bool done = fatrt_pack_open(&pack) == FATRT_OK || print_error("%s", fatrt_inspect_error());
    for (int i = optind; done && i < argc; i++)
        done = add_file(pack, argv[i]);
    done = done && write_pack(&request, pack, argv + optind);
    fatrt_pack_close(pack);
    return done ? EXIT_OK : EXIT_ERROR;
}
