/* Fetches an instruction, and reads and writes its operands. */
#include "wave.h"

#include <stdio.h>
#include <string.h>

enum {
    FIRST_INTEGER = 128, /* 0 to 64, then -1 to -16 */
    LAST_POSITIVE = 192,
    LAST_INTEGER = 208,
    SHARED_BASE = 235,
    PRIVATE_BASE = 237,
    FIRST_FRACTION = 240,
    SCC = 253
};

static const double fractions[] = {0.5, -0.5, 1, -1, 2, -2, 4, -4, 0.15915494309189532};

void stop_at_instruction(const struct wave *wave) {
    char bytes[8 * 5 + 1];
    for (unsigned i = 0; i < 8; i++)
        snprintf(bytes + (size_t)i * 5, 6, " 0x%02x", field(wave, i * 8 + 7, i * 8));
    stop("cannot interpret the instruction at %#lx. To name it:\n"
         "    echo%s | llvm-mc -disassemble -triple=amdgcn -mcpu=gfx90a | head -n 1",
         wave->at, bytes);
}

uint32_t read32(struct wave *wave, unsigned operand, unsigned lane) {
    if (operand >= VECTOR)
        return wave->vectors[operand - VECTOR][lane];
    if (operand < FIRST_INTEGER)
        return wave->scalars[operand];
    if (operand <= LAST_INTEGER)
        return operand <= LAST_POSITIVE ? operand - FIRST_INTEGER : LAST_POSITIVE - operand;
    if (operand - FIRST_FRACTION < COUNT_OF(fractions)) {
        uint32_t bits = 0;
        memcpy(&bits, &(float){(float)fractions[operand - FIRST_FRACTION]}, sizeof bits);
        return bits;
    }
    if (operand == SCC)
        return wave->scc;
    if (operand != LITERAL)
        stop_at_instruction(wave);
    return field(wave, 63, 32);
}

uint64_t read64(struct wave *wave, unsigned operand, unsigned lane) {
    if (operand >= VECTOR || operand < FIRST_INTEGER - 1)
        return read32(wave, operand, lane) | (uint64_t)read32(wave, operand + 1, lane) << 32;
    if (operand == SHARED_BASE || operand == PRIVATE_BASE)
        return operand == SHARED_BASE ? SHARED_APERTURE : PRIVATE_APERTURE;
    if (operand - FIRST_FRACTION < COUNT_OF(fractions)) {
        uint64_t bits = 0;
        memcpy(&bits, &fractions[operand - FIRST_FRACTION], sizeof bits);
        return bits;
    }
    uint32_t value = read32(wave, operand, lane);
    return operand == LITERAL ? value : (uint64_t)sign_extend(value, 32);
}

void write32(struct wave *wave, unsigned operand, unsigned lane, uint32_t value) {
    if (operand >= VECTOR)
        wave->vectors[operand - VECTOR][lane] = value;
    else if (operand < FIRST_INTEGER)
        wave->scalars[operand] = value;
    else
        stop_at_instruction(wave);
}

void write64(struct wave *wave, unsigned operand, unsigned lane, uint64_t value) {
    write32(wave, operand, lane, (uint32_t)value);
    write32(wave, operand + 1, lane, (uint32_t)(value >> 32));
}

/* The condition under which an instruction has a second word. */
enum second_word {
    NEVER,
    ALWAYS,
    ONE_SCALAR,   /* if its source is a literal */
    TWO_SCALARS,  /* if either source is a literal */
    VECTOR_SOURCE /* if its first source is a literal or SDWA */
};

/* An instruction has the first encoding whose prefix matches its leading bits. */
static const struct encoding {
    unsigned width, prefix;
    enum second_word second_word;
    void (*run)(struct wave *wave);
} encodings[] = {{9, 0x17d, ONE_SCALAR, run_sop1},   {9, 0x17e, TWO_SCALARS, run_sopc},
                 {9, 0x17f, NEVER, run_sopp},        {4, 0xb, NEVER, run_sopk},
                 {2, 0x2, TWO_SCALARS, run_sop2},    {7, 0x3f, VECTOR_SOURCE, run_vop1},
                 {7, 0x3e, VECTOR_SOURCE, run_vopc}, {1, 0x0, VECTOR_SOURCE, run_vop2},
                 {9, 0x1a7, ALWAYS, run_vop3p},      {6, 0x34, ALWAYS, run_vop3},
                 {6, 0x30, ALWAYS, run_smem},        {6, 0x36, ALWAYS, run_ds},
                 {6, 0x37, ALWAYS, run_flat},        {6, 0x38, ALWAYS, run_mubuf}};

static bool has_second_word(const struct wave *wave, enum second_word rule) {
    const unsigned sdwa = 0xf9;
    if (rule == VECTOR_SOURCE)
        return field(wave, 8, 0) == LITERAL || field(wave, 8, 0) == sdwa;
    return rule == ALWAYS || (rule != NEVER && field(wave, 7, 0) == LITERAL) ||
           (rule == TWO_SCALARS && field(wave, 15, 8) == LITERAL);
}

void wave_step(struct wave *wave) {
    wave->at = wave->next;
    if (!memory_read(wave->at, &wave->bits, sizeof wave->bits)) {
        wave->state = AT_FAULT;
        return;
    }
    for (const struct encoding *e = encodings; e < encodings + COUNT_OF(encodings); e++)
        if (field(wave, 31, 32 - e->width) == e->prefix) {
            wave->next += has_second_word(wave, e->second_word) ? 8 : 4;
            e->run(wave);
            return;
        }
    stop_at_instruction(wave);
}
