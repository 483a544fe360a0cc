/* The libFuzzer targets for what a search reads: packages, saved images and their JSON. */
#include "tests/fuzz/packages.h"

#include "fatbin/inspect/search/content.h"
#include "fatbin/inspect/search/layout/saved_image.h"
#include "util/blob.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

struct reports {
    const char *path;
    size_t errors;
};

static void require_inside(const struct reports *reports, const char *path) {
    if (!after_prefix(path, reports->path))
        abort();
}

static int check_file(void *user, const char *path, const fatrt_file *file) {
    require_inside(user, path);
    return fatrt_file_describe(file)->image_count > 100;
}

static void check_error(void *user, const char *path, const char *message) {
    require_inside(user, path);
    ((struct reports *)user)->errors++;
    if (!message[0])
        abort();
}

static void search_file_of(struct span bytes) {
    char path[64];
    int file = memfd_create("package", MFD_CLOEXEC);
    struct reports reports = {path, 0};
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (write(file, bytes.data, bytes.size) != (ssize_t)bytes.size)
        abort();
    int next_descriptor = dup(file);
    close(next_descriptor);
    fatrt_search_options options =
        FATRT_STRUCT(fatrt_search_options, .on_file = check_file, .on_error = check_error,
                     .user = &reports, .excludes = (const char *[]){"z.*"}, .exclude_count = 1);
    fatrt_status status = fatrt_search(&reports.path, 1, &options);
    if (status != (reports.errors ? FATRT_ERROR_IO : FATRT_OK) || dup(file) != next_descriptor)
        abort();
    close(next_descriptor);
    close(file);
}

bool fuzz_package(struct span bytes) {
    bool is_packed = content_is_packed(content_of(span_at_most(bytes, START_SIZE), "", false));
    if (is_packed)
        search_file_of(bytes);
    return is_packed;
}

static la_ssize_t append(struct archive *archive, void *blob, const void *data, size_t size) {
    (void)archive;
    blob_append(blob, (struct span){data, size});
    return (la_ssize_t)size;
}

static struct archive *begin_tar(struct blob *bytes) {
    struct archive *tar = archive_write_new();
    archive_write_set_format_gnutar(tar);
    archive_write_set_bytes_per_block(tar, 0);
    archive_write_open(tar, bytes, NULL, append, NULL);
    return tar;
}

static void add_entry(struct archive *tar, const char *name, mode_t type, const char *hard_link,
                      struct span data) {
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, type);
    archive_entry_set_hardlink(entry, hard_link);
    archive_entry_set_size(entry, (la_int64_t)data.size);
    archive_write_header(tar, entry);
    archive_write_data(tar, data.data, data.size);
    archive_entry_free(entry);
}

/* A tar's checksums would keep most mutations from the names in a layer. So each word of the input
 * is a name, and its length picks the kind of member. */
static void add_layer(struct archive *image, const char *name, struct span words) {
    struct blob bytes = {0};
    struct archive *layer = begin_tar(&bytes);
    char names[2][64] = {"", ""};
    for (size_t i = 0; words.size && i < 16; i++) {
        struct span word = span_cut(&words, ' ');
        bool is_link = word.size % 3 == 0 && i > 0;
        snprintf(names[i % 2], sizeof names[0], "%.*s", (int)word.size, word.data);
        add_entry(layer, names[i % 2], word.size % 5 ? AE_IFREG : AE_IFDIR,
                  is_link ? names[(i + 1) % 2] : NULL, (struct span){0});
    }
    archive_write_free(layer);
    add_entry(image, name, AE_IFREG, NULL, blob_span(&bytes));
    blob_free(&bytes);
}

void fuzz_saved_image(struct span bytes) {
    static const char *const names[] = {"manifest.json", "index.json", IMAGE_BLOBS "/sha256/0"};
    struct blob image = {0};
    struct archive *tar = begin_tar(&image);
    struct span words = bytes;
    struct span json = span_cut(&words, '\n');
    for (size_t i = 0; i < COUNT_OF(names); i++)
        add_entry(tar, names[i], AE_IFREG, NULL, json);
    add_layer(tar, IMAGE_BLOBS "/sha256/1", span_cut(&words, '\n'));
    add_layer(tar, IMAGE_BLOBS "/sha256/2", words);
    archive_write_free(tar);
    search_file_of(blob_span(&image));
    blob_free(&image);
}
