/* Reads the calling thread's Python frames. Only a thread itself changes them, and they keep their
 * code objects alive, so the interpreter's lock is not needed. A signal may arrive while a frame is
 * half linked, so each pointer is probed before its first use. */
#include "tools/trace/symbolize/python/stack.h"

#include "tools/trace/symbolize/python/interpreter.h"
#include "tools/trace/symbolize/python/line_table.h"
#include "tools/trace/symbolize/python/memory.h"
#include "tools/trace/symbolize/python/site.h"
#include "tools/trace/symbolize/python/store.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_FRAMES = 32,
    MAX_STEPS = 4 * MAX_FRAMES, /* frames that are left out count too, so that a cycle ends */
    /* From 3.14 on, a frame's references have flags in these bits. */
    REFERENCE_TAGS = 3
};

/* Only the first `count` sites are stored. */
struct python_stack {
    size_t count;
    const struct python_site *sites[MAX_FRAMES];
};

struct walk {
    const struct python_layout *layout;
    bool is_finalizing;
};

enum frame_kind {
    FRAME_SHOWN,
    FRAME_HIDDEN, /* Python's own tracebacks leave it out */
    FRAME_BROKEN
};

/* Finalization unmaps memory that was readable before. */
static inline bool can_read(const struct walk *walk, uintptr_t address, size_t size) {
    return address % sizeof(uintptr_t) == 0 &&
           (UNLIKELY(walk->is_finalizing) ? python_memory_probe(address, size)
                                          : python_memory_probe_once(address, size));
}

static uintptr_t innermost_frame(const struct walk *walk, uintptr_t state) {
    const struct python_layout *layout = walk->layout;
    if (!can_read(walk, state, layout->thread.id + sizeof(uintptr_t)) ||
        peek_word(state + layout->thread.id) != (uintptr_t)pthread_self())
        return 0;
    uintptr_t frame = peek_word(state + layout->thread.frame);
    if (!layout->thread.has_cframe)
        return frame;
    uintptr_t holder = frame + layout->thread.cframe;
    return can_read(walk, holder, sizeof(uintptr_t)) ? peek_word(holder) : 0;
}

/* Free-threaded 3.14 gives each thread but the first a copy of the bytecode. Another thread may
 * replace the array of copies meanwhile; a wrong entry then fails the caller's check of range. */
static uintptr_t bytecode_of(const struct walk *walk, uintptr_t frame, uintptr_t code) {
    const struct python_layout *layout = walk->layout;
    uint32_t index = layout->code.copies ? (uint32_t)peek_int(frame + layout->frame.copy_index) : 0;
    if (index == 0)
        return code + layout->code.bytecode;
    uintptr_t entry =
        peek_word(code + layout->code.copies) + PYTHON_COPIES_ENTRIES + index * sizeof(uintptr_t);
    return can_read(walk, entry, sizeof(uintptr_t)) ? peek_word(entry) : 0;
}

/* Before 3.11 a frame has a number, which is -1 until it starts. In 3.9 that counts bytes. */
static size_t numbered_instruction(const struct python_layout *layout, uintptr_t frame) {
    int32_t number = peek_int(frame + layout->frame.instruction);
    return number < 0 ? PYTHON_NOT_STARTED
                      : (size_t)(layout->minor == 9 ? number / PYTHON_CODE_UNIT : number);
}

static enum frame_kind read_frame(const struct walk *walk, uintptr_t frame, uintptr_t *code,
                                  size_t *instruction) {
    const struct python_layout *layout = walk->layout;
    uint8_t owner = layout->frame.owner ? peek_byte(frame + layout->frame.owner) : 0;
    if (owner >= PYTHON_OWNER_INTERPRETER)
        return FRAME_HIDDEN;
    *code = peek_word(frame + layout->frame.code) & ~(uintptr_t)REFERENCE_TAGS;
    size_t code_size =
        layout->code.bytecode ? layout->code.bytecode : layout->code.line_table + sizeof(uintptr_t);
    if (!can_read(walk, *code, code_size) || !python_is_code(layout, *code))
        return FRAME_BROKEN;
    if (!layout->code.bytecode) {
        *instruction = numbered_instruction(layout, frame);
        return FRAME_SHOWN;
    }
    intptr_t index =
        (intptr_t)(peek_word(frame + layout->frame.instruction) - bytecode_of(walk, frame, *code)) /
        PYTHON_CODE_UNIT;
    if (index < -1 || index >= (intptr_t)peek_word(*code + layout->object.size))
        return FRAME_BROKEN;
    *instruction = (size_t)index;
    int32_t first =
        owner == PYTHON_OWNER_GENERATOR ? 0 : peek_int(*code + layout->code.first_traceable);
    return index < first ? FRAME_HIDDEN : FRAME_SHOWN;
}

/* It stops at a frame that it cannot name, since skipping it would show a false caller. */
static const struct python_stack *walk_frames(const struct walk *walk, uintptr_t frame) {
    const struct python_layout *layout = walk->layout;
    size_t frame_size = layout->frame.owner ? layout->frame.owner + sizeof(uint8_t)
                                            : layout->frame.instruction + sizeof(int32_t);
    struct python_stack stack;
    size_t count = 0;
    for (size_t step = 0;
         frame && step < MAX_STEPS && count < MAX_FRAMES && can_read(walk, frame, frame_size);
         step++, frame = peek_word(frame + layout->frame.previous)) {
        uintptr_t code = 0;
        size_t instruction = 0;
        enum frame_kind kind = read_frame(walk, frame, &code, &instruction);
        if (kind == FRAME_HIDDEN)
            continue;
        if (kind == FRAME_BROKEN ||
            !(stack.sites[count] = python_site_of(layout, code, instruction)))
            break;
        count++;
    }
    stack.count = count;
    size_t size = offsetof(struct python_stack, sites) + count * sizeof(void *);
    return count ? python_store_intern(&stack, size) : NULL;
}

const struct python_stack *python_stack_capture(void) {
    const struct python_interpreter *interpreter = python_interpreter();
    uintptr_t state =
        interpreter && interpreter->layout ? (uintptr_t)interpreter->this_thread_state() : 0;
    if (!state)
        return NULL;
    struct walk walk = {interpreter->layout, !interpreter->is_initialized()};
    /* The thread that finalizes, which is normally the main one, still runs destructors. It frees
     * the states and frames of the others, even while they are in a call. */
    if (walk.is_finalizing && syscall(SYS_gettid) != getpid())
        return NULL;
    return walk_frames(&walk, innermost_frame(&walk, state));
}

void python_stack_describe(const struct python_stack *stack, struct text *out) {
    for (size_t i = 0; stack && i < stack->count; i++) {
        if (out->length)
            text_put_string(out, "\n");
        python_site_describe(stack->sites[i], out);
    }
}

const char *python_stack_gap(void) {
    return python_interpreter_gap();
}
