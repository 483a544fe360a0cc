/* Reads what the dynamic loader reads of a program or a shared library, and its signs of GPU use.
 */
#include "tools/cli/doctor/loader/linked_file.h"

#include "fatbin/format/host_sections.h"
#include "fatbin/inspect/elf/linkage.h"
#include "tools/cli/common/command.h"
#include "tools/cli/doctor/loader/dynamic_segment.h"

#include <search.h>
#include <stdlib.h>

enum {
    MAX_NEEDED = 1024
};

static void *files; /* a tsearch tree */

static void read_dynamic(const struct elf_frame *frame, struct linked_file *file) {
    struct dynamic_segment segment = dynamic_segment_of(frame);
    uint64_t tag = 0;
    for (const char *string; (string = dynamic_segment_next(&segment, &tag));) {
        const char **field = tag == DT_SONAME    ? &file->soname
                             : tag == DT_RPATH   ? &file->rpath
                             : tag == DT_RUNPATH ? &file->runpath
                                                 : NULL;
        if (field && !*field)
            *field = string_list_add(&file->strings, string);
        if (!field && file->needed.count < MAX_NEEDED)
            string_list_add(&file->needed, string);
    }
}

static bool open_frame(const char *path, struct mapped_file *mapping, struct elf_frame *frame) {
    struct text ignored;
    text_clear(&ignored);
    return mapped_file_open(mapping, path, false) == 0 &&
           elf_frame_open(mapping->bytes, frame, &ignored);
}

static void read_file(const char *path, struct linked_file *file) {
    struct mapped_file mapping = {0};
    struct elf_frame frame;
    file->is_loadable = open_frame(path, &mapping, &frame) &&
                        host_machine_find(frame.header.e_machine) == host_machine_native() &&
                        (frame.header.e_type == ET_DYN || frame.header.e_type == ET_EXEC);
    if (file->is_loadable) {
        file->is_program = frame.header.e_type == ET_EXEC || has_interpreter(&frame);
        file->code_vendors = (elf_frame_section(&frame, CUDA_CODE_SECTION).size ? NVIDIA_BIT : 0) |
                             (elf_frame_section(&frame, HIP_CODE_SECTION).size ? AMD_BIT : 0);
        read_dynamic(&frame, file);
    }
    mapped_file_close(&mapping);
}

static int compare_files(const void *left, const void *right) {
    const struct linked_file *a = left;
    const struct linked_file *b = right;
    return a->inode != b->inode ? (a->inode > b->inode) - (a->inode < b->inode)
                                : (a->device > b->device) - (a->device < b->device);
}

const struct linked_file *linked_file_read(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct linked_file key = {.device = status.st_dev, .inode = status.st_ino};
    struct linked_file *const *found = tfind(&key, &files, compare_files);
    if (!found) {
        struct linked_file *file = or_exit(malloc(sizeof *file));
        *file = key;
        read_file(path, file);
        found = or_exit(tsearch(file, &files, compare_files));
    }
    return (*found)->is_loadable ? *found : NULL;
}

void linked_file_symbols(const char *path, bool defined, struct string_list *set) {
    struct mapped_file mapping = {0};
    struct elf_file file = {0};
    struct text ignored;
    text_clear(&ignored);
    if (mapped_file_open(&mapping, path, false) == 0 &&
        elf_file_open(mapping.bytes, &file, &ignored)) {
        struct elf_table table = elf_file_table(&file, SHT_DYNSYM);
        GElf_Sym symbol;
        for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++)
            if (symbol.st_shndx != SHN_UNDEF ? defined
                                             : !defined && GELF_ST_BIND(symbol.st_info) != STB_WEAK)
                string_list_add_once(set, elf_table_name(&table, symbol.st_name));
    }
    elf_end(file.elf);
    mapped_file_close(&mapping);
}

static bool has_constant(struct mapped_file *mapping, const struct elf_frame *frame,
                         const char *text) {
    struct span data;
    for (uint64_t i = 0; (data = elf_frame_next_section(frame, ".rodata", &i)).size;)
        if (mapped_file_find(mapping, data, text))
            return true;
    return false;
}

struct driver_mentions linked_file_mentions(const char *path) {
    struct driver_mentions mentions = {0};
    struct mapped_file mapping = {0};
    struct elf_frame frame;
    if (open_frame(path, &mapping, &frame)) {
        if (has_constant(&mapping, &frame, "libcuda.so")) {
            mentions.vendors = NVIDIA_BIT;
            mentions.static_cudart = linkage_static_cudart(&mapping, &frame);
        }
        if (!mentions.static_cudart && has_constant(&mapping, &frame, "libamdhip64.so"))
            mentions.vendors |= AMD_BIT;
    }
    mapped_file_close(&mapping);
    return mentions;
}
