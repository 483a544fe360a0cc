/* Records the call site of every launch at little cost. */
#include "tools/trace/launches/stack_cache.h"

#include "util/process/lock.h"

#include <unwind.h>

enum {
    NODE_BITS = 17,
    MAX_NODES = 3 << (NODE_BITS - 2),
    MAX_DEPTH = 4096,
    NOT_LEARNED = 0,
    NO_MORE_FRAMES = 1 /* no offset is odd */
};

/* A node of a tree: a return address, reached through the inner frames of `inner`. A root has the
 * called function in its place. */
struct cached_stack {
    const void *_Atomic address; /* stored last */
    const void *inner;
    _Atomic uint32_t next_at; /* from our wrapper's frame to the next return address, in bytes */
    uint32_t depth;
};

static struct cached_stack nodes[1 << NODE_BITS];
static size_t node_count;

/* The part of a stack that the unwinder has walked, and that may therefore be read. A frame that
 * uses alloca may have been larger when an offset was learned. */
static PER_THREAD uintptr_t stack_low, stack_high;

/* The node, or else the free place for it. */
static inline struct cached_stack *place_of(const void *inner, const void *address) {
    size_t i =
        ((uintptr_t)inner * 31 + (uintptr_t)address) * 0x9e3779b97f4a7c15U >> (64 - NODE_BITS);
    for (const void *there;
         (there = nodes[i].address) && (there != address || nodes[i].inner != inner);)
        i = (i + 1) % COUNT_OF(nodes);
    return &nodes[i];
}

/* It reads other functions' frames, which a sanitizer may have marked. */
__attribute__((no_sanitize("address", "thread"))) static const struct cached_stack *
recognize(const struct outermost *outermost) {
    const void *inner = outermost->callee;
    const void *address = outermost->caller;
    for (;;) {
        const struct cached_stack *node = place_of(inner, address);
        if (!address || node->address != address || node->inner != inner)
            return NULL;
        uint32_t next_at = node->next_at;
        if (next_at == NO_MORE_FRAMES)
            return node;
        if (next_at == NOT_LEARNED || outermost->frame.record < stack_low ||
            outermost->frame.record + next_at >= stack_high)
            return NULL;
        inner = node;
        address = *(const void *const *)(outermost->frame.record + next_at);
    }
}

struct walk {
    const struct outermost *outermost;
    const void *frames[CALL_SITE_FRAMES];
    uint32_t offsets[CALL_SITE_FRAMES];
    size_t count, depth;
    uintptr_t top; /* the stack pointer of the frame that was visited last */
};

/* A return address lies in the frame of the function that was called: at its top on x86-64, and
 * lower on AArch64. */
__attribute__((no_sanitize("address", "thread"))) static uint32_t
offset_of(const struct walk *walk, uintptr_t top, const void *address) {
    for (uintptr_t at = top - sizeof address; at >= walk->top && at < top; at -= sizeof address)
        if (*(const void *const *)at == address)
            return at - walk->outermost->frame.record <= UINT32_MAX
                       ? (uint32_t)(at - walk->outermost->frame.record)
                       : NOT_LEARNED;
    return NOT_LEARNED;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *state) {
    struct walk *walk = state;
    int interrupted = 0;
    const void *address = (const void *)_Unwind_GetIPInfo(context, &interrupted);
    uintptr_t top = _Unwind_GetCFA(context);
    if (!address || interrupted || top < walk->top) /* it may go on in another stack */
        return _URC_END_OF_STACK;
    if (walk->count < CALL_SITE_FRAMES && (walk->count || address == walk->outermost->caller)) {
        walk->offsets[walk->count] = walk->count ? offset_of(walk, top, address) : NOT_LEARNED;
        walk->frames[walk->count++] = address;
    }
    walk->top = top;
    return ++walk->depth == MAX_DEPTH ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static const struct cached_stack *learn(const struct outermost *outermost) {
    struct walk walk = {.outermost = outermost};
    struct cached_stack *node = NULL;
    _Unwind_Backtrace(add_frame, &walk);
    stack_low = walk.top == stack_high && stack_low < outermost->frame.record
                    ? stack_low
                    : outermost->frame.record;
    stack_high = walk.top;
    state_lock();
    for (uint32_t i = 0; i < walk.count; i++) {
        const void *inner = node ? (const void *)node : outermost->callee;
        node = place_of(inner, walk.frames[i]);
        if (!node->address && node_count == MAX_NODES) {
            node = NULL;
            break;
        }
        if (!node->address) {
            node_count++;
            node->inner = inner;
            node->depth = i;
            node->address = walk.frames[i];
        }
        node->next_at = i + 1 < walk.count ? walk.offsets[i + 1] : NO_MORE_FRAMES;
    }
    state_unlock();
    return node;
}

const struct cached_stack *stack_cache_capture(const struct outermost *outermost) {
    const struct cached_stack *known = recognize(outermost);
    return known ? known : learn(outermost);
}

void stack_cache_frames(const struct cached_stack *stack, const void *frames[CALL_SITE_FRAMES]) {
    for (; stack; stack = stack->depth ? stack->inner : NULL)
        frames[stack->depth] = stack->address;
}
