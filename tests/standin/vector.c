/* Interprets vector arithmetic. Each encoding is first converted to VOP3, and takes its opcodes. */
#include "wave.h"

#include <math.h>
#include <string.h>

enum {
    FIRST_VOP2 = 0x100,
    FIRST_VOP1 = 0x140,
    FIRST_VOP3_ONLY = 0x1c0,
    SDWA = 0xf9,   /* As a source, it says that a second word selects bytes or halves. */
    WHOLE_WORD = 6 /* Selectors 0 to 3 are the bytes, and 4 and 5 are the halves. */
};

struct source {
    unsigned operand, part;
    bool extends, absolute, negated;
};

struct operation {
    struct wave *wave;
    unsigned op, lane;
    struct source sources[3];
    unsigned destination, destination_part;
    bool keeps_rest;           /* of a destination that is a part */
    unsigned mask_destination; /* for a comparison or a carry */
    uint64_t mask;
};

static unsigned part_shift(unsigned part) {
    return part < 4 ? part * 8 : (part - 4) * 16;
}

static unsigned part_width(unsigned part) {
    return part < 4 ? 8 : 16;
}

static uint64_t with_sign(const struct source *source, uint64_t value, uint64_t sign) {
    return (source->absolute ? value & ~sign : value) ^ (source->negated ? sign : 0);
}

static uint32_t word(const struct operation *o, unsigned i) {
    const struct source *source = &o->sources[i];
    uint64_t value = read32(o->wave, source->operand, o->lane);
    if (source->part != WHOLE_WORD) {
        unsigned width = part_width(source->part);
        value = low_bits(value >> part_shift(source->part), width);
        value = source->extends ? (uint64_t)sign_extend(value, width) : value;
    }
    return (uint32_t)with_sign(source, value, 1U << 31);
}

static uint64_t pair(const struct operation *o, unsigned i) {
    return read64(o->wave, o->sources[i].operand, o->lane);
}

static float to_float(uint32_t bits) {
    return *(float *)memcpy(&(float){0}, &bits, sizeof bits);
}

static uint32_t from_float(float value) {
    return *(uint32_t *)memcpy(&(uint32_t){0}, &value, sizeof value);
}

/* A literal is the upper half of a double. */
static double double_source(const struct operation *o, unsigned i) {
    uint64_t bits = pair(o, i) << (o->sources[i].operand == LITERAL ? 32 : 0);
    bits = with_sign(&o->sources[i], bits, 1ULL << 63);
    return *(double *)memcpy(&(double){0}, &bits, sizeof bits);
}

static void set(struct operation *o, uint64_t value) {
    if (o->destination_part != WHOLE_WORD) {
        unsigned shift = part_shift(o->destination_part);
        uint64_t mask = low_bits(UINT32_MAX, part_width(o->destination_part)) << shift;
        uint32_t rest = o->keeps_rest ? read32(o->wave, o->destination, o->lane) : 0;
        value = (value << shift & mask) | (rest & ~mask);
    }
    write32(o->wave, o->destination, o->lane, (uint32_t)value);
}

static void set64(struct operation *o, uint64_t value) {
    write64(o->wave, o->destination, o->lane, value);
}

static void set_float(struct operation *o, float value) {
    set(o, from_float(value));
}

static void set_double(struct operation *o, double value) {
    set64(o, *(uint64_t *)memcpy(&(uint64_t){0}, &value, sizeof value));
}

static void set_mask(struct operation *o, bool bit) {
    o->mask |= (uint64_t)bit << o->lane;
}

static void carry(struct operation *o, uint64_t value) {
    set(o, value);
    set_mask(o, value >> 32);
}

static void carry64(struct operation *o, unsigned __int128 value) {
    set64(o, (uint64_t)value);
    set_mask(o, value >> 64 & 1);
}

static int64_t saturated(double value, double min, double max) {
    return isnan(value) ? 0 : (int64_t)fmin(fmax(value, min), max);
}

static uint32_t permuted(uint64_t bytes, uint32_t selectors) {
    uint32_t result = 0;
    for (unsigned i = 0; i < 32; i += 8) {
        unsigned which = selectors >> i & 0xff;
        uint32_t byte = which < 8    ? bytes >> which * 8 & 0xff
                        : which < 12 ? (bytes >> ((which - 8) * 16 + 15) & 1) * 0xff
                        : which > 12 ? 0xff
                                     : 0;
        result |= byte << i;
    }
    return result;
}

/* These read a source as a word, a signed word, a pair of words, a float or a double. */
#define U(i) word(o, i)
#define I(i) sign_extend(word(o, i), 32)
#define L(i) pair(o, i)
#define F(i) to_float(word(o, i))
#define D(i) double_source(o, i)
#define U16(i) low_bits(U(i), 16)
#define I16(i) sign_extend(U(i), 16)
#define U24(i) low_bits(U(i), 24)
#define I24(i) sign_extend(U(i), 24)
#define LANE_BIT (L(2) >> o->lane & 1)
#define LOWER_LANES low_bits(UINT64_MAX, o->lane)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* A comparison's opcode has a bit for each outcome that makes it true. */
#define COMPARE(a, b) set_mask(o, o->op &((a) < (b) ? 1 : (a) == (b) ? 2 : (a) > (b) ? 4 : 8))

/* clang-format off */
static void run_vopc_lane(struct operation *o) {
    switch (o->op) {
    case 0x40 ... 0x4f: /* v_cmp_f_f32 */ return COMPARE(F(0), F(1));
    case 0x60 ... 0x6f: /* v_cmp_f_f64 */ return COMPARE(D(0), D(1));
    case 0xa0 ... 0xa7: /* v_cmp_f_i16 */ return COMPARE(I16(0), I16(1));
    case 0xa8 ... 0xaf: /* v_cmp_f_u16 */ return COMPARE(U16(0), U16(1));
    case 0xc0 ... 0xc7: /* v_cmp_f_i32 */ return COMPARE(I(0), I(1));
    case 0xc8 ... 0xcf: /* v_cmp_f_u32 */ return COMPARE(U(0), U(1));
    case 0xe0 ... 0xe7: /* v_cmp_f_i64 */ return COMPARE((int64_t)L(0), (int64_t)L(1));
    case 0xe8 ... 0xef: /* v_cmp_f_u64 */ return COMPARE(L(0), L(1));
    default: stop_at_instruction(o->wave);
    }
}

static void run_vop2_lane(struct operation *o) {
    switch (o->op) {
    case 0x100: /* v_cndmask_b32 */    return set(o, LANE_BIT ? U(1) : U(0));
    case 0x101: /* v_add_f32 */        return set_float(o, F(0) + F(1));
    case 0x102: /* v_sub_f32 */        return set_float(o, F(0) - F(1));
    case 0x103: /* v_subrev_f32 */     return set_float(o, F(1) - F(0));
    case 0x104: /* v_fmac_f64 */       return set_double(o, fma(D(0), D(1), D(2)));
    case 0x105: /* v_mul_f32 */        return set_float(o, F(0) * F(1));
    case 0x106: /* v_mul_i32_i24 */    return set(o, I24(0) * I24(1));
    case 0x108: /* v_mul_u32_u24 */    return set(o, U24(0) * U24(1));
    case 0x109: /* v_mul_hi_u32_u24 */ return set(o, U24(0) * U24(1) >> 32);
    case 0x10a: /* v_min_f32 */        return set_float(o, fminf(F(0), F(1)));
    case 0x10b: /* v_max_f32 */        return set_float(o, fmaxf(F(0), F(1)));
    case 0x10c: /* v_min_i32 */        return set(o, MIN(I(0), I(1)));
    case 0x10d: /* v_max_i32 */        return set(o, MAX(I(0), I(1)));
    case 0x10e: /* v_min_u32 */        return set(o, MIN(U(0), U(1)));
    case 0x10f: /* v_max_u32 */        return set(o, MAX(U(0), U(1)));
    case 0x110: /* v_lshrrev_b32 */    return set(o, U(1) >> (U(0) & 31));
    case 0x111: /* v_ashrrev_i32 */    return set(o, I(1) >> (U(0) & 31));
    case 0x112: /* v_lshlrev_b32 */    return set(o, U(1) << (U(0) & 31));
    case 0x113: /* v_and_b32 */        return set(o, U(0) & U(1));
    case 0x114: /* v_or_b32 */         return set(o, U(0) | U(1));
    case 0x115: /* v_xor_b32 */        return set(o, U(0) ^ U(1));
    case 0x116: /* v_mac_f32 */        return set_float(o, F(0) * F(1) + F(2));
    case 0x119: /* v_add_co_u32 */     return carry(o, (uint64_t)U(0) + U(1));
    case 0x11a: /* v_sub_co_u32 */     return carry(o, (uint64_t)U(0) - U(1));
    case 0x11b: /* v_subrev_co_u32 */  return carry(o, (uint64_t)U(1) - U(0));
    case 0x11c: /* v_addc_co_u32 */    return carry(o, (uint64_t)U(0) + U(1) + LANE_BIT);
    case 0x11d: /* v_subb_co_u32 */    return carry(o, (uint64_t)U(0) - U(1) - LANE_BIT);
    case 0x11e: /* v_subbrev_co_u32 */ return carry(o, (uint64_t)U(1) - U(0) - LANE_BIT);
    case 0x126: /* v_add_u16 */        return set(o, (uint16_t)(U(0) + U(1)));
    case 0x127: /* v_sub_u16 */        return set(o, (uint16_t)(U(0) - U(1)));
    case 0x129: /* v_mul_lo_u16 */     return set(o, (uint16_t)(U(0) * U(1)));
    case 0x12a: /* v_lshlrev_b16 */    return set(o, (uint16_t)(U(1) << (U(0) & 15)));
    case 0x12b: /* v_lshrrev_b16 */    return set(o, U16(1) >> (U(0) & 15));
    case 0x134: /* v_add_u32 */        return set(o, U(0) + U(1));
    case 0x135: /* v_sub_u32 */        return set(o, U(0) - U(1));
    case 0x136: /* v_subrev_u32 */     return set(o, U(1) - U(0));
    case 0x13b: /* v_fmac_f32 */       return set_float(o, fmaf(F(0), F(1), F(2)));
    default: stop_at_instruction(o->wave);
    }
}

static void run_vop1_lane(struct operation *o) {
    switch (o->op) {
    case 0x141: /* v_mov_b32 */        return set(o, U(0));
    case 0x143: /* v_cvt_i32_f64 */    return set(o, saturated(D(0), INT32_MIN, INT32_MAX));
    case 0x144: /* v_cvt_f64_i32 */    return set_double(o, I(0));
    case 0x145: /* v_cvt_f32_i32 */    return set_float(o, I(0));
    case 0x146: /* v_cvt_f32_u32 */    return set_float(o, U(0));
    case 0x147: /* v_cvt_u32_f32 */    return set(o, saturated(F(0), 0, UINT32_MAX));
    case 0x148: /* v_cvt_i32_f32 */    return set(o, saturated(F(0), INT32_MIN, INT32_MAX));
    case 0x14f: /* v_cvt_f32_f64 */    return set_float(o, D(0));
    case 0x150: /* v_cvt_f64_f32 */    return set_double(o, F(0));
    case 0x151: /* v_cvt_f32_ubyte0 */ return set_float(o, U(0) & 0xff);
    case 0x156: /* v_cvt_f64_u32 */    return set_double(o, U(0));
    case 0x15c: /* v_trunc_f32 */      return set_float(o, truncf(F(0)));
    case 0x162 ... 0x163: /* v_rcp_f32 */ return set_float(o, 1 / F(0));
    case 0x16b: /* v_not_b32 */        return set(o, ~U(0));
    case 0x16c: /* v_bfrev_b32 */      return set(o, reversed(U(0)));
    case 0x16d: /* v_ffbh_u32 */       return set(o, U(0) ? __builtin_clz(U(0)) : -1);
    case 0x16e: /* v_ffbl_b32 */       return set(o, __builtin_ffs(U(0)) - 1);
    default: stop_at_instruction(o->wave);
    }
}

static void run_vop3_lane(struct operation *o) {
    switch (o->op) {
    case 0x1c1: /* v_mad_f32 */        return set_float(o, F(0) * F(1) + F(2));
    case 0x1c2: /* v_mad_i32_i24 */    return set(o, I24(0) * I24(1) + U(2));
    case 0x1c3: /* v_mad_u32_u24 */    return set(o, U24(0) * U24(1) + U(2));
    case 0x1c8: /* v_bfe_u32 */        return set(o, low_bits(U(0) >> (U(1) & 31), U(2) & 31));
    case 0x1c9: /* v_bfe_i32 */        return set(o, sign_extend(I(0) >> (U(1) & 31), U(2) & 31));
    case 0x1ca: /* v_bfi_b32 */        return set(o, (U(0) & U(1)) | (~U(0) & U(2)));
    case 0x1cb: /* v_fma_f32 */        return set_float(o, fmaf(F(0), F(1), F(2)));
    case 0x1cc: /* v_fma_f64 */        return set_double(o, fma(D(0), D(1), D(2)));
    case 0x1ce: /* v_alignbit_b32 */   return set(o, ((uint64_t)U(0) << 32 | U(1)) >> (U(2) & 31));
    case 0x1e8: /* v_mad_u64_u32 */    return carry64(o, (unsigned __int128)U(0) * U(1) + L(2));
    case 0x1e9: /* v_mad_i64_i32 */    return carry64(o, (__int128)I(0) * I(1) + (int64_t)L(2));
    case 0x1ed: /* v_perm_b32 */       return set(o, permuted((uint64_t)U(0) << 32 | U(1), U(2)));
    case 0x1f3: /* v_xad_u32 */        return set(o, (U(0) ^ U(1)) + U(2));
    case 0x1fd: /* v_lshl_add_u32 */   return set(o, (U(0) << (U(1) & 31)) + U(2));
    case 0x1fe: /* v_add_lshl_u32 */   return set(o, (U(0) + U(1)) << (U(2) & 31));
    case 0x1ff: /* v_add3_u32 */       return set(o, U(0) + U(1) + U(2));
    case 0x200: /* v_lshl_or_b32 */    return set(o, U(0) << (U(1) & 31) | U(2));
    case 0x201: /* v_and_or_b32 */     return set(o, (U(0) & U(1)) | U(2));
    case 0x202: /* v_or3_b32 */        return set(o, U(0) | U(1) | U(2));
    case 0x280: /* v_add_f64 */        return set_double(o, D(0) + D(1));
    case 0x281: /* v_mul_f64 */        return set_double(o, D(0) * D(1));
    case 0x285: /* v_mul_lo_u32 */     return set(o, (uint64_t)U(0) * U(1));
    case 0x286: /* v_mul_hi_u32 */     return set(o, (uint64_t)U(0) * U(1) >> 32);
    case 0x287: /* v_mul_hi_i32 */     return set(o, I(0) * I(1) >> 32);
    case 0x28b: /* v_bcnt_u32_b32 */   return set(o, __builtin_popcount(U(0)) + U(1));
    case 0x28c: /* v_mbcnt_lo_u32_b32 */ return set(o, __builtin_popcount(U(0) & LOWER_LANES) + U(1));
    case 0x28d: /* v_mbcnt_hi_u32_b32 */ return set(o, __builtin_popcount(U(0) & LOWER_LANES >> 32) + U(1));
    case 0x28f: /* v_lshlrev_b64 */    return set64(o, L(1) << (U(0) & 63));
    case 0x290: /* v_lshrrev_b64 */    return set64(o, L(1) >> (U(0) & 63));
    case 0x291: /* v_ashrrev_i64 */    return set64(o, (int64_t)L(1) >> (U(0) & 63));
    default: stop_at_instruction(o->wave);
    }
}
/* clang-format on */

static bool is_comparison(unsigned op) {
    return op < FIRST_VOP2;
}

static void run_lane(struct operation *o) {
    if (is_comparison(o->op))
        run_vopc_lane(o);
    else if (o->op < FIRST_VOP1)
        run_vop2_lane(o);
    else if (o->op < FIRST_VOP3_ONLY)
        run_vop1_lane(o);
    else
        run_vop3_lane(o);
}

static bool has_carry(unsigned op) {
    return (op >= 0x119 && op <= 0x11e) || op == 0x1e8 || op == 0x1e9;
}

static bool accumulates(unsigned op) {
    return op == 0x104 || op == 0x116 || op == 0x13b;
}

static void run(struct operation *o) {
    struct wave *wave = o->wave;
    uint64_t exec = read64(wave, EXEC, 0);
    /* These access a single lane, or have a literal that no source names. */
    switch (o->op) {
    case 0x142: /* v_readfirstlane_b32 */
        o->lane = exec ? (unsigned)__builtin_ctzll(exec) : 0;
        return write32(wave, o->destination - VECTOR, 0, U(0));
    case 0x289: /* v_readlane_b32 */
        o->lane = U(1) % LANES;
        return write32(wave, o->destination - VECTOR, 0, U(0));
    case 0x28a: /* v_writelane_b32 */
        return write32(wave, o->destination, U(1) % LANES, U(0));
    case 0x117: /* v_madmk_f32 */
    case 0x118: /* v_madak_f32 */
        o->sources[2].operand = o->op == 0x117 ? o->sources[1].operand : LITERAL;
        o->sources[1].operand = o->op == 0x117 ? LITERAL : o->sources[1].operand;
        o->op = 0x1c1;
        wave->next = wave->at + 8;
        break;
    default:
        break;
    }
    if (accumulates(o->op))
        o->sources[2].operand = o->destination;
    EACH_ACTIVE(lane, wave) {
        o->lane = lane;
        run_lane(o);
    }
    if (is_comparison(o->op) || has_carry(o->op))
        write64(wave, o->mask_destination, 0, o->mask);
}

static struct source selected_source(const struct wave *wave, unsigned number, unsigned at) {
    return (struct source){.operand = number + (field(wave, at + 7, at + 7) ? 0 : VECTOR),
                           .part = field(wave, at + 2, at),
                           .extends = field(wave, at + 3, at + 3),
                           .negated = field(wave, at + 4, at + 4),
                           .absolute = field(wave, at + 5, at + 5)};
}

static void select_parts(struct operation *o) {
    const struct wave *wave = o->wave;
    o->sources[0] = selected_source(wave, field(wave, 39, 32), 48);
    o->sources[1] = selected_source(wave, field(wave, 16, 9), 56);
    if (is_comparison(o->op)) {
        o->mask_destination = field(wave, 47, 47) ? field(wave, 46, 40) : VCC;
        return;
    }
    if (field(wave, 47, 45) || field(wave, 44, 43) == 1)
        stop_at_instruction(wave); /* The result is clamped, scaled or sign-extended. */
    o->destination_part = field(wave, 42, 40);
    o->keeps_rest = field(wave, 44, 43) == 2;
}

static void run_short(struct wave *wave, unsigned op) {
    struct operation o = {.wave = wave,
                          .op = op,
                          .sources = {{.operand = field(wave, 8, 0), .part = WHOLE_WORD},
                                      {.operand = VECTOR + field(wave, 16, 9), .part = WHOLE_WORD},
                                      {.operand = VCC, .part = WHOLE_WORD}},
                          .destination = VECTOR + field(wave, 24, 17),
                          .destination_part = WHOLE_WORD,
                          .mask_destination = VCC};
    if (o.sources[0].operand == SDWA)
        select_parts(&o);
    run(&o);
}

void run_vop1(struct wave *wave) {
    run_short(wave, FIRST_VOP1 + field(wave, 16, 9));
}

void run_vop2(struct wave *wave) {
    run_short(wave, FIRST_VOP2 + field(wave, 30, 25));
}

void run_vopc(struct wave *wave) {
    run_short(wave, field(wave, 24, 17));
}

void run_vop3(struct wave *wave) {
    unsigned op = field(wave, 25, 16);
    struct operation o = {.wave = wave,
                          .op = op,
                          .destination = VECTOR + field(wave, 7, 0),
                          .destination_part = WHOLE_WORD,
                          .mask_destination =
                              has_carry(op) ? field(wave, 14, 8) : field(wave, 7, 0)};
    if (field(wave, 15, 15) || field(wave, 60, 59) || (!has_carry(op) && field(wave, 14, 11)))
        stop_at_instruction(wave); /* It clamps, scales or selects halves. */
    for (unsigned i = 0; i < 3; i++)
        o.sources[i] = (struct source){.operand = field(wave, 40 + i * 9, 32 + i * 9),
                                       .part = WHOLE_WORD,
                                       .absolute = !has_carry(op) && field(wave, 8 + i, 8 + i),
                                       .negated = field(wave, 61 + i, 61 + i)};
    run(&o);
}

/* Returns the word of a packed source that goes into the result's lower or upper half. */
static uint32_t packed(struct wave *wave, unsigned lane, unsigned i, bool upper) {
    unsigned selector = !upper ? 11 + i : i < 2 ? 59 + i : 14, sign = upper ? 8 + i : 61 + i;
    unsigned operand = field(wave, 40 + i * 9, 32 + i * 9);
    uint32_t value = field(wave, selector, selector) ? read64(wave, operand, lane) >> 32
                                                     : read32(wave, operand, lane);
    return value ^ field(wave, sign, sign) << 31;
}

static uint64_t packed_half(struct wave *wave, unsigned lane, bool upper) {
#define P(i) to_float(packed(wave, lane, i, upper))
    /* clang-format off */
    switch (field(wave, 22, 16)) {
    case 0x30: /* v_pk_fma_f32 */ return from_float(fmaf(P(0), P(1), P(2)));
    case 0x31: /* v_pk_mul_f32 */ return from_float(P(0) * P(1));
    case 0x32: /* v_pk_add_f32 */ return from_float(P(0) + P(1));
    case 0x33: /* v_pk_mov_b32 */ return packed(wave, lane, upper ? 1 : 0, false);
    default: stop_at_instruction(wave);
    }
    /* clang-format on */
}

void run_vop3p(struct wave *wave) {
    unsigned op = field(wave, 22, 16), to = VECTOR + field(wave, 7, 0), from = field(wave, 40, 32);
    if (field(wave, 15, 15))
        stop_at_instruction(wave);
    EACH_ACTIVE(lane, wave) {
        if (op == 0x58) /* v_accvgpr_read_b32 */
            write32(wave, to, lane, read32(wave, from + 256, lane));
        else if (op == 0x59) /* v_accvgpr_write_b32 */
            write32(wave, to + 256, lane, read32(wave, from, lane));
        else
            write64(wave, to, lane,
                    packed_half(wave, lane, false) | packed_half(wave, lane, true) << 32);
    }
}
