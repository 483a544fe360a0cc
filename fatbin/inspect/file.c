/* Opens and closes a fatrt_file, and keeps the lists of what was found in it. */
#include "fatbin/inspect/file.h"

#include "fatbin/format/prune_record.h"
#include "fatbin/inspect/inspect_error.h"
#include "fatbin/inspect/scan/walk.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MAX_PROBLEMS = 100
};

_Static_assert(+FATRT_IMAGE_SPIRV == IMAGE_SPIRV && +FATRT_COMPRESSION_ZSTD == COMPRESSION_ZSTD,
               "the public enums number their values as ours do");

struct found_image *file_image(const fatrt_file *file, size_t index) {
    return blob_item(&file->images, index, sizeof(struct found_image));
}

struct found_container *file_container(const fatrt_file *file, size_t index) {
    return blob_item(&file->containers, index, sizeof(struct found_container));
}

const char *file_keep_string(fatrt_file *file, struct span text) {
    char *copy = text.size ? strndup((const char *)text.data, text.size) : NULL;
    char **slot = copy ? blob_add_item(&file->strings, sizeof copy) : NULL;
    file->out_of_memory |= text.size && !slot;
    if (slot)
        return *slot = copy;
    free(copy);
    return "";
}

struct span file_add_record(fatrt_file *file, struct span record) {
    struct span copy = span_of_string(file_keep_string(file, record));
    bool is_of_file = false;
    for (enum prune_field field = PRUNED_EMPTIED; field < PRUNE_FIELD_COUNT; field++)
        is_of_file |= prune_record_list(copy, field).size > 0;
    if (is_of_file)
        blob_append(&file->records, SPAN_OF(&copy));
    file->out_of_memory |= file->records.failed;
    return copy;
}

struct found_container *file_add_container(const struct region *region, uint64_t offset) {
    fatrt_file *file = region->file;
    /* The name is copied, since it must stay as it is even if the file does not. */
    const struct found_container *last = file_container(file, file->info.container_count - 1);
    const char *section = last && strcmp(last->info.section, region->section) == 0
                              ? last->info.section
                              : file_keep_string(file, span_of_string(region->section));
    struct found_container *container = blob_add_item(&file->containers, sizeof *container);
    file->out_of_memory |= !container;
    if (!container)
        return NULL;
    file->info.container_count++;
    container->mapping = region->mapping;
    container->is_program_data = region->is_program_data;
    container->is_from_one_source = region->is_from_one_source;
    container->info = (fatrt_container){.first_image = file->info.image_count,
                                        .offset = offset,
                                        .member = region->member,
                                        .section = section,
                                        .is_relocatable = region->relocatable};
    return container;
}

static uint64_t share_of_payload(const struct image *image, uint64_t decompressed) {
    return (uint64_t)((double)decompressed / (double)image->part.whole_size *
                      (double)image->payload.size);
}

/* The shares of concatenated images add up to their payload. */
static uint64_t stored_size_of(const struct image *image) {
    return image->is_concatenated ? share_of_payload(image, image->part.offset + image->size) -
                                        share_of_payload(image, image->part.offset)
                                  : image->payload.size;
}

struct found_image *file_add_image(const struct region *region, const struct image *image) {
    fatrt_file *file = region->file;
    struct found_container *container = file_container(file, file->info.container_count - 1);
    struct found_image *found =
        container && !file->out_of_memory ? blob_add_item(&file->images, sizeof *found) : NULL;
    file->out_of_memory |= !found;
    if (!found)
        return NULL;
    bool has_version = image->kind == IMAGE_PTX || image->kind == IMAGE_TILEIR;
    file->info.image_count++;
    container->info.image_count++;
    if (image->record.size)
        container->record = file_add_record(file, image->record);
    found->image = *image;
    found->mapping = region->mapping;
    found->info =
        (fatrt_image){.container = file->info.container_count - 1,
                      .offset = image->payload.data ? region_offset(region, image->payload)
                                                    : container->info.offset,
                      .stored_size = stored_size_of(image),
                      .size = image->size,
                      .kind = (fatrt_image_kind)image->kind,
                      .compression = (fatrt_compression)image->compression,
                      .version_major = has_version ? image->version_major : 0,
                      .version_minor = has_version ? image->version_minor : 0,
                      .archive = region->mapping != container->mapping && region->mapping->path
                                     ? region->mapping->path
                                     : "",
                      .is_concatenated = image->is_concatenated,
                      .is_opaque = image->opaque,
                      .source = file_keep_string(file, image->source),
                      .options = file_keep_string(file, image->options)};
    memcpy(found->info.arch, target_name(&image->target).chars, sizeof found->info.arch);
    /* Without a section's name, only the options of its PTX show that a container is relocatable.
     */
    container->info.is_relocatable |=
        !region->section[0] && strstr(found->info.options, "--compile-only");
    mapped_file_touch(region->mapping, 0);
    return found;
}

void file_add_unread(const struct region *region, uint64_t offset, enum vendor vendor,
                     const char *why) {
    struct found_container *container = file_add_container(region, offset);
    if (container)
        container->info.why_unread = file_keep_string(region->file, span_of_string(why));
    file_add_image(region, &(struct image){.kind = IMAGE_UNKNOWN, .target.vendor = vendor});
}

struct mapped_file *file_add_empty_mapping(fatrt_file *file) {
    struct mapped_file *mapping = calloc(1, sizeof *mapping);
    file->out_of_memory |= !mapping;
    if (mapping) {
        mapping->next = file->mapping.next;
        file->mapping.next = mapping;
    }
    return mapping;
}

int file_add_mapping(fatrt_file *file, const char *path, struct mapped_file **mapping) {
    if (!(*mapping = file_add_empty_mapping(file)))
        return ENOMEM;
    int error = mapped_file_open(*mapping, path, false);
    if (error)
        file_drop_mapping(file);
    return error;
}

void file_drop_mapping(fatrt_file *file) {
    struct mapped_file *mapping = file->mapping.next;
    file->mapping.next = mapping->next;
    mapped_file_close(mapping);
    free(mapping);
}

void file_drop_container(fatrt_file *file) {
    if (file->out_of_memory)
        return;
    file->info.image_count = file_container(file, --file->info.container_count)->info.first_image;
    file->images.size = file->info.image_count * sizeof(struct found_image);
    file->containers.size -= sizeof(struct found_container);
}

bool file_add_problem(const struct region *region, uint64_t offset, const char *format, ...) {
    fatrt_file *file = region->file;
    if (region->searching || file->info.problem_count == MAX_PROBLEMS)
        return false;
    struct text message;
    va_list args;
    va_start(args, format);
    text_clear(&message);
    text_add_va(&message, format, args);
    va_end(args);
    fatrt_problem *problem = blob_add_item(&file->problems, sizeof *problem);
    file->out_of_memory |= !problem;
    file->info.problem_count += problem != NULL;
    if (problem)
        *problem = (fatrt_problem){offset, region->member,
                                   file_keep_string(file, span_of_string(message.chars))};
    return false;
}

int fatrt_file_recognize(const void *start, size_t size) {
    return start && walk_recognizes((struct span){start, size});
}

fatrt_status fatrt_file_verify(const fatrt_file *file) {
    NEED(file != NULL);
    struct mapped_file *mapping = file_mapping(file);
    if (mapped_file_has_changed(mapping))
        return failure(FATRT_ERROR_IO, FILE_HAS_CHANGED);
    while ((mapping = mapping->next))
        if (mapped_file_has_changed(mapping))
            return failure(FATRT_ERROR_IO, "its member %s: " FILE_HAS_CHANGED, mapping->path);
    return FATRT_OK;
}

static fatrt_status read_contents(fatrt_file *file) {
    struct span bytes = file->mapping.bytes;
    if (file->flags & ~(uint32_t)(FATRT_OPEN_DEEP | FATRT_OPEN_QUICK))
        return failure(FATRT_ERROR_UNSUPPORTED, "the flags %#x are unknown", file->flags);
    if (!walk_recognizes(bytes))
        return failure(FATRT_ERROR_UNSUPPORTED, "%s",
                       format_advice(bytes) ? format_advice(bytes)
                                            : "it is not GPU code, an ELF file or an archive");
    file->info.size = file->info.linked_size = bytes.size;
    struct region whole = {file, &file->mapping, bytes.size, .member = "", .section = ""};
    walk_file(&whole, 0);
    decompressor_free(&file->decompressor);
    return file->out_of_memory ? failure_no_memory() : FATRT_OK;
}

static fatrt_status open_file(const char *path, struct span bytes, bool is_mapped, uint32_t flags,
                              fatrt_file **opened) {
    fatrt_file *file = calloc(1, sizeof *file);
    if (!file)
        return failure_no_memory();
    file->flags = flags;
    file->path = path ? file_keep_string(file, span_of_string(path)) : NULL;
    file->mapping.bytes = bytes;
    file->mapping.mapped = is_mapped;
    int error = path ? mapped_file_open(&file->mapping, path, true) : 0;
    fatrt_status status =
        error ? failure(error == ENOMEM ? FATRT_ERROR_OUT_OF_MEMORY : FATRT_ERROR_IO,
                        "cannot read it: %s",
                        error == EFBIG ? "a pipe may have up to 2 GiB" : error_text(error))
              : read_contents(file);
    if (fatrt_file_verify(file) != FATRT_OK)
        status = FATRT_ERROR_IO;
    if (status == FATRT_OK)
        *opened = file;
    else
        fatrt_file_close(file);
    return status;
}

fatrt_status fatrt_file_open(const char *path, uint32_t flags, fatrt_file **file) {
    NEED_OUTPUT(file);
    NEED(path != NULL);
    return open_file(path, (struct span){0}, false, flags, file);
}

fatrt_status fatrt_file_open_memory(const void *data, size_t size, uint32_t flags,
                                    fatrt_file **file) {
    NEED_OUTPUT(file);
    NEED(data != NULL || size == 0);
    return open_file(NULL, (struct span){data, size}, false, flags, file);
}

fatrt_status file_open_view(const struct mapped_file *mapping, fatrt_file **file) {
    return open_file(NULL, mapping->bytes, mapping->mapped, 0, file);
}

void fatrt_file_close(fatrt_file *file) {
    if (!file)
        return;
    char **string = NULL;
    for (size_t i = 0; (string = blob_item(&file->strings, i, sizeof *string)); i++)
        free(*string);
    for (size_t i = 0; i < file->info.image_count; i++) {
        free(file_image(file, i)->digest);
        free(file_image(file, i)->symbols_digest);
    }
    while (file->mapping.next)
        file_drop_mapping(file);
    mapped_file_close(&file->mapping);
    blob_free(&file->strings);
    blob_free(&file->records);
    blob_free(&file->problems);
    blob_free(&file->containers);
    blob_free(&file->images);
    free(file);
}

const fatrt_file_info *fatrt_file_describe(const fatrt_file *file) {
    return file ? &file->info : NULL;
}

const fatrt_image *fatrt_file_image(const fatrt_file *file, size_t index) {
    return file ? (const fatrt_image *)file_image(file, index) : NULL;
}

const fatrt_container *fatrt_file_container(const fatrt_file *file, size_t index) {
    return file ? (const fatrt_container *)file_container(file, index) : NULL;
}

const fatrt_problem *fatrt_file_problem(const fatrt_file *file, size_t index) {
    return file ? blob_item(&file->problems, index, sizeof(fatrt_problem)) : NULL;
}

const char *fatrt_image_kind_name(fatrt_image_kind kind) {
    static const char *const names[] = {"unknown", "cubin", "ptx",   "ltoir", "amdgpu",
                                        "bitcode", "host",  "spirv", "tileir"};
    return names[(size_t)kind < COUNT_OF(names) ? kind : 0];
}

const char *fatrt_compression_name(fatrt_compression compression) {
    static const char *const names[] = {"none", "zlib", "lz4", "zstd"};
    return (size_t)compression < COUNT_OF(names) ? names[compression] : "unknown";
}
