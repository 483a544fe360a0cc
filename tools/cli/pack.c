/* `fatrt pack`: joins images into a fatbin or an offload bundle. */
#include "tools/cli/command.h"
#include "tools/cli/output.h"
#include "tools/cli/tally.h"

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
    const char *output;
    fatrt_compression compression;
    struct tally targets;
};

static bool apply_option(void *data, int option) {
    static const char *const names[] = {"none", "lz4", "zstd"};
    static const fatrt_compression values[] = {FATRT_COMPRESSION_NONE, FATRT_COMPRESSION_LZ4,
                                               FATRT_COMPRESSION_ZSTD};
    struct request *request = data;
    if (option == 'o')
        return (request->output = optarg)[0] || complain("-o needs a file");
    int choice = read_choice("--compress", names, COUNT_OF(names));
    request->compression = values[choice < 0 ? 0 : choice];
    return choice >= 0;
}

static bool is_lone_image(const char *path) {
    fatrt_file *file = NULL;
    const fatrt_image *image =
        fatrt_file_open(path, 0, &file) == FATRT_OK ? fatrt_file_image(file, 0) : NULL;
    bool is_lone = image && image->offset == 0 && image->compression == FATRT_COMPRESSION_NONE;
    fatrt_file_close(file);
    return is_lone;
}

/* `-o *.cubin` would take the first image for the output. */
static bool spares_images(const char *output, char *const *inputs) {
    struct stat status;
    if (output_is_no_file(output) || stat(output, &status) != 0)
        return true;
    for (; *inputs; inputs++)
        if (is_same_file(*inputs, &status))
            return true;
    return !is_lone_image(output) ||
           complain("%s is an image that would be lost; choose another -o, or remove it", output);
}

static bool add_file(struct request *request, fatrt_pack *pack, const char *path) {
    fatrt_file *file = NULL;
    const fatrt_image *image = NULL;
    bool added =
        (fatrt_file_open(path, 0, &file) == FATRT_OK && fatrt_pack_add(pack, file) == FATRT_OK) ||
        complain("%s: %s", path, fatrt_inspect_error());
    for (size_t i = 0; added && (image = fatrt_file_image(file, i)); i++)
        if (image->kind != FATRT_IMAGE_HOST)
            added = tally_add_image(&request->targets, image, i);
        else if (image->size > 1)
            warn_user("%s: the host code in its bundle is left out", path);
    fatrt_file_close(file);
    return added;
}

static bool write_pack(const struct request *request, fatrt_pack *pack) {
    const struct sum *target = NULL;
    const void *data = NULL;
    size_t size = 0;
    for (size_t i = 0; (target = tally_row(&request->targets, i)); i++)
        if (target->count > 1)
            warn_user("several images are %s, and only one is loaded. Link them together, or pack "
                      "them apart.",
                      target->name);
    if (fatrt_pack_bytes(pack, request->compression, &data, &size) != FATRT_OK)
        return complain("%s: %s", request->output, fatrt_inspect_error());
    return output_write_whole(request->output, (struct span){data, size});
}

int command_pack(int argc, char **argv) {
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"compress", required_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    struct request request = {0};
    int status = EXIT_FINE;
    fatrt_pack *pack = NULL;
    if (!read_options(&(struct syntax){usage, "an IMAGE", options, apply_option, false}, argc, argv,
                      &request, &status))
        return status;
    if (!request.output) {
        complain("-o is missing; see fatrt pack --help");
        return EXIT_TROUBLE;
    }
    bool done = spares_images(request.output, argv + optind) &&
                (fatrt_pack_open(&pack) == FATRT_OK || complain("%s", fatrt_inspect_error()));
    for (int i = optind; done && i < argc; i++)
        done = add_file(&request, pack, argv[i]);
    done = done && write_pack(&request, pack);
    fatrt_pack_close(pack);
    tally_free(&request.targets);
    return done ? EXIT_FINE : EXIT_TROUBLE;
}
