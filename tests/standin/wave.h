/* An interpreter for the gfx90a instructions that small kernels need. Any other stops the process.
 *
 *     launch.c    starts blocks and waves as the hardware does, and takes turns among them
 *     wave.c      fetches an instruction, and reads and writes registers
 *     scalar.c    scalar arithmetic, branches and loads
 *     vector.c    vector arithmetic
 *     access.c    vector loads, stores and atomics */
#ifndef STANDIN_WAVE_H
#define STANDIN_WAVE_H

#include "standin.h"

#include <hsa/hsa.h>

#define LANES 64
#define PRIVATE_RESOURCE 0x00800000 /* the last word of the buffer resource for a thread's stack   \
                                     */
#define EACH_ACTIVE(lane, wave)                                                                    \
    for (unsigned lane = 0; lane < LANES; lane++)                                                  \
        if (read64(wave, EXEC, 0) >> lane & 1)

/* Operands by their number in an instruction. */
enum {
    VCC = 106,
    EXEC = 126,
    LITERAL = 255,
    VECTOR = 256
};

enum wave_state {
    RUNS,
    SLEEPS,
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
    uint32_t vectors[512][LANES]; /* the second half are the accumulators */
    char *shared, *stacks;
    uint32_t shared_size, stack_size;
};

struct launch;
/* Gives null after a memory fault. */
struct launch *launch_begin(const hsa_kernel_dispatch_packet_t *, uint64_t packet_address,
                            uint64_t queue_address, uint64_t id);
enum progress launch_run(struct launch *);
void launch_end(struct launch *);

void wave_step(struct wave *);
_Noreturn void unknown(const struct wave *);
uint32_t read32(struct wave *, unsigned operand, unsigned lane);
uint64_t read64(struct wave *, unsigned operand, unsigned lane);
void write32(struct wave *, unsigned operand, unsigned lane, uint32_t value);
void write64(struct wave *, unsigned operand, unsigned lane, uint64_t value);

/* One for each encoding, named as in AMD's manual of the instruction set. */
void run_sop1(struct wave *), run_sop2(struct wave *), run_sopk(struct wave *);
void run_sopc(struct wave *), run_sopp(struct wave *), run_smem(struct wave *);
void run_vop1(struct wave *), run_vop2(struct wave *), run_vopc(struct wave *);
void run_vop3(struct wave *), run_vop3p(struct wave *);
void run_flat(struct wave *), run_mubuf(struct wave *), run_ds(struct wave *);

/* Bits `high` down to `low` of the instruction. */
static inline unsigned field(const struct wave *wave, unsigned high, unsigned low) {
    return (unsigned)(wave->bits >> low & ((1ULL << (high - low + 1)) - 1));
}

static inline int64_t extend(uint64_t value, unsigned width) {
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
