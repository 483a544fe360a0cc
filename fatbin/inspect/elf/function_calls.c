/* Finds the direct calls in a function of a linked file, which need not have a symbol. */
#include "fatbin/inspect/elf/function_calls.h"

#include "util/order.h"

/* .eh_frame_hdr as every linker writes it: version 1, and a sorted table of 32-bit offsets. */
#define UNWIND_INDEX_START "\x01\x1b\x03\x3b"

enum {
    UNWIND_TABLE_AT = 12,
    UNWIND_ROW_SIZE = 8,
    MAX_FUNCTION_SIZE = 16 << 20,
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    AARCH64_BRANCH_MASK = 0x7c000000, /* for b and bl alike */
    AARCH64_BRANCH = 0x14000000
};

struct machine_code machine_code_of(const struct elf_file *file, uint16_t machine) {
    return (struct machine_code){machine, elf_file_section(file, elf_file_find_name(file, ".text")),
                                 elf_file_section(file, elf_file_find_name(file, ".eh_frame_hdr"))};
}

static uint64_t start_of_row(const struct elf_section *index, size_t row) {
    struct cursor cursor = cursor_at(index->bytes, UNWIND_TABLE_AT + row * UNWIND_ROW_SIZE);
    return index->header.sh_addr + (uint64_t)(int32_t)cursor_u32(&cursor);
}

static struct span bytes_of_function(const struct machine_code *code, uint64_t function) {
    const struct elf_section *index = &code->unwind_index;
    if (!span_starts_with(index->bytes, UNWIND_INDEX_START))
        return (struct span){0};
    size_t count = span_from(index->bytes, UNWIND_TABLE_AT).size / UNWIND_ROW_SIZE;
    size_t row = 0;
    for (size_t end = count; row < end;) {
        size_t middle = row + (end - row) / 2;
        if (start_of_row(index, middle) < function)
            row = middle + 1;
        else
            end = middle;
    }
    if (row == count || start_of_row(index, row) != function)
        return (struct span){0};
    struct span rest = span_from(code->text.bytes, function - code->text.header.sh_addr);
    rest = span_at_most(rest, MAX_FUNCTION_SIZE);
    return row + 1 < count ? span_at_most(rest, start_of_row(index, row + 1) - function) : rest;
}

/* The target of the call at `at`, or 0 if there is none. x86 instructions are not decoded, but
 * unrelated bytes are unlikely to match one of a few addresses by chance. */
static uint64_t call_target(uint16_t machine, struct span bytes, size_t at, uint64_t address) {
    struct cursor cursor = cursor_at(bytes, at);
    if (machine == EM_X86_64) {
        uint8_t opcode = cursor_u8(&cursor);
        uint64_t distance = (uint64_t)(int32_t)cursor_u32(&cursor);
        return (opcode == X86_CALL || opcode == X86_JUMP) && !cursor.overrun
                   ? address + cursor.at + distance
                   : 0;
    }
    uint32_t word = cursor_u32(&cursor);
    return at % sizeof word == 0 && (word & AARCH64_BRANCH_MASK) == AARCH64_BRANCH
               ? address + at + (uint64_t)((int32_t)(word << 6) / 16)
               : 0;
}

bool function_calls_any(const struct machine_code *code, uint64_t function, const uint64_t *targets,
                        size_t count) {
    struct span bytes = count ? bytes_of_function(code, function) : (struct span){0};
    for (size_t at = 0; at < bytes.size; at++) {
        uint64_t target = call_target(code->machine, bytes, at, function);
        if (target && bsearch(&target, targets, count, sizeof target, compare_u64))
            return true;
    }
    return false;
}

/* The table of calls into other files lies before .text, or with lld just after it. */
size_t function_count_calls(const struct machine_code *code, uint64_t function, uint64_t *last) {
    struct span bytes = bytes_of_function(code, function);
    uint64_t limit = 2 * (code->text.header.sh_addr + code->text.header.sh_size);
    size_t count = 0;
    for (size_t at = 0; at < bytes.size; at++) {
        uint64_t target = call_target(code->machine, bytes, at, function);
        if (target && target < limit && target - function >= bytes.size) {
            *last = target;
            count++;
        }
    }
    return count;
}
