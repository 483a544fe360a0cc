/* Finds the direct calls in a function of a linked file, which need not have a symbol. */
#ifndef FATBIN_INSPECT_ELF_FUNCTION_CALLS_H
#define FATBIN_INSPECT_ELF_FUNCTION_CALLS_H

#include "fatbin/inspect/elf/elf_file.h"

struct machine_code {
    uint16_t machine; /* EM_X86_64 or EM_AARCH64 */
    struct elf_section text, unwind_index;
};

struct machine_code machine_code_of(const struct elf_file *file, uint16_t machine);

/* Whether the function at that address calls or jumps to one of the sorted addresses. Also false if
 * it has no unwind entry, which we need to find its end. */
bool function_calls_any(const struct machine_code *code, uint64_t function, const uint64_t *targets,
                        size_t count);

/* How many direct calls it makes of other functions, and the target of the last. On x86-64 the
 * count may be too high. */
size_t function_count_calls(const struct machine_code *code, uint64_t function, uint64_t *last);

#endif
