/* Reads the instructions of a SPIR-V module, which HIP compiles for the GPU at load. */
#ifndef FATBIN_FORMAT_AMD_SPIRV_H
#define FATBIN_FORMAT_AMD_SPIRV_H

#include "util/span.h"
#include "util/text.h"

#define SPIRV_MAGIC "\x03\x02\x23\x07"

enum {
    SPIRV_WORD_SIZE = 4,
    SPIRV_HEADER_SIZE = 20
};

enum spirv_opcode {
    SPIRV_OP_MEMORY_MODEL = 14,
    SPIRV_OP_ENTRY_POINT = 15,
    SPIRV_OP_TYPE_INT = 21,
    SPIRV_OP_TYPE_FLOAT = 22,
    SPIRV_OP_TYPE_POINTER = 32,
    SPIRV_OP_FUNCTION = 54,
    SPIRV_OP_FUNCTION_PARAMETER = 55,
    SPIRV_OP_FUNCTION_END = 56,
    SPIRV_OP_FUNCTION_CALL = 57,
    SPIRV_OP_LABEL = 248
};

struct spirv_instruction {
    uint16_t opcode;
    uint64_t offset; /* in the module */
    struct cursor operands;
};

/* Takes the instruction at the cursor. Returns false at the end of the module. For an instruction
 * that has no length or passes the end, it also sets the cursor's `overrun`. */
bool spirv_next(struct cursor *module, struct spirv_instruction *instruction);

/* Checks that the instructions fill the module, and that it does not end before or inside its
 * functions. To find that whole functions are lost takes symbols_read_spirv. */
bool spirv_check(struct span module, struct text *why);

#endif
