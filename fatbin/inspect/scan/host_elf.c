/* Walks a host object file, library or executable, section by section. */
#include "fatbin/format/amd/bundle.h"
#include "fatbin/format/amd/kpack.h"
#include "fatbin/format/elf_frame.h"
#include "fatbin/format/host_sections.h"
#include "fatbin/inspect/scan/walk.h"
#include "util/order.h"

#define SHF_LARGE_MODEL 0x10000000 /* on x86-64 */

struct section {
    uint64_t offset;
    Elf64_Shdr header;
    const char *name;
};

/* Lists the sections that have contents, in file order. */
static void list_sections(const struct elf_frame *frame, struct blob *list) {
    for (uint64_t i = 1; i < frame->section_count; i++) {
        Elf64_Shdr header = elf_frame_section_at(frame, i);
        if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL || header.sh_size == 0)
            continue;
        const char *name = elf_frame_section_name(frame, &header);
        struct section *section = blob_add_item(list, sizeof *section);
        if (section)
            *section = (struct section){header.sh_offset, header, name};
    }
    sort_by_first_u64(list, sizeof(struct section));
}

static bool is_gpu_code_section(const char *name) {
    return is_container_section(name) || strcmp(name, OFFLOADING_SECTION) == 0;
}

/* With -fgpu-rdc, each entry of the object's one bundle is a section. */
static void add_bundle_section(const struct region *region, uint64_t offset, size_t *container) {
    if (*container + 1 != region->file->info.container_count || *container == SIZE_MAX) {
        *container = region->file->info.container_count;
        struct region bundle = *region;
        bundle.section = BUNDLE_MAGIC;
        bundle.relocatable = true;
        file_add_container(&bundle, offset);
    }
    struct image image =
        bundle_entry(span_from(span_of_string(region->section), strlen(BUNDLE_MAGIC)),
                     region_from(region, offset));
    file_add_image(region, &image);
}

static bool counts_for_linking(const struct elf_frame *frame, const struct section *section) {
    uint64_t flags = section->header.sh_flags;
    return (flags & SHF_ALLOC) &&
           !(frame->header.e_machine == EM_X86_64 && (flags & SHF_LARGE_MODEL));
}

/* Compilers put a wrapper beside each container. `fatrt embed` and a device link make one container
 * from several sources. */
static bool has_only_compiled_containers(const struct elf_frame *frame) {
    bool is_device_linked = elf_frame_section(frame, CUDA_RELOCATABLE_SECTION).size &&
                            elf_frame_section(frame, CUDA_CODE_SECTION).size;
    return (elf_frame_section(frame, CUDA_WRAPPER_SECTION).size ||
            elf_frame_section(frame, HIP_WRAPPER_SECTION).size) &&
           !elf_frame_section(frame, MANIFEST_SECTION).size && !is_device_linked;
}

static struct span contents_of(const struct elf_frame *frame, const struct section *section) {
    return span_slice(frame->bytes, section->header.sh_offset, section->header.sh_size);
}

/* Empty for a section with no bytes in the file, as a separate debug file has them. */
static struct span find_contents(const struct elf_frame *frame, const struct blob *list,
                                 const char *name) {
    const struct section *section = NULL;
    for (size_t i = 0; (section = blob_item(list, i, sizeof *section)); i++)
        if (strcmp(section->name, name) == 0)
            return contents_of(frame, section);
    return (struct span){0};
}

/* With -ffat-lto-objects gcc also writes the usual sections, and then no such symbol. */
static bool is_slim_lto_object(const struct region *region, const struct elf_frame *frame,
                               const struct blob *list) {
    return frame->header.e_type == ET_REL &&
           mapped_file_find(region->mapping, find_contents(frame, list, ".strtab"),
                            "__gnu_lto_slim");
}

/* A host linker drops clang's relocatable GPU code, and keeps the host's part of it: the table of
 * kernels to register, or the wrapper of the missing bundle. */
static bool has_lost_its_code(const struct elf_frame *frame, const struct blob *list) {
    static const char *const remains[] = {"llvm_offload_entries", "cuda_offloading_entries",
                                          "hip_offloading_entries", HIP_WRAPPER_SECTION};
    for (size_t i = 0; frame->header.e_type != ET_REL && i < COUNT_OF(remains); i++)
        if (find_contents(frame, list, remains[i]).size)
            return true;
    return false;
}

static void walk_sections(const struct region *outer, uint64_t start,
                          const struct elf_frame *frame) {
    struct blob list = {0};
    uint64_t done = start;
    size_t bundle = SIZE_MAX;
    const struct section *section = NULL;
    size_t earlier_count = outer->file->info.container_count;
    bool is_compiled = has_only_compiled_containers(frame);
    struct region data = *outer;
    data.is_program_data = true;
    list_sections(frame, &list);
    outer->file->out_of_memory |= list.failed;
    bool is_slim = is_slim_lto_object(outer, frame, &list);
    bool uses_kpack =
        walk_kpack_library(outer, find_contents(frame, &list, KPACK_REFERENCE_SECTION),
                           find_contents(frame, &list, HIP_WRAPPER_SECTION));
    for (size_t i = 0; (section = blob_item(&list, i, sizeof *section)); i++) {
        struct span name = span_of_string(section->name);
        struct region region = *outer;
        uint64_t offset = start + section->header.sh_offset;
        if (offset < done) /* it overlaps the one before */
            continue;
        region.end = done = offset + section->header.sh_size;
        region.section = section->name;
        region.is_program_data =
            !is_gpu_code_section(section->name) && !span_starts_with(name, BUNDLE_MAGIC);
        region.is_from_one_source = is_compiled && !region.is_program_data;
        region.relocatable = span_is(name, CUDA_RELOCATABLE_SECTION) ||
                             (span_is(name, OFFLOADING_SECTION) && frame->header.e_type == ET_REL);
        if (!counts_for_linking(frame, section) && outer->mapping == &outer->file->mapping)
            outer->file->info.linked_size -= section->header.sh_size;
        if (uses_kpack && span_is(name, HIP_CODE_SECTION)) /* what is left of it is not used */
            continue;
        if (is_slim && span_starts_with(name, ".gnu.lto_.symtab"))
            walk_lto_symbols(outer, offset, contents_of(frame, section));
        else if (span_starts_with(name, BUNDLE_MAGIC))
            add_bundle_section(&region, offset, &bundle);
        else if (is_gpu_code_section(section->name))
            walk_sequence(&region, offset);
        else if (!span_starts_with(name, ".debug_"))
            walk_search(&region, offset);
    }
    if (outer->file->info.container_count == earlier_count && !outer->file->info.problem_count &&
        has_lost_its_code(frame, &list))
        file_add_unread(
            outer, start, VENDOR_OTHER,
            "it has kernels and no code for them, so it was probably never device-linked; "
            "link it with clang --offload-link or hipcc -fgpu-rdc --hip-link");
    blob_free(&list);
    walk_search(&data, done > start ? done : start + 1); /* for data that was appended */
}

void walk_host_elf(const struct region *region, uint64_t offset) {
    struct span bytes = region_from(region, offset);
    struct elf_frame frame;
    struct text why;
    text_clear(&why);
    /* A separate debug file keeps segments that it has no bytes for, and is not damaged. */
    bool whole = elf_frame_open(bytes, &frame, &why);
    if (frame.section_names.size) {
        walk_sections(region, offset, &frame);
        return;
    }
    bool foreign = bytes.size >= sizeof(Elf32_Ehdr) &&
                   (bytes.data[EI_CLASS] == ELFCLASS32 || bytes.data[EI_DATA] == ELFDATA2MSB);
    if (!whole && !foreign)
        file_add_problem(region, offset, "%s", why.chars);
    if (mapped_file_find(region->mapping, bytes, "\xb2kpack_search_paths")) /* as MessagePack */
        file_add_unread(region, offset, VENDOR_AMD,
                        "its GPU code is in kpack archives, which fatrt finds only for a file "
                        "that has its section headers");
    walk_search(region, offset + 1);
}
