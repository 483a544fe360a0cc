/* Interprets vector loads, stores and atomics. Each access is first converted to a flat address. */
#include "wave.h"

#include <string.h>

#define NO_SCALAR_BASE 0x7f

enum segment {
    FLAT = 0,
    GLOBAL = 2
};

struct transfer {
    uint8_t bytes;
    bool stores, extends, upper_half;
};

/* The index is the opcode in the FLAT and MUBUF encodings. */
static const struct transfer transfers[] = {[16] = {.bytes = 1},
                                            [17] = {.bytes = 1, .extends = true},
                                            [18] = {.bytes = 2},
                                            [19] = {.bytes = 2, .extends = true},
                                            [20] = {.bytes = 4},
                                            [21] = {.bytes = 8},
                                            [22] = {.bytes = 12},
                                            [23] = {.bytes = 16},
                                            [24] = {.bytes = 1, .stores = true},
                                            [25] = {.bytes = 1, .stores = true, .upper_half = true},
                                            [26] = {.bytes = 2, .stores = true},
                                            [27] = {.bytes = 2, .stores = true, .upper_half = true},
                                            [28] = {.bytes = 4, .stores = true},
                                            [29] = {.bytes = 8, .stores = true},
                                            [30] = {.bytes = 12, .stores = true},
                                            [31] = {.bytes = 16, .stores = true}};

/* These are the opcodes in the FLAT encoding. The opcode of the 64-bit form is higher by 32. */
enum atomic {
    SWAP = 64,
    COMPARE_SWAP,
    ADD,
    SUBTRACT,
    SIGNED_MIN,
    UNSIGNED_MIN,
    SIGNED_MAX,
    UNSIGNED_MAX,
    AND,
    OR,
    XOR
};

/* Returns null for an address that is in neither aperture. */
static void *in_aperture(struct wave *wave, unsigned lane, uint64_t address, size_t size) {
    uint64_t offset = (uint32_t)address, aperture = address - offset;
    if (aperture != SHARED_APERTURE && aperture != PRIVATE_APERTURE)
        return NULL;
    bool shared = aperture == SHARED_APERTURE;
    if (offset + size > (shared ? wave->shared_size : wave->stack_size))
        stop("the instruction at %#lx reaches past the end of %s", wave->at,
             shared ? "shared memory" : "its thread's stack");
    return (shared ? wave->shared : wave->stacks + (size_t)lane * wave->stack_size) + offset;
}

static void transfer(struct wave *wave, unsigned lane, struct transfer kind, uint64_t address,
                     unsigned operand) {
    _Alignas(8) uint32_t words[4] = {0};
    unsigned count = (kind.bytes + 3U) / 4;
    void *local = in_aperture(wave, lane, address, kind.bytes);
    if (wave->state != RUNNING)
        return;
    for (unsigned i = 0; kind.stores && i < count; i++)
        words[i] = read32(wave, operand + i, lane) >> (kind.upper_half ? 16 : 0);
    if (local)
        memcpy(kind.stores ? local : words, kind.stores ? words : local, kind.bytes);
    else if (kind.stores ? !memory_write(address, words, kind.bytes)
                         : !memory_read(address, words, kind.bytes))
        wave->state = AT_FAULT;
    if (kind.extends)
        words[0] = (uint32_t)sign_extend(words[0], kind.bytes * 8U);
    for (unsigned i = 0; !kind.stores && i < count; i++)
        write32(wave, operand + i, lane, words[i]);
}

/* clang-format off */
static uint64_t combined(enum atomic op, uint64_t old, uint64_t value, uint64_t expected,
                         unsigned width) {
    bool less = sign_extend(value, width) < sign_extend(old, width);
    switch (op) {
    case COMPARE_SWAP: return old == expected ? value : old;
    case ADD:          return old + value;
    case SUBTRACT:     return old - value;
    case SIGNED_MIN:   return less ? value : old;
    case UNSIGNED_MIN: return value < old ? value : old;
    case SIGNED_MAX:   return less ? old : value;
    case UNSIGNED_MAX: return value < old ? old : value;
    case AND:          return old & value;
    case OR:           return old | value;
    case XOR:          return old ^ value;
    default:           return value;
    }
}
/* clang-format on */

/* `result` is 0 if the old value is not wanted. */
static void atomic(struct wave *wave, unsigned lane, enum atomic op, bool wide, uint64_t address,
                   unsigned data, unsigned result) {
    void *local = in_aperture(wave, lane, address, wide ? 8 : 4);
    void *place = local || wave->state != RUNNING ? local : memory_enter(address, wide ? 8 : 4);
    if (!place) {
        wave->state = AT_FAULT;
        return;
    }
    uint64_t value = wide ? read64(wave, data, lane) : read32(wave, data, lane);
    uint64_t expected = wide ? read64(wave, data + 2, lane) : read32(wave, data + 1, lane);
    uint64_t old = 0;
    do
        old = wide ? *(volatile uint64_t *)place : *(volatile uint32_t *)place;
    while (wide ? !__sync_bool_compare_and_swap((uint64_t *)place, old,
                                                combined(op, old, value, expected, 64))
                : !__sync_bool_compare_and_swap((uint32_t *)place, (uint32_t)old,
                                                (uint32_t)combined(op, old, value, expected, 32)));
    if (!local)
        memory_leave();
    if (result && wide)
        write64(wave, result, lane, old);
    else if (result)
        write32(wave, result, lane, (uint32_t)old);
}

static bool is_transfer(unsigned op) {
    return op < COUNT_OF(transfers) && transfers[op].bytes;
}

static uint64_t flat_address(struct wave *wave, unsigned lane) {
    unsigned vector = VECTOR + field(wave, 39, 32), scalar = field(wave, 54, 48);
    if (field(wave, 15, 14) == FLAT)
        return read64(wave, vector, lane) + field(wave, 11, 0);
    uint64_t offset = (uint64_t)sign_extend(field(wave, 12, 0), 13);
    if (scalar == NO_SCALAR_BASE)
        return read64(wave, vector, lane) + offset;
    return read64(wave, scalar, 0) + read32(wave, vector, lane) + offset;
}

void run_flat(struct wave *wave) {
    unsigned op = field(wave, 24, 18), segment = field(wave, 15, 14), narrow_op = op & ~32U;
    unsigned data = VECTOR + field(wave, 47, 40), result = VECTOR + field(wave, 63, 56);
    if ((segment != FLAT && segment != GLOBAL) || field(wave, 13, 13) || field(wave, 55, 55) ||
        !(is_transfer(op) || (narrow_op >= SWAP && narrow_op <= XOR)))
        stop_at_instruction(wave);
    EACH_ACTIVE(lane, wave) {
        uint64_t address = flat_address(wave, lane);
        if (is_transfer(op))
            transfer(wave, lane, transfers[op], address, transfers[op].stores ? data : result);
        else
            atomic(wave, lane, narrow_op, op & 32, address, data, field(wave, 16, 16) ? result : 0);
    }
}

/* Compilers use this encoding for the stack. Its scalar offsets count the bytes of all lanes. */
void run_mubuf(struct wave *wave) {
    unsigned op = field(wave, 24, 18), resource = field(wave, 52, 48) * 4;
    if (op == 40 || op == 41 || op == 62 || op == 63)
        return; /* These write back or invalidate a cache. */
    if (!is_transfer(op) || field(wave, 13, 13) || field(wave, 16, 16) || field(wave, 55, 55) ||
        read32(wave, resource + 3, 0) != PRIVATE_RESOURCE)
        stop_at_instruction(wave);
    uint32_t base = (read32(wave, resource, 0) + read32(wave, field(wave, 63, 56), 0)) / LANES;
    EACH_ACTIVE(lane, wave) {
        uint32_t offset = base + field(wave, 11, 0);
        if (field(wave, 12, 12))
            offset += read32(wave, VECTOR + field(wave, 39, 32), lane);
        transfer(wave, lane, transfers[op], PRIVATE_APERTURE + offset,
                 VECTOR + field(wave, 47, 40));
    }
}

/* A transfer that has a stride moves two values, each with its own offset. */
static const struct shared_transfer {
    struct transfer kind;
    unsigned stride;
} shared_transfers[256] = {[13] = {{.bytes = 4, .stores = true}, 0},
                           [14] = {{.bytes = 4, .stores = true}, 4},
                           [15] = {{.bytes = 4, .stores = true}, 256},
                           [30] = {{.bytes = 1, .stores = true}, 0},
                           [31] = {{.bytes = 2, .stores = true}, 0},
                           [54] = {{.bytes = 4}, 0},
                           [55] = {{.bytes = 4}, 4},
                           [56] = {{.bytes = 4}, 256},
                           [58] = {{.bytes = 1}, 0},
                           [60] = {{.bytes = 2}, 0},
                           [77] = {{.bytes = 8, .stores = true}, 0},
                           [78] = {{.bytes = 8, .stores = true}, 8},
                           [118] = {{.bytes = 8}, 0},
                           [119] = {{.bytes = 8}, 8},
                           [223] = {{.bytes = 16, .stores = true}, 0},
                           [255] = {{.bytes = 16}, 0}};

void run_ds(struct wave *wave) {
    const unsigned add = 0, add_and_return = 32, gws_init = 153;
    unsigned op = field(wave, 24, 17), result = VECTOR + field(wave, 63, 56);
    if (op == gws_init) /* it sets up the grid's barrier before a cooperative launch */
        return;
    struct transfer kind = shared_transfers[op].kind;
    unsigned stride = shared_transfers[op].stride;
    unsigned first = kind.bytes && !kind.stores ? result : VECTOR + field(wave, 47, 40);
    unsigned second = kind.stores ? VECTOR + field(wave, 55, 48) : result + kind.bytes / 4U;
    if (field(wave, 16, 16) || field(wave, 25, 25) ||
        !(kind.bytes || op == add || op == add_and_return))
        stop_at_instruction(wave);
    EACH_ACTIVE(lane, wave) {
        uint32_t base = read32(wave, VECTOR + field(wave, 39, 32), lane);
        uint32_t offset = base + (stride ? field(wave, 7, 0) * stride : field(wave, 15, 0));
        if (kind.bytes)
            transfer(wave, lane, kind, SHARED_APERTURE + offset, first);
        else
            atomic(wave, lane, ADD, false, SHARED_APERTURE + offset, first, op == add ? 0 : result);
        if (stride)
            transfer(wave, lane, kind, SHARED_APERTURE + (base + field(wave, 15, 8) * stride),
                     second);
    }
}
