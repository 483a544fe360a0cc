/* Records the call site of every launch at little cost. */
#include "tools/trace/launches/stack_cache.h"

#include "tools/trace/launches/checked_slot.h"
#include "util/attributes.h"
#include "util/process/lock.h"

#include <unwind.h>

enum {
    STACK_BITS = 15,
    MAX_STACKS = 3 << (STACK_BITS - 2),
    MAX_DEPTH = 4096,
    PATTERN_BITS = 13,
    WAYS = 16
};

struct cached_stack {
    _Atomic uint64_t hash; /* of the frames; stored last */
    const void *frames[CALL_SITE_FRAMES];
};

/* Where a stack's return addresses lay, as the words from each to the next, up to a 0. It is kept
 * for one caller at one distance from the top of the thread's stack, since a frame that realigns
 * the stack has no fixed size. */
struct pattern {
    uint16_t gaps[CALL_SITE_FRAMES];
};

/* Both are written under the state lock. */
static struct cached_stack stacks[1 << STACK_BITS];
static struct {
    _Alignas(CACHE_LINE) CHECKED_SLOT(struct pattern);
} patterns[1 << PATTERN_BITS];

/* The part of a stack that the unwinder has walked, and that may therefore be read. */
static PER_THREAD uintptr_t stack_low, stack_high;

static uint64_t key_of(const struct outermost *outermost) {
    return hash_add(hash_add(0, (uintptr_t)outermost->caller),
                    stack_high - outermost->frame.record);
}

static _Atomic uint64_t *slot_of(uint64_t key, size_t way) {
    return patterns[((key >> (64 - PATTERN_BITS)) + way) % COUNT_OF(patterns)].words;
}

/* The stack with that hash, or else the free place for it. */
static struct cached_stack *stack_for(uint64_t hash) {
    size_t i = hash >> (64 - STACK_BITS);
    for (uint64_t there; (there = stacks[i].hash) && there != hash;)
        i = (i + 1) % COUNT_OF(stacks);
    return &stacks[i];
}

/* It reads other functions' frames, which a sanitizer may have marked. */
__attribute__((no_sanitize("address", "thread"))) static uint64_t
hash_of_frames(const struct outermost *outermost, const struct pattern *pattern) {
    const uintptr_t *word = (const uintptr_t *)outermost->frame.record;
    uint64_t hash = hash_add(0, (uintptr_t)outermost->caller);
    for (size_t i = 0; i < CALL_SITE_FRAMES && pattern->gaps[i]; i++) {
        word += pattern->gaps[i];
        hash = hash_add(hash, *word);
    }
    return hash;
}

static const struct cached_stack *recognize(const struct outermost *outermost) {
    uint64_t key = key_of(outermost);
    struct pattern pattern;
    if (outermost->frame.record < stack_low || outermost->frame.record >= stack_high)
        return NULL;
    for (size_t way = 0; way < WAYS; way++) {
        if (!checked_slot_read(slot_of(key, way), key, &pattern, sizeof pattern))
            continue;
        uint64_t hash = hash_of_frames(outermost, &pattern);
        const struct cached_stack *stack = stack_for(hash);
        if (stack->hash == hash)
            return stack;
    }
    return NULL;
}

struct walk {
    const struct outermost *outermost;
    const void *frames[CALL_SITE_FRAMES];
    uintptr_t places[CALL_SITE_FRAMES]; /* where each of those lies, or 0 */
    size_t count, depth;
    uintptr_t top; /* the stack pointer of the frame that was visited last */
};

/* A return address lies in the frame of the function that was called: at its top on x86-64, and
 * lower on AArch64. */
__attribute__((no_sanitize("address", "thread"))) static uintptr_t
place_of(const struct walk *walk, uintptr_t top, const void *address) {
    for (uintptr_t at = top - sizeof address; at >= walk->top && at < top; at -= sizeof address)
        if (*(const void *const *)at == address)
            return at;
    return 0;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *state) {
    struct walk *walk = state;
    int interrupted = 0;
    const void *address = (const void *)_Unwind_GetIPInfo(context, &interrupted);
    uintptr_t top = _Unwind_GetCFA(context);
    if (!address || interrupted || top < walk->top) /* it may go on in another stack */
        return _URC_END_OF_STACK;
    if (walk->count < CALL_SITE_FRAMES && (walk->count || address == walk->outermost->caller)) {
        walk->places[walk->count] =
            walk->count ? place_of(walk, top, address) : walk->outermost->frame.record;
        walk->frames[walk->count++] = address;
    }
    walk->top = top;
    return ++walk->depth == MAX_DEPTH ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* Null if it is new and the table is full. */
static const struct cached_stack *keep_stack(const struct walk *walk) {
    static size_t count;
    uint64_t hash = 0;
    for (size_t i = 0; i < walk->count; i++)
        hash = hash_add(hash, (uintptr_t)walk->frames[i]);
    struct cached_stack *stack = stack_for(hash);
    if (!stack->hash && count < MAX_STACKS) {
        count++;
        memcpy((void *)stack->frames, (const void *)walk->frames, sizeof stack->frames);
        stack->hash = hash;
    }
    return stack->hash ? stack : NULL;
}

static bool is_free_for(const _Atomic uint64_t *slot, uint64_t key, const struct pattern *pattern) {
    struct pattern there;
    return !*slot || (checked_slot_read(slot, key, &there, sizeof there) &&
                      memcmp(&there, pattern, sizeof there) == 0);
}

/* When no slot is free, it takes each in turn. */
static void keep_pattern(const struct walk *walk) {
    static size_t turn;
    struct pattern pattern = {0};
    for (size_t i = 1; i < walk->count; i++) {
        uintptr_t gap = (walk->places[i] - walk->places[i - 1]) / sizeof(uintptr_t);
        if (gap == 0 || gap > UINT16_MAX)
            return;
        pattern.gaps[i - 1] = (uint16_t)gap;
    }
    uint64_t key = key_of(walk->outermost);
    size_t way = 0;
    while (way < WAYS && !is_free_for(slot_of(key, way), key, &pattern))
        way++;
    checked_slot_write(slot_of(key, way < WAYS ? way : turn++ % WAYS), key, &pattern,
                       sizeof pattern);
}

static const struct cached_stack *learn(const struct outermost *outermost) {
    struct walk walk = {.outermost = outermost};
    _Unwind_Backtrace(add_frame, &walk);
    stack_low = walk.top == stack_high && stack_low < outermost->frame.record
                    ? stack_low
                    : outermost->frame.record;
    stack_high = walk.top;
    state_lock();
    const struct cached_stack *stack = walk.count ? keep_stack(&walk) : NULL;
    if (stack)
        keep_pattern(&walk);
    state_unlock();
    return stack;
}

const struct cached_stack *stack_cache_capture(const struct outermost *outermost) {
    const struct cached_stack *known = recognize(outermost);
    return known ? known : learn(outermost);
}

void stack_cache_frames(const struct cached_stack *stack, const void *frames[CALL_SITE_FRAMES]) {
    if (stack)
        memcpy((void *)frames, (const void *)stack->frames, sizeof stack->frames);
}
