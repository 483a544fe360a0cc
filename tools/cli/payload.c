/* Reads the inputs of `fatrt embed`. */
#include "tools/cli/payload.h"

#include "fatbin/container.h"
#include "fatbin/elf_frame.h"
#include "fatbin/inspect/pack.h"
#include "tools/cli/agreement.h"
#include "tools/cli/command.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

struct gathering {
    struct payload *payload;
    struct image_record *records;
    size_t count;
    const char *host_path;
    struct bundle_writer bundle;
};

static bool refuse_size(const char *path) {
    return complain("%s: with it the images pass %" PRIu64 " MiB, which is too large to link, "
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
            return refuse_size(paths[i]);
    }
    return true;
}

static struct image_record *add_record(struct gathering *gathering, const char *path,
                                       struct text *why) {
    struct image_record *records =
        reallocarray(gathering->records, gathering->count + 1, sizeof *records);
    if (!records) {
        refuse(why, "out of memory");
        return NULL;
    }
    gathering->records = records;
    records[gathering->count] = (struct image_record){.path = path};
    return &records[gathering->count++];
}

static bool add_host(struct gathering *gathering, const char *path, struct blob *file,
                     struct text *why) {
    struct payload *payload = gathering->payload;
    if (!elf_check_shared_object(blob_span(file), &payload->host_machine, why))
        return false;
    if (gathering->host_path)
        return refuse(why,
                      "a module has one host shared object, and %s is that; link the two into one",
                      gathering->host_path);
    struct image_record *record = add_record(gathering, path, why);
    if (!record || !symbols_read_host(blob_span(file), &record->symbols, why))
        return false;
    if (record->symbols.kernels.count == 0)
        warn_user("%s is host code that exports no kernel; define host kernels with "
                  "FATRT_HOST_KERNEL from fatrt/host.h",
                  path);
    record->host = true;
    gathering->host_path = path;
    payload->host = *file;
    *file = (struct blob){0};
    return true;
}

static bool record_image(struct gathering *gathering, const char *path, const struct image *image,
                         struct text *why) {
    struct image_record *record = add_record(gathering, path, why);
    if (!record)
        return false;
    record->image = *image;
    if (symbols_read_image(image, &record->symbols, why))
        return true;
    text_add(why, " (");
    image_name(image, why);
    return refuse(why, ")");
}

struct recorder {
    struct pack_observer observer;
    struct gathering *gathering;
    const char *path;
};

static bool see_amd_image(struct pack_observer *self, const struct image *image, struct text *why) {
    const struct recorder *recorder = (const struct recorder *)self;
    if (image->kind == IMAGE_HOST && image->size > 1)
        warn_user("%s: the host code in its bundle is left out", recorder->path);
    return image->kind == IMAGE_HOST ||
           record_image(recorder->gathering, recorder->path, image, why);
}

/* The runtime has no decompressor, and older releases of HIP have none, so bundles are stored
 * plain. */
static bool add_amd(struct gathering *gathering, const char *path, struct span bytes,
                    struct text *why) {
    struct recorder recorder = {{see_amd_image}, gathering, path};
    fatrt_file *file = NULL;
    bool added = fatrt_file_open_memory(bytes.data, bytes.size, 0, &file) == FATRT_OK
                     ? pack_amd_file(file, &gathering->bundle, &recorder.observer, why)
                     : refuse(why, "%s", fatrt_inspect_error());
    fatrt_file_close(file);
    return added;
}

static bool add_nvidia(struct gathering *gathering, const char *path, struct span bytes,
                       struct text *why) {
    struct blob *container = &gathering->payload->cuda;
    size_t old_size = container->size;
    if (!container_add_file(container, bytes, why))
        return false;
    struct container_reader reader = container_read(blob_span(container));
    if (old_size) { /* go on from the entries that were there */
        reader.at = old_size;
        reader.container_end = container->size;
    }
    for (struct image image; container_next(&reader, &image, why);)
        if (!record_image(gathering, path, &image, why))
            return false;
    return !reader.failed;
}

static bool add_file(struct gathering *gathering, const char *path) {
    const struct payload *payload = gathering->payload;
    struct blob file = {0};
    struct text why;
    text_clear(&why);
    int error = blob_read_file(&file, path, PAYLOAD_LIMIT);
    bool added = false;
    if (error)
        text_add(&why, "cannot read it: %s", strerror(error));
    else if (format_of(blob_span(&file)) == FORMAT_HOST_ELF)
        added = add_host(gathering, path, &file, &why);
    else if (is_amd_format(format_of(blob_span(&file))))
        added = add_amd(gathering, path, blob_span(&file), &why);
    else
        added = add_nvidia(gathering, path, blob_span(&file), &why);
    blob_free(&file);
    if (error == EFBIG || payload_size(payload) + gathering->bundle.payloads.size > PAYLOAD_LIMIT)
        return refuse_size(path);
    return added || complain("%s: %s", path, why.chars);
}

bool payload_gather(struct payload *payload, char *const *paths, size_t count) {
    struct gathering gathering = {.payload = payload};
    bool gathered = check_sizes(paths, count);
    for (size_t i = 0; gathered && i < count; i++)
        gathered = add_file(&gathering, paths[i]);
    bundle_write(&gathering.bundle, &payload->hip);
    bundle_writer_free(&gathering.bundle);
    gathered = gathered && agreement_merge(gathering.records, gathering.count, &payload->symbols);
    if (gathered)
        manifest_write(&payload->symbols, &payload->manifest);
    for (size_t i = 0; i < gathering.count; i++)
        symbols_free(&gathering.records[i].symbols);
    free(gathering.records);
    return gathered &&
           (!(payload->manifest.failed || payload->hip.failed) || complain("out of memory"));
}

void payload_free(struct payload *payload) {
    blob_free(&payload->cuda);
    blob_free(&payload->hip);
    blob_free(&payload->host);
    blob_free(&payload->manifest);
    symbols_free(&payload->symbols);
}
