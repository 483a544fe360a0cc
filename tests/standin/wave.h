/* Interprets the gfx90a instructions that small kernels need. Any other one ends the process.
 *
 *     launch.c    starts blocks and waves as the hardware does, and schedules them
 *     wave.c      fetches an instruction, and reads and writes registers
 *     scalar.c    interprets scalar arithmetic, branches and loads
 *     vector.c    interprets vector arithmetic
 *     access.c    interprets vector loads, stores and atomics */
#ifndef TESTS_STANDIN_WAVE_H
#define TESTS_STANDIN_WAVE_H

#include "standin.h"

#include <hsa/hsa.h>

#define LANES 64
/* The last word of the buffer resource for a thread's stack. */
#define PRIVATE_RESOURCE 0x00800000
#define EACH_ACTIVE(lane, wave)                                                                    \
    for (unsigned lane = 0; lane < LANES; lane++)                                                  \
        if (read64(wave, EXEC, 0) >> lane & 1)

/* The numbers by which an instruction names these operands. */
enum {
    VCC = 106,
    EXEC = 126,
    LITERAL = 255,
    VECTOR = 256
};

enum wave_state {
    RUNNING,
    SLEEPING,
    AT_BARRIER,
    ENDED,
    AT_TRAP,
    AT_FAULT
};

struct wave {
    enum wave_state state;
    uint64_t at, next; /* the addresses of this instruction and of the next */
    uint64_t bits;     /* this instruction */
    bool scc;
    uint32_t scalars[128];
    uint32_t vectors[512][LANES]; /* The second half holds the accumulation registers. */
    char *shared, *stacks;
    uint32_t shared_size, stack_size;
};

struct launch;
/* Returns null after a memory fault. */
struct launch *launch_begin(const hsa_kernel_dispatch_packet_t *packet, uint64_t packet_address,
                            uint64_t queue_address, uint64_t id);
enum progress launch_run(struct launch *launch);
void launch_end(struct launch *launch);

void wave_step(struct wave *wave);
_Noreturn void stop_at_instruction(const struct wave *wave);
uint32_t read32(struct wave *wave, unsigned operand, unsigned lane);
uint64_t read64(struct wave *wave, unsigned operand, unsigned lane);
void write32(struct wave *wave, unsigned operand, unsigned lane, uint32_t value);
void write64(struct wave *wave, unsigned operand, unsigned lane, uint64_t value);

/* Each of these runs one encoding, and has its name from AMD's manual of the instruction set. */
void run_sop1(struct wave *wave);
void run_sop2(struct wave *wave);
void run_sopk(struct wave *wave);
void run_sopc(struct wave *wave);
void run_sopp(struct wave *wave);
void run_smem(struct wave *wave);
void run_vop1(struct wave *wave);
void run_vop2(struct wave *wave);
void run_vopc(struct wave *wave);
void run_vop3(struct wave *wave);
void run_vop3p(struct wave *wave);
void run_flat(struct wave *wave);
void run_mubuf(struct wave *wave);
void run_ds(struct wave *wave);

/* Returns bits `high` down to `low` of the instruction. */
static inline unsigned field(const struct wave *wave, unsigned high, unsigned low) {
    return (unsigned)(wave->bits >> low & ((1ULL << (high - low + 1)) - 1));
}

static inline int64_t sign_extend(uint64_t value, unsigned width) {
    return width ? (int64_t)(value << (64 - width)) >> (64 - width) : 0;
}

static inline uint64_t low_bits(uint64_t value, unsigned width) {
    return width < 64 ? value & ((1ULL << width) - 1) : value;
}

static inline uint32_t reversed(uint32_t value) {
    uint32_t result = 0;
    for (unsigned i = 0; i < 32; i++)
        result |= (value >> i & 1) << (31 - i);
    return result;
}

#endif
