/* Reads how a host file was linked: its soname, its version of cudart and its device link. */
#include "fatbin/inspect/elf/linkage.h"

#include "fatbin/format/image.h"

/* A static cudart has no version string, but even stripped it keeps this message, and shortly
 * before it the names of the driver calls that it looks up. */
#define CUDART_MESSAGE "CUDA driver version is insufficient for CUDA runtime version"

enum {
    CUDART_NAMES_DISTANCE = 64 << 10
};

static uint32_t static_cudart_in(struct mapped_file *mapping, struct span data) {
    const uint8_t *message = mapped_file_find(mapping, data, CUDART_MESSAGE);
    if (!message)
        return 0;
    size_t end = (size_t)(message - data.data);
    struct span names = span_from(span_slice(data, 0, end),
                                  end > CUDART_NAMES_DISTANCE ? end - CUDART_NAMES_DISTANCE : 0);
    return span_find(names, "cuMemDiscardBatchAsync") ? 13
           : span_find(names, "cuLibraryLoadData")    ? 12
                                                      : 0;
}

/* auditwheel renames a library that it copies, as in libcudart-9335f6a2.so.12.1.105. */
static uint32_t shared_cudart_named(const char *name) {
    const char *version = after_prefix(name, "libcudart") ? strstr(name, ".so.") : NULL;
    struct span digits = span_of_string(version ? version + strlen(".so.") : "");
    uint64_t major = 0;
    return span_take_number(&digits, &major) && major < 100 ? (uint32_t)major : 0;
}

struct linkage linkage_read_dynamic(const struct elf_file *file) {
    struct linkage linkage = {.soname = ""};
    Elf_Scn *section = elf_file_find_type(file, SHT_DYNAMIC);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    struct elf_table table = elf_file_table(file, SHT_DYNSYM);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_SONAME)
            linkage.soname = elf_table_name(&table, entry.d_un.d_val);
        if (entry.d_tag == DT_NEEDED && !linkage.shared_cudart)
            linkage.shared_cudart = shared_cudart_named(elf_table_name(&table, entry.d_un.d_val));
    }
    return linkage;
}

static bool lacks_device_link(const struct elf_file *file) {
    struct elf_table table = elf_file_table(file, SHT_DYNSYM);
    GElf_Sym symbol;
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++)
        if (symbol.st_shndx == SHN_UNDEF &&
            after_prefix(elf_table_name(&table, symbol.st_name), "__cudaRegisterLinkedBinary_"))
            return true;
    return false;
}

struct linkage linkage_read(struct mapped_file *mapping) {
    struct span bytes = mapping->bytes;
    struct linkage linkage = {.soname = ""};
    struct elf_file file = {0};
    struct text ignored;
    text_clear(&ignored);
    GElf_Ehdr header;
    linkage.is_link_input = span_starts_with(bytes, "!<");
    if (format_of(bytes) == FORMAT_HOST_ELF && elf_file_open(bytes, &file, &ignored) &&
        gelf_getehdr(file.elf, &header)) {
        linkage = linkage_read_dynamic(&file);
        linkage.static_cudart = static_cudart_in(mapping, elf_file_contents(&file, ".rodata"));
        linkage.is_link_input = header.e_type == ET_REL;
        linkage.is_linked = !linkage.is_link_input;
        linkage.lacks_device_link = lacks_device_link(&file);
        linkage.host_references[0] = elf_file_contents(&file, ".nvHRKE");
        linkage.host_references[1] = elf_file_contents(&file, ".nvHRKI");
    }
    elf_end(file.elf);
    return linkage;
}
