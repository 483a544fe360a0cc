/* Reads the instructions of a SPIR-V module, which HIP compiles for the GPU at load. */
#include "fatbin/format/amd/spirv.h"

#include <inttypes.h>

bool spirv_next(struct cursor *module, struct spirv_instruction *instruction) {
    if (!cursor_more(module))
        return false;
    instruction->offset = module->at;
    instruction->opcode = cursor_u16(module);
    uint64_t words = cursor_u16(module);
    module->overrun |= words == 0;
    instruction->operands = cursor_at(cursor_take(module, (words - 1) * SPIRV_WORD_SIZE), 0);
    return !module->overrun;
}

bool spirv_check(struct span module, struct text *why) {
    struct cursor cursor = cursor_at(module, SPIRV_HEADER_SIZE);
    struct spirv_instruction instruction = {0};
    bool has_memory_model = false;
    bool awaits_function_end = false;
    while (spirv_next(&cursor, &instruction)) {
        has_memory_model |= instruction.opcode == SPIRV_OP_MEMORY_MODEL;
        if (instruction.opcode == SPIRV_OP_ENTRY_POINT || instruction.opcode == SPIRV_OP_FUNCTION)
            awaits_function_end = true;
        else if (instruction.opcode == SPIRV_OP_FUNCTION_END)
            awaits_function_end = false;
    }
    if (cursor.overrun)
        return refuse(why,
                      "it is cut short or damaged: the instruction at its byte %" PRIu64
                      " has no length, or runs past the end",
                      instruction.offset);
    /* Every module has a memory model, and more after it. */
    if (!has_memory_model || instruction.opcode == SPIRV_OP_MEMORY_MODEL)
        return refuse(why, "it is cut short: it ends in its opening declarations");
    return !awaits_function_end || refuse(why, "it is cut short: it ends before its functions do");
}
