/* Reads the units of a device link from the inputs of `fatrt embed`. */
#include "tools/cli/embed/link_units.h"

#include "fatbin/format/nvidia/lto_ir.h"
#include "fatbin/inspect/image_contents.h"
#include "tools/cli/common/command.h"

#include <ar.h>
#include <elf.h>

static void free_unit(struct link_unit *unit) {
    struct unit_image *image = NULL;
    for (size_t i = 0; (image = unit_image_at(unit, i)); i++)
        link_symbols_free(&image->input.symbols);
    blob_free(&unit->images);
}

/* Names that start with __ are the compiler's own, and differ between targets. */
static uint64_t hash_definitions(const struct link_symbols *symbols) {
    const struct link_symbol *symbol = NULL;
    uint64_t hash = 0;
    for (size_t i = 0; (symbol = link_symbol_at(symbols, i)); i++)
        if (symbol->binding != BINDING_NEEDED && !after_prefix(symbol->name, "__"))
            hash = span_hash(span_of_string(symbol->name), hash);
    return hash;
}

static void add_image(struct link_units *units, struct link_unit *unit, const struct image *stored,
                      const struct image *plain) {
    struct unit_image *image = blob_add_item(&unit->images, sizeof *image);
    if (!image || !link_symbols_read(plain, &image->input.symbols)) {
        units->failed = true;
        return;
    }
    struct span bytes = plain->payload;
    while (bytes.size && bytes.data[bytes.size - 1] == 0)
        bytes.size--;
    units->image_count++;
    image->input.name = unit->name;
    image->input.image = *stored;
    image->input.image.target = plain->target;
    image->hash = span_hash(bytes, 0);
    image->definitions_hash = hash_definitions(&image->input.symbols);
}

static void add_unit(struct link_units *units, struct link_unit *unit) {
    if (unit->images.size)
        blob_append(&units->list, SPAN_OF(unit));
    if (!unit->images.size || units->list.failed)
        free_unit(unit);
    units->failed |= units->list.failed || units->names.failed;
}

/* Most cubins are executable, which their first bytes tell. */
static bool is_executable(const struct image *image) {
    struct decompressor decompressor = {0};
    struct span start = image->compression ? (struct span){0} : image->payload;
    bool is_known =
        image->kind == IMAGE_CUBIN && !image->opaque &&
        (!image->compression || decompress_start(&decompressor, image, sizeof(Elf64_Ehdr), &start));
    bool result = is_known && !cubin_is_relocatable(start);
    decompressor_free(&decompressor);
    return result;
}

static bool read_image(struct link_units *units, struct link_unit *unit, const fatrt_file *file,
                       fatrt_reader *reader, size_t index, struct text *why) {
    const struct image *stored = &file_image(file, index)->image;
    struct image plain = *stored;
    if (stored->kind != IMAGE_CUBIN && stored->kind != IMAGE_PTX && stored->kind != IMAGE_LTOIR)
        return true;
    bool is_linkable = !is_executable(stored);
    if (is_linkable && stored->kind != IMAGE_LTOIR && !stored->opaque) {
        if (!reader_load(reader, index, &plain, why))
            return false;
        is_linkable = plain.kind == IMAGE_PTX || cubin_is_relocatable(plain.payload);
    }
    if (is_linkable)
        add_image(units, unit, stored, &plain);
    else
        units->executable = unit->name;
    return true;
}

static const char *unit_name(struct link_units *units, const char *path, const char *member) {
    struct text name;
    text_clear(&name);
    text_add(&name, "%s(%s)", path, member);
    return member[0] ? string_set_add(&units->names, name.chars) : path;
}

static bool read_containers(struct link_units *units, struct input_file *input,
                            const fatrt_file *file, bool is_host_file, struct text *why) {
    const fatrt_problem *problem = fatrt_file_problem(file, 0);
    const struct found_container *container = NULL;
    fatrt_reader *reader = NULL;
    if (problem)
        return refuse(why, "%s", problem->message);
    bool is_read = fatrt_reader_open(file, &reader) == FATRT_OK || refuse(why, "out of memory");
    for (size_t i = 0; is_read && (container = file_container(file, i)); i++) {
        const fatrt_container *info = &container->info;
        struct link_unit unit = {.file = input,
                                 .name = unit_name(units, input->path, info->member),
                                 .is_member = info->member[0]};
        if (is_host_file && !info->is_relocatable) {
            units->executable = unit.name;
            continue;
        }
        for (size_t k = info->first_image; is_read && k < end_of_images(info); k++)
            is_read = read_image(units, &unit, file, reader, k, why);
        add_unit(units, &unit);
    }
    fatrt_reader_close(reader);
    return is_read;
}

static bool is_object_or_archive(struct span bytes) {
    return span_starts_with(bytes, ARMAG) ||
           (format_of(bytes) == FORMAT_HOST_ELF && cubin_is_relocatable(bytes));
}

static bool add_lto_ir(struct link_units *units, struct input_file *input, struct text *why) {
    struct link_unit unit = {.file = input, .name = input->path};
    struct image image;
    if (!lto_ir_describe(input->mapping.bytes, &image, why))
        return false;
    add_image(units, &unit, &image, &image);
    add_unit(units, &unit);
    return true;
}

static bool add_containers(struct link_units *units, struct input_file *input, bool is_host_file,
                           struct text *why) {
    fatrt_file *file = NULL;
    bool is_read = file_open_view(&input->mapping, &file) == FATRT_OK
                       ? read_containers(units, input, file, is_host_file, why)
                       : refuse(why, "%s", fatrt_inspect_error());
    fatrt_file_close(file);
    return is_read;
}

static void drop_units_after(struct link_units *units, size_t count) {
    struct link_unit *unit = NULL;
    for (size_t i = count; (unit = link_unit_at(units, i)); i++)
        free_unit(unit);
    units->list.size = count * sizeof *unit;
}

bool link_units_add(struct link_units *units, struct input_file *file) {
    struct span bytes = file->mapping.bytes;
    enum file_format format = format_of(bytes);
    bool is_lto_ir = span_starts_with(bytes, LTO_IR_MAGIC);
    bool is_link_only = is_lto_ir || is_object_or_archive(bytes);
    size_t count = units->list.size / sizeof(struct link_unit);
    struct text why;
    text_clear(&why);
    if (!is_link_only && format != FORMAT_FATBIN && format != FORMAT_CUBIN && format != FORMAT_PTX)
        return true;
    bool is_read =
        is_lto_ir ? add_lto_ir(units, file, &why) : add_containers(units, file, is_link_only, &why);
    if (!is_read)
        drop_units_after(units, count);
    units->has_link_only_file |= is_link_only && link_unit_at(units, count);
    if (units->failed)
        return print_error("out of memory");
    return is_read || !is_link_only || print_error("%s: %s", file->path, why.chars);
}

void link_units_free(struct link_units *units) {
    drop_units_after(units, 0);
    blob_free(&units->list);
    string_set_free(&units->names);
}
