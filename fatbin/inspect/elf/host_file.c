/* The model of a host object, library or program: its pointers, and its wrappers of GPU code. */
#include "fatbin/inspect/elf/host_file.h"

#include "fatbin/format/host_sections.h"
#include "util/order.h"

#ifndef SHT_RELR
#define SHT_RELR 19
#endif

enum {
    WORD_SIZE = 8,
    WORDS_IN_BITMAP = 63
};

bool host_file_open(struct span bytes, struct host_file *file, struct text *why) {
    *file = (struct host_file){0};
    if (!elf_frame_open(bytes, &file->frame, why) || !elf_file_open(bytes, &file->elf, why))
        return false;
    uint16_t machine = file->frame.header.e_machine;
    file->relative_type = machine == EM_X86_64    ? R_X86_64_RELATIVE
                          : machine == EM_AARCH64 ? R_AARCH64_RELATIVE
                                                  : 0;
    return true;
}

void host_file_close(const struct host_file *file) {
    elf_end(file->elf.elf);
}

Elf64_Shdr host_file_section(const struct host_file *file, uint64_t index) {
    Elf64_Shdr section = index < file->frame.section_count
                             ? elf_frame_section_at(&file->frame, index)
                             : (Elf64_Shdr){0};
    if (host_file_is_object(file))
        section.sh_addr = section.sh_type == SHT_NOBITS ? 0 : section.sh_offset;
    return section;
}

uint64_t host_file_offset_of(const struct host_file *file, uint64_t address) {
    if (host_file_is_object(file))
        return address && address < file->frame.bytes.size ? address : NO_OFFSET;
    struct span bytes = elf_frame_bytes_at(&file->frame, address);
    return bytes.size ? (uint64_t)(bytes.data - file->frame.bytes.data) : NO_OFFSET;
}

uint64_t host_file_symbol_address(const struct host_file *file, const Elf64_Sym *symbol) {
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE ||
        ELF64_ST_TYPE(symbol->st_info) == STT_TLS)
        return 0;
    if (!host_file_is_object(file))
        return symbol->st_value;
    Elf64_Shdr section = elf_frame_section_at(&file->frame, symbol->st_shndx);
    return symbol->st_shndx < file->frame.section_count && section.sh_type != SHT_NOBITS
               ? section.sh_offset + symbol->st_value
               : 0;
}

static void visit_table(const struct host_file *file, const Elf64_Shdr *table,
                        const struct elf_table *symbols, host_pointer_fn *visit, void *data) {
    uint64_t base = host_file_is_object(file) ? host_file_section(file, table->sh_info).sh_addr : 0;
    struct cursor entries =
        cursor_at(span_slice(file->frame.bytes, table->sh_offset, table->sh_size), 0);
    while (span_holds(entries.bytes, entries.at, sizeof(Elf64_Rela))) {
        struct host_pointer pointer = {.relocation_at = table->sh_offset + entries.at, .name = ""};
        pointer.address = base + cursor_u64(&entries);
        uint64_t info = cursor_u64(&entries);
        pointer.target = cursor_u64(&entries);
        pointer.is_symbolic = ELF64_R_TYPE(info) != file->relative_type;
        if (pointer.is_symbolic) {
            if (elf_table_symbol(symbols, ELF64_R_SYM(info), &pointer.symbol))
                pointer.name = elf_table_name(symbols, pointer.symbol.st_name);
            uint64_t start = host_file_symbol_address(file, &pointer.symbol);
            pointer.target = start ? start + pointer.target : 0;
        }
        visit(data, &pointer);
    }
}

/* An even entry is the address of a word. An odd one has a bit for each of the words that follow.
 */
static void visit_packed_table(const struct host_file *file, struct span table,
                               host_pointer_fn *visit, void *data) {
    uint64_t next = 0;
    for (struct cursor entries = cursor_at(table, 0); cursor_more(&entries);) {
        uint64_t entry = cursor_u64(&entries);
        struct host_pointer pointer = {.address = entry & 1 ? next : entry, .name = ""};
        struct cursor words = cursor_at(elf_frame_bytes_at(&file->frame, pointer.address), 0);
        next = pointer.address + WORD_SIZE * (entry & 1 ? (uint64_t)WORDS_IN_BITMAP : 1);
        for (uint64_t bits = entry & 1 ? entry >> 1 : 1; bits; bits >>= 1) {
            pointer.target = cursor_u64(&words);
            if (bits & 1)
                visit(data, &pointer);
            pointer.address += WORD_SIZE;
        }
    }
}

void host_file_visit_relocations(const struct host_file *file, host_pointer_fn *visit, void *data) {
    bool is_object = host_file_is_object(file);
    struct elf_table symbols = elf_file_table(&file->elf, is_object ? SHT_SYMTAB : SHT_DYNSYM);
    uint64_t budget = file->frame.bytes.size; /* bounds the work if tables overlap */
    for (uint64_t i = 1; i < file->frame.section_count; i++) {
        Elf64_Shdr table = host_file_section(file, i);
        bool is_packed = table.sh_type == SHT_RELR && !is_object;
        if ((table.sh_type != SHT_RELA && !is_packed) || table.sh_size > budget ||
            !((is_object ? host_file_section(file, table.sh_info) : table).sh_flags & SHF_ALLOC))
            continue;
        budget -= table.sh_size;
        if (is_packed)
            visit_packed_table(file, span_slice(file->frame.bytes, table.sh_offset, table.sh_size),
                               visit, data);
        else
            visit_table(file, &table, &symbols, visit, data);
    }
}

struct resolution {
    struct host_pointer *pointers;
    size_t count, stride;
};

static void resolve_one(void *data, const struct host_pointer *relocated) {
    const struct resolution *resolution = data;
    struct host_pointer *pointer = bsearch(&relocated->address, resolution->pointers,
                                           resolution->count, resolution->stride, compare_u64);
    if (pointer)
        *pointer = *relocated;
}

void host_file_resolve(const struct host_file *file, struct host_pointer *pointers, size_t count,
                       size_t stride) {
    if (count)
        host_file_visit_relocations(file, resolve_one,
                                    &(struct resolution){pointers, count, stride});
}

/* A wrapper is a magic number, a version, the pointer to its container and one more pointer. */
static void list_wrappers(const struct elf_section *section, uint64_t address,
                          struct blob *wrappers) {
    bool is_tile = strcmp(section->name, TILE_WRAPPER_SECTION) == 0;
    bool is_hip = strcmp(section->name, HIP_WRAPPER_SECTION) == 0;
    if (section->header.sh_type == SHT_NOBITS ||
        !(is_tile || is_hip || strcmp(section->name, CUDA_WRAPPER_SECTION) == 0))
        return;
    for (struct cursor words = cursor_at(section->bytes, 0); cursor_more(&words);) {
        bool has_magic = cursor_u32(&words) == (is_hip ? HIP_WRAPPER_MAGIC : CUDA_WRAPPER_MAGIC);
        uint32_t version = cursor_u32(&words);
        if (!has_magic || (version != 1 && version != 2) ||
            !span_holds(words.bytes, words.at, WORD_SIZE))
            continue;
        struct wrapper wrapper = {.code = {.address = address + words.at, .name = ""},
                                  .kind = version == 2 ? WRAPPER_DEVICE_LINK
                                          : is_tile    ? WRAPPER_TILE
                                                       : WRAPPER_COMPILED};
        wrapper.code.target = cursor_u64(&words);
        blob_append(wrappers, SPAN_OF(&wrapper));
    }
}

/* In the order of their sections. The limit is for sections that overlap. */
static void list_all_wrappers(const struct elf_file *file, bool is_object, struct blob *wrappers) {
    uint64_t budget = file->bytes.size;
    for (Elf_Scn *next = NULL; (next = elf_nextscn(file->elf, next));) {
        struct elf_section section = elf_file_section(file, next);
        if (!(after_prefix(section.name, CUDA_WRAPPER_SECTION) ||
              after_prefix(section.name, HIP_WRAPPER_SECTION)) ||
            section.bytes.size > budget)
            continue;
        budget -= section.bytes.size;
        list_wrappers(&section, is_object ? section.header.sh_offset : section.header.sh_addr,
                      wrappers);
    }
}

void host_file_read_wrappers(const struct host_file *file, struct blob *wrappers) {
    list_all_wrappers(&file->elf, host_file_is_object(file), wrappers);
    struct wrapper *all = blob_item(wrappers, 0, sizeof *all);
    size_t count = sort_by_first_u64(wrappers, sizeof *all);
    host_file_resolve(file, count ? &all->code : NULL, count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i].container_at = host_file_offset_of(file, all[i].code.target);
}

size_t count_wrappers(const struct elf_file *file) {
    struct blob wrappers = {0};
    size_t count = 0;
    list_all_wrappers(file, false, &wrappers);
    for (size_t i = 0; wrapper_at(&wrappers, i); i++)
        count += wrapper_at(&wrappers, i)->kind == WRAPPER_COMPILED;
    blob_free(&wrappers);
    return count;
}
