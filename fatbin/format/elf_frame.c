/* Checks the structure of an ELF file, with libc alone. */
#include "fatbin/format/elf_frame.h"

#include "util/order.h"

#include <inttypes.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(size_t) == 8,
               "fatrt needs a 64-bit little-endian host");

/* Copies a header out, since images are not aligned. One that is out of bounds reads as zeros. */
static ALWAYS_INLINE void read_header(struct span bytes, uint64_t offset, void *header,
                                      size_t size) {
    struct span source = span_slice(bytes, offset, size);
    if (source.size)
        memcpy(header, source.data, size);
    else
        memset(header, 0, size);
}

Elf64_Shdr elf_frame_section_at(const struct elf_frame *frame, uint64_t index) {
    Elf64_Shdr section;
    read_header(frame->bytes, frame->header.e_shoff + index * sizeof section, &section,
                sizeof section);
    return section;
}

Elf64_Phdr elf_frame_segment_at(const struct elf_frame *frame, uint64_t index) {
    Elf64_Phdr segment;
    read_header(frame->bytes, frame->header.e_phoff + index * sizeof segment, &segment,
                sizeof segment);
    return segment;
}

struct span elf_frame_bytes_at(const struct elf_frame *frame, uint64_t address) {
    for (uint64_t i = 0; i < frame->header.e_phnum; i++) {
        Elf64_Phdr segment = elf_frame_segment_at(frame, i);
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return span_from(span_slice(frame->bytes, segment.p_offset, segment.p_filesz),
                             address - segment.p_vaddr);
    }
    return (struct span){0};
}

static bool table_fits(struct span bytes, uint64_t offset, uint64_t count, size_t entry_size) {
    return count <= bytes.size / entry_size && span_holds(bytes, offset, count * entry_size);
}

static bool takes_file_space(const struct elf_frame *frame, const Elf64_Shdr *section) {
    /* Cubins have their own section types for memory that has no bytes in the file. */
    bool reserved_by_cubin = frame->header.e_machine == EM_CUDA && section->sh_type >= SHT_LOPROC &&
                             (section->sh_flags & SHF_WRITE);
    return section->sh_type != SHT_NOBITS && section->sh_type != SHT_NULL && !reserved_by_cubin;
}

static bool check_sections(struct elf_frame *frame, struct text *why) {
    const Elf64_Ehdr *header = &frame->header;
    if (header->e_shoff == 0)
        return (header->e_machine != EM_CUDA && header->e_machine != EM_AMDGPU) ||
               refuse(why, "it has no section table");
    Elf64_Shdr first = elf_frame_section_at(frame, 0);
    frame->section_count = header->e_shnum ? header->e_shnum : first.sh_size;
    if (header->e_shentsize != sizeof first || frame->section_count == 0 ||
        !table_fits(frame->bytes, header->e_shoff, frame->section_count, sizeof first))
        return refuse(why,
                      "it is cut short: the section table at offset %" PRIu64
                      " does not fit in its %zu bytes",
                      header->e_shoff, frame->bytes.size);
    for (uint64_t i = 1; i < frame->section_count; i++) {
        Elf64_Shdr section = elf_frame_section_at(frame, i);
        if (section.sh_type == SHT_NULL && i == frame->section_count - 1)
            return refuse(why, "it is cut short: the end of its section table is blank");
        if (takes_file_space(frame, &section) &&
            !span_holds(frame->bytes, section.sh_offset, section.sh_size))
            return refuse(why, "it is cut short: section %" PRIu64 " runs past its %zu bytes", i,
                          frame->bytes.size);
    }
    uint64_t index = header->e_shstrndx == SHN_XINDEX ? first.sh_link : header->e_shstrndx;
    Elf64_Shdr names = elf_frame_section_at(frame, index);
    if (index >= frame->section_count || names.sh_type != SHT_STRTAB)
        return refuse(why, "its table of section names is missing");
    frame->section_names = span_slice(frame->bytes, names.sh_offset, names.sh_size);
    return true;
}

static bool check_segments(const struct elf_frame *frame, struct text *why) {
    const Elf64_Ehdr *header = &frame->header;
    Elf64_Phdr segment;
    if (header->e_phnum &&
        (header->e_phentsize != sizeof segment ||
         !table_fits(frame->bytes, header->e_phoff, header->e_phnum, sizeof segment)))
        return refuse(why,
                      "it is cut short: the program headers at offset %" PRIu64
                      " do not fit in its %zu bytes",
                      header->e_phoff, frame->bytes.size);
    for (unsigned i = 0; i < header->e_phnum; i++) {
        segment = elf_frame_segment_at(frame, i);
        /* A cubin's program headers come last in the file, and each has a nonzero alignment. */
        if (header->e_machine == EM_CUDA && segment.p_align == 0)
            return refuse(why, "it is cut short: program header %u is blank", i);
        if (segment.p_filesz && !span_holds(frame->bytes, segment.p_offset, segment.p_filesz))
            return refuse(why, "it is cut short: segment %u runs past its %zu bytes", i,
                          frame->bytes.size);
    }
    return true;
}

bool elf_frame_open(struct span bytes, struct elf_frame *frame, struct text *why) {
    *frame = (struct elf_frame){.bytes = bytes};
    if (!span_starts_with(bytes, ELFMAG))
        return refuse(why, "it does not start with an ELF header");
    if (bytes.size < sizeof frame->header)
        return refuse(why, "it is cut short: %zu bytes is less than an ELF header", bytes.size);
    read_header(bytes, 0, &frame->header, sizeof frame->header);
    const unsigned char *ident = frame->header.e_ident;
    if (ident[EI_CLASS] != ELFCLASS64 || ident[EI_DATA] != ELFDATA2LSB)
        return refuse(why, "it is not a 64-bit little-endian ELF file");
    return check_sections(frame, why) && check_segments(frame, why);
}

/* Without a limit, many sections with one endless name would take quadratic time. */
const char *elf_frame_section_name(const struct elf_frame *frame, const Elf64_Shdr *section) {
    const char *name =
        span_string(span_at_most(span_from(frame->section_names, section->sh_name), 1024), 0);
    return name ? name : "";
}

uint64_t elf_frame_table_bytes(const struct elf_frame *frame) {
    uint64_t fitting = frame->bytes.size / sizeof(Elf64_Shdr);
    return (frame->section_count > fitting ? 0 : frame->section_count) * sizeof(Elf64_Shdr) +
           (frame->header.e_phnum > fitting ? 0 : frame->header.e_phnum) * sizeof(Elf64_Phdr);
}

uint64_t elf_frame_extent(const struct elf_frame *frame) {
    const Elf64_Ehdr *header = &frame->header;
    uint64_t end =
        larger(sizeof *header, header->e_shoff + frame->section_count * sizeof(Elf64_Shdr));
    for (unsigned i = 0; i < header->e_phnum; i++) {
        Elf64_Phdr segment = elf_frame_segment_at(frame, i);
        end = larger(end, header->e_phoff + (i + 1) * sizeof segment);
        end = larger(end, segment.p_filesz ? segment.p_offset + segment.p_filesz : 0);
    }
    for (uint64_t i = 1; i < frame->section_count; i++) {
        Elf64_Shdr section = elf_frame_section_at(frame, i);
        end = larger(end,
                     takes_file_space(frame, &section) ? section.sh_offset + section.sh_size : 0);
    }
    return end;
}

struct span elf_frame_next_section(const struct elf_frame *frame, const char *name,
                                   uint64_t *index) {
    while (++*index < frame->section_count) {
        Elf64_Shdr section = elf_frame_section_at(frame, *index);
        if (strcmp(elf_frame_section_name(frame, &section), name) == 0)
            return span_slice(frame->bytes, section.sh_offset, section.sh_size);
    }
    return (struct span){0};
}

struct span elf_frame_section(const struct elf_frame *frame, const char *name) {
    uint64_t index = 0;
    return elf_frame_next_section(frame, name, &index);
}

bool elf_check_shared_object(struct span bytes, uint16_t *machine, struct text *why) {
    struct elf_frame frame;
    if (!elf_frame_open(bytes, &frame, why))
        return false;
    *machine = frame.header.e_machine;
    if (frame.header.e_type != ET_DYN || frame.header.e_phnum == 0)
        return refuse(why, "it is host code but not a shared object; build host kernels with cc "
                           "-shared -fPIC, and GPU kernels with nvcc -fatbin");
    return host_machine_find(*machine) ||
           refuse(why, "it is for an unknown processor (ELF machine %u)", *machine);
}

const struct host_machine *host_machine_find(uint16_t elf_machine) {
    static const struct host_machine machines[] = {{EM_X86_64, "x86_64"}, {EM_AARCH64, "aarch64"}};
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].elf_machine == elf_machine)
            return &machines[i];
    return NULL;
}

const struct host_machine *host_machine_native(void) {
#if defined(__x86_64__)
    return host_machine_find(EM_X86_64);
#elif defined(__aarch64__)
    return host_machine_find(EM_AARCH64);
#else
#error "fatrt supports x86-64 and AArch64"
#endif
}
