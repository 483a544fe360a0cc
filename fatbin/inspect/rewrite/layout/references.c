/* Finds what refers to each container. One is safe to move if only pointers that we can change
 * reach it, and we know all that those say of it. */
#include "fatbin/format/host_sections.h"
#include "fatbin/format/nvidia/container.h"
#include "fatbin/inspect/elf/direct_references.h"
#include "fatbin/inspect/rewrite/layout/member.h"
#include "util/order.h"

enum {
    WORD_SIZE = 8,
    MAX_INSTRUCTION_REST = 8 /* a displacement and an immediate */
};

struct finder {
    const struct host_file *file;
    struct member *member;
    struct blob wrappers;
    bool has_descriptors; /* from `fatrt embed` */
};

static void pin(const struct finder *finder, uint64_t address) {
    const struct gpu_section *section = NULL;
    struct slot *slot = slot_at_address(finder->member, address, &section);
    if (slot)
        slot->is_pinned = true;
}

/* Null unless a slot starts at that address. */
static struct slot *slot_starting_at(const struct member *member, uint64_t address) {
    const struct gpu_section *section = NULL;
    struct slot *slot = slot_at_address(member, address, &section);
    return slot && slot->offset - section->offset == address - section->address ? slot : NULL;
}

static void add_reference(const struct finder *finder, const struct host_pointer *pointer,
                          struct slot *slot, bool has_size) {
    struct reference reference = {*pointer, (size_t)(slot - slot_at(finder->member, 0)), has_size};
    slot->is_reached = true;
    blob_append(&finder->member->references, SPAN_OF(&reference));
}

static bool is_in_wrapper(const struct finder *finder, const struct host_pointer *pointer) {
    const struct wrapper *wrapper = wrapper_at(
        &finder->wrappers, count_up_to(&finder->wrappers, sizeof *wrapper, pointer->address) - 1);
    return wrapper && wrapper->code.address == pointer->address;
}

/* In a descriptor the container's size follows the pointer, and the struct is writable. */
static bool is_in_descriptor(const struct finder *finder, const struct host_pointer *pointer,
                             const struct slot *slot) {
    uint64_t offset = host_file_offset_of(finder->file, pointer->address);
    struct cursor size = cursor_at(finder->file->frame.bytes, offset + WORD_SIZE);
    return finder->has_descriptors && pointer->address && offset != NO_OFFSET &&
           cursor_u64(&size) == slot->size;
}

static void visit_pointer(const struct finder *finder, const struct host_pointer *pointer) {
    struct slot *slot = slot_starting_at(finder->member, pointer->target);
    if (is_in_wrapper(finder, pointer))
        return;
    if (slot && is_in_descriptor(finder, pointer, slot))
        add_reference(finder, pointer, slot, true);
    else
        pin(finder, pointer->target);
}

/* In much code, chance makes instructions that seem to reach some byte of every large container. So
 * one counts only if it reaches the header. */
static void visit_candidate(void *data, const struct host_pointer *pointer) {
    const struct finder *finder = data;
    const struct gpu_section *section = NULL;
    const struct slot *slot = slot_at_address(finder->member, pointer->target, &section);
    if (slot &&
        (pointer->address || pointer->target - section->address - (slot->offset - section->offset) <
                                 CONTAINER_HEADER_SIZE))
        visit_pointer(finder, pointer);
}

static bool is_section_of_code(const struct member *member, uint64_t index) {
    const struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(member, i)); i++)
        if (section->index == index)
            return section->holds_only_code;
    return false;
}

/* In an object, an instruction's relative reference has the size of the instruction's rest taken
 * off, so it may seem to lie before its symbol's section. */
static void visit_relocation(void *data, const struct host_pointer *pointer) {
    const struct finder *finder = data;
    bool is_object = host_file_is_object(finder->file);
    if (!pointer->target ||
        (is_object && !is_section_of_code(finder->member, pointer->symbol.st_shndx)))
        return;
    visit_pointer(finder, pointer);
    if (is_object && !slot_starting_at(finder->member, pointer->target))
        pin(finder, pointer->target + MAX_INSTRUCTION_REST);
}

/* Another file may use a symbol that this one exports. */
static void pin_exported(const struct finder *finder) {
    struct elf_table table = elf_file_table(
        &finder->file->elf, host_file_is_object(finder->file) ? SHT_SYMTAB : SHT_DYNSYM);
    GElf_Sym symbol;
    for (size_t i = 1; elf_table_symbol(&table, i, &symbol); i++)
        if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
            pin(finder, host_file_symbol_address(finder->file, &symbol));
}

static void find_direct_references(fatrt_prune *prune, struct finder *finder) {
    struct reference_search search = {UINT64_MAX, 0, visit_candidate, finder};
    const struct gpu_section *section = NULL;
    for (size_t i = 0; (section = gpu_section_at(finder->member, i)); i++)
        if (section->holds_only_code) {
            search.start = smaller(search.start, section->address);
            search.end = larger(search.end, section->address + section->size);
        }
    if (search.start < search.end)
        direct_references_find(finder->file, file_mapping(prune->file), &search);
}

void references_find(fatrt_prune *prune, const struct host_file *file, struct member *member) {
    struct finder finder = {
        file, member, .has_descriptors = elf_frame_section(&file->frame, MANIFEST_SECTION).size};
    const struct wrapper *wrapper = NULL;
    host_file_read_wrappers(file, &finder.wrappers);
    for (size_t i = 0; (wrapper = wrapper_at(&finder.wrappers, i)); i++) {
        struct slot *slot = slot_starting_at(member, wrapper->code.target);
        if (slot)
            add_reference(&finder, &wrapper->code, slot, false);
        else
            pin(&finder, wrapper->code.target);
    }
    host_file_visit_relocations(file, visit_relocation, &finder);
    pin_exported(&finder);
    if (!host_file_is_object(file))
        find_direct_references(prune, &finder);
    member->references.failed |= finder.wrappers.failed;
    blob_free(&finder.wrappers);
}
