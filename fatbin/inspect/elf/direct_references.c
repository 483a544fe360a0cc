/* Finds the addresses that a linked file holds with no relocation to show it. */
#include "fatbin/inspect/elf/direct_references.h"

#include "fatbin/format/host_sections.h"

enum {
    STEP = 1 << 20,
    X86_LEA = 0x8d,
    X86_MOV = 0x8b,
    X86_MODE_MASK = 0xc7,
    X86_RIP_RELATIVE = 0x05,
    X86_INSTRUCTION_SIZE = 6,      /* an opcode, a mode and a displacement */
    AARCH64_ADR_MASK = 0x1f000000, /* for adr and adrp alike */
    AARCH64_ADR = 0x10000000,
    AARCH64_PAGE = 4096,
    AARCH64_REACH = 1024 /* the bytes after an adrp in which its use is looked for */
};

#define AARCH64_ADD_MASK 0xffc00000U
#define AARCH64_ADD 0x91000000U
#define AARCH64_LOAD_MASK 0x3f000000U /* with an offset in units of what it loads */
#define AARCH64_LOAD 0x39000000U

/* A part of a section. An instruction that starts before `size` may end in the rest of `bytes`. */
struct step {
    struct span bytes;
    size_t size;
    uint64_t address;
};

static inline void offer(const struct reference_search *search, uint64_t address, uint64_t target) {
    if (target - search->start < search->end - search->start)
        search->visit(search->data,
                      &(struct host_pointer){.address = address, .target = target, .name = ""});
}

static inline uint32_t u32_at(struct span bytes, size_t at) {
    uint32_t word = 0;
    if (span_holds(bytes, at, sizeof word))
        memcpy(&word, bytes.data + at, sizeof word);
    return word;
}

static void search_x86_opcode(const struct reference_search *search, struct step step,
                              uint8_t opcode) {
    const uint8_t *end = step.bytes.data + step.size;
    for (const uint8_t *next = step.bytes.data; (next = memchr(next, opcode, (size_t)(end - next)));
         next++) {
        size_t at = (size_t)(next - step.bytes.data);
        if (span_holds(step.bytes, at, X86_INSTRUCTION_SIZE) &&
            (next[1] & X86_MODE_MASK) == X86_RIP_RELATIVE)
            offer(search, 0,
                  step.address + at + X86_INSTRUCTION_SIZE +
                      (uint64_t)(int32_t)u32_at(step.bytes, at + 2));
    }
}

static void search_x86(const struct reference_search *search, struct step step, bool is_fixed) {
    search_x86_opcode(search, step, X86_LEA);
    search_x86_opcode(search, step, X86_MOV);
    for (size_t at = 0; is_fixed && at < step.size; at++)
        offer(search, 0, u32_at(step.bytes, at));
}

/* What adds the rest of an address to the page that an adrp has put in a register. */
static void search_aarch64_uses(const struct reference_search *search, struct span code,
                                uint64_t page, uint32_t base) {
    for (size_t at = 4; at < AARCH64_REACH; at += 4) {
        uint32_t word = u32_at(code, at);
        bool is_load = (word & AARCH64_LOAD_MASK) == AARCH64_LOAD;
        if ((word >> 5 & 31) == base && (is_load || (word & AARCH64_ADD_MASK) == AARCH64_ADD))
            offer(search, 0, page + ((word >> 10 & 0xfff) << (is_load ? word >> 30 : 0)));
    }
}

static void search_aarch64(const struct reference_search *search, struct step step) {
    for (size_t at = 0; at < step.size; at += 4) {
        uint32_t word = u32_at(step.bytes, at);
        if ((word & AARCH64_ADR_MASK) != AARCH64_ADR)
            continue;
        int32_t high = (int32_t)(word << 8 & 0xffffe000U) / (1 << 11);
        uint64_t distance = (uint64_t)high + (word >> 29 & 3);
        uint64_t page = ((step.address + at) / AARCH64_PAGE + distance) * AARCH64_PAGE;
        if (!(word >> 31))
            offer(search, 0, step.address + at + distance);
        else if (page + AARCH64_PAGE > search->start && page < search->end)
            search_aarch64_uses(search, span_from(step.bytes, at), page, word & 31);
    }
}

static void search_words(const struct reference_search *search, struct step step) {
    uint64_t word = 0;
    for (size_t at = -step.address % sizeof word;
         at < step.size && span_holds(step.bytes, at, sizeof word); at += sizeof word) {
        memcpy(&word, step.bytes.data + at, sizeof word);
        offer(search, step.address + at, word);
    }
}

void direct_references_find(const struct host_file *file, struct mapped_file *mapping,
                            const struct reference_search *search) {
    const struct elf_frame *frame = &file->frame;
    bool is_fixed = frame->header.e_type == ET_EXEC;
    uint64_t budget = frame->bytes.size; /* bounds the work if sections overlap */
    for (uint64_t i = 1; i < frame->section_count; i++) {
        Elf64_Shdr section = host_file_section(file, i);
        bool is_code = section.sh_flags & SHF_EXECINSTR;
        if (section.sh_type != SHT_PROGBITS || !(section.sh_flags & SHF_ALLOC) ||
            section.sh_size > budget || !(is_code || is_fixed) ||
            is_container_section(elf_frame_section_name(frame, &section)))
            continue;
        budget -= section.sh_size;
        struct span bytes = span_slice(frame->bytes, section.sh_offset, section.sh_size);
        for (size_t at = 0; at < bytes.size; at += STEP) {
            struct span rest = span_from(bytes, at);
            struct step step = {rest, span_at_most(rest, STEP).size, section.sh_addr + at};
            if (is_code && frame->header.e_machine == EM_X86_64)
                search_x86(search, step, is_fixed);
            else if (is_code)
                search_aarch64(search, step);
            if (is_fixed) /* AArch64 keeps constants among its instructions */
                search_words(search, step);
            mapped_file_advance(mapping, step.size);
        }
    }
}
