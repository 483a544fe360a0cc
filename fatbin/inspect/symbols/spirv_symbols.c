/* Reads the kernels of a SPIR-V module. Its variables are left out, because clang does not mark
 * which of them the host can look up. */
#include "fatbin/format/amd/spirv.h"
#include "fatbin/inspect/symbols/symbols.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ADDRESSING_PHYSICAL_64 = 2,
    EXECUTION_MODEL_KERNEL = 6,
    STORAGE_CROSS_WORKGROUP = 5,
    MAX_PARAMS = 255 /* as many as every consumer of SPIR-V must accept */
};

/* A function, or a type whose size as a kernel's parameter is known. */
struct definition {
    uint32_t id;
    bool is_function;
    uint64_t offset, size;
};

struct module_index {
    struct span bytes;
    struct blob definitions; /* sorted by ID */
};

static int compare_ids(const void *left, const void *right) {
    uint32_t first = ((const struct definition *)left)->id;
    uint32_t second = ((const struct definition *)right)->id;
    return (first > second) - (first < second);
}

static const struct definition *find(const struct module_index *index, uint32_t id,
                                     bool is_function) {
    size_t count = index->definitions.size / sizeof(struct definition);
    const struct definition *found =
        count ? bsearch(&(struct definition){.id = id}, index->definitions.data, count,
                        sizeof *found, compare_ids)
              : NULL;
    return found && found->is_function == is_function ? found : NULL;
}

/* Gives 0 if the size is not known. A struct is passed as a pointer to other than global memory,
 * and the module does not state its layout. */
static uint64_t size_of_type(uint16_t opcode, uint32_t operand, bool has_64_bit_pointers) {
    if (opcode == SPIRV_OP_TYPE_POINTER)
        return operand == STORAGE_CROSS_WORKGROUP && has_64_bit_pointers ? 8 : 0;
    bool is_number = opcode == SPIRV_OP_TYPE_INT || opcode == SPIRV_OP_TYPE_FLOAT;
    return is_number && (operand == 8 || operand == 16 || operand == 32 || operand == 64)
               ? operand / 8
               : 0;
}

static bool index_definitions(struct module_index *index, struct text *why) {
    struct cursor cursor = cursor_at(index->bytes, SPIRV_HEADER_SIZE);
    struct definition function = {0};
    bool has_64_bit_pointers = false;
    for (struct spirv_instruction instruction; spirv_next(&cursor, &instruction);) {
        uint32_t first = cursor_u32(&instruction.operands);
        uint32_t second = cursor_u32(&instruction.operands);
        struct definition type = {
            .id = first, .size = size_of_type(instruction.opcode, second, has_64_bit_pointers)};
        if (type.size) {
            blob_append(&index->definitions, SPAN_OF(&type));
        } else if (instruction.opcode == SPIRV_OP_MEMORY_MODEL) {
            has_64_bit_pointers = first == ADDRESSING_PHYSICAL_64;
        } else if (instruction.opcode == SPIRV_OP_FUNCTION) {
            function = (struct definition){second, true, instruction.offset, 0};
        } else if (instruction.opcode == SPIRV_OP_FUNCTION_END && function.is_function) {
            function.size = cursor.at - function.offset;
            blob_append(&index->definitions, SPAN_OF(&function));
            function.is_function = false;
        }
    }
    if (index->definitions.size)
        qsort(index->definitions.data, index->definitions.size / sizeof function, sizeof function,
              compare_ids);
    return !index->definitions.failed || refuse(why, "out of memory");
}

static bool read_params(const struct module_index *index, const struct definition *function,
                        struct blob *sizes) {
    struct cursor cursor = cursor_at(index->bytes, function->offset);
    struct spirv_instruction instruction;
    spirv_next(&cursor, &instruction);
    for (size_t count = 0; spirv_next(&cursor, &instruction); count++) {
        if (instruction.opcode == SPIRV_OP_LABEL)
            return true;
        const struct definition *type = find(index, cursor_u32(&instruction.operands), false);
        if (instruction.opcode != SPIRV_OP_FUNCTION_PARAMETER || !type || count == MAX_PARAMS)
            break;
        blob_append_uint(sizes, type->size, 4);
    }
    blob_free(sizes);
    return false;
}

static bool read_entry_point(const struct module_index *index, struct spirv_instruction *entry,
                             struct symbols *symbols, struct text *why) {
    uint32_t model = cursor_u32(&entry->operands);
    const struct definition *function = find(index, cursor_u32(&entry->operands), true);
    const char *name = span_string(entry->operands.bytes, entry->operands.at);
    if (entry->operands.overrun || !name || !name[0])
        return refuse(why, "it is damaged: the entry point at its byte %" PRIu64 " has no name",
                      entry->offset);
    if (!function)
        return refuse(why, "it is cut short or damaged: the kernel %s has no code", name);
    if (model != EXECUTION_MODEL_KERNEL)
        return true;
    struct symbol *kernel = symbol_add(&symbols->kernels, span_of_string(name), why);
    if (kernel) {
        kernel->size = function->size;
        kernel->params_known = read_params(index, function, &kernel->params);
    }
    return kernel;
}

/* A function that the module imports has a definition too, with no body. */
static bool check_call(const struct module_index *index, const struct spirv_instruction *call,
                       struct text *why) {
    struct cursor callee = cursor_at(call->operands.bytes, UINT64_C(2) * SPIRV_WORD_SIZE);
    return find(index, cursor_u32(&callee), true) ||
           refuse(why,
                  "it is cut short or damaged: it lacks the function that its byte %" PRIu64
                  " calls",
                  call->offset);
}

bool symbols_read_spirv(struct span bytes, struct symbols *symbols, struct text *why) {
    struct module_index index = {.bytes = bytes};
    struct cursor cursor = cursor_at(bytes, SPIRV_HEADER_SIZE);
    bool read = index_definitions(&index, why);
    for (struct spirv_instruction instruction; read && spirv_next(&cursor, &instruction);)
        if (instruction.opcode == SPIRV_OP_ENTRY_POINT)
            read = read_entry_point(&index, &instruction, symbols, why);
        else if (instruction.opcode == SPIRV_OP_FUNCTION_CALL)
            read = check_call(&index, &instruction, why);
    blob_free(&index.definitions);
    return read && symbols_finish(symbols, why);
}
