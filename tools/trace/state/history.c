/* Keeps the latest calls of all threads, to show them after a crash. */
#include "tools/trace/state/history.h"

#include "tools/trace/hangs/thread_table.h"
#include "tools/trace/state/handle_table.h"

#include <inttypes.h>

enum {
    RING_SIZE = 64,
    MAX_LINES = 8,
    UNFINISHED = -1
};

/* Threads that write the same slot at once may mix two calls' fields. That is harmless, since they
 * are only printed. */
struct event {
    const struct api_function *callee;
    const struct runtime *runtime;
    enum kind kind;
    vendor_code code;
    uintptr_t address;
};

HOT_DATA static struct {
    uint64_t end; /* threads may lose each other's steps */
    struct event events[RING_SIZE];
} calls;

static _Atomic uint64_t call_count;

#define STORE(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELAXED)
#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)

static bool is_kept(const struct traced_call *call) {
    return !call->around.recorded && call->request.makes != KIND_STUB;
}

static inline void add(struct traced_call *call) {
    uint64_t end = LOAD(calls.end);
    STORE(calls.end, end + 1);
    call->history_slot = end % RING_SIZE;
    struct event *event = &calls.events[call->history_slot];
    STORE(event->callee, call->callee);
    STORE(event->runtime, call->route.runtime);
    STORE(event->kind, call->request.uses[0].kind);
    STORE(event->address, call->request.uses[0].address);
    STORE(event->code, UNFINISHED);
}

void history_note_begin(struct traced_call *call) {
    if (is_kept(call)) {
        call_count++;
        add(call);
    }
}

/* An atomic addition costs a launch too much, so each thread counts its own. */
HOT_CODE void history_note_launch(struct traced_call *call) {
    if (is_kept(call)) {
        STORE(this_thread.launch_calls, this_thread.launch_calls + 1);
        add(call);
    }
}

HOT_CODE void history_note_end(const struct traced_call *call) {
    if (is_kept(call))
        STORE(calls.events[call->history_slot].code, call->code);
}

void history_clear(void) {
    calls.end = call_count = 0;
}

uint64_t history_call_count(void) {
    return call_count + thread_table_launch_calls();
}

const char *kind_name(enum kind kind) {
    static const char *const names[KINDS] = {[KIND_NONE] = "",
                                             [KIND_CONTEXT] = "context",
                                             [KIND_STREAM] = "stream",
                                             [KIND_EVENT] = "event",
                                             [KIND_MODULE] = "module",
                                             [KIND_LIBRARY] = "library",
                                             [KIND_KERNEL] = "kernel",
                                             [KIND_MEMORY] = "device memory",
                                             [KIND_PINNED] = "pinned host memory",
                                             [KIND_REGISTERED] = "registered host memory",
                                             [KIND_IMPORTED] = "IPC memory",
                                             [KIND_RESERVED] = "reserved address range",
                                             [KIND_POINTER] = "pointer",
                                             [KIND_BINARY] = "fat binary",
                                             [KIND_STUB] = "kernel"};
    return names[kind];
}

void describe_handle(const struct runtime *runtime, struct handle handle, struct text *out) {
    static struct facts facts;
    bool is_kernel = handle.kind == KIND_KERNEL || handle.kind == KIND_STUB;
    if (handle.kind == KIND_STUB &&
        !handle_table_find(runtime, handle, &facts)) /* cudart takes both */
        handle.kind = KIND_KERNEL;
    if (is_kernel && handle_table_find(runtime, handle, &facts) &&
        facts.item.handle.kind == handle.kind && facts.name[0])
        text_add(out, "kernel %s", facts.name);
    else if (handle.kind != KIND_NONE)
        text_add(out, "%s 0x%" PRIxPTR, kind_name(handle.kind), handle.address);
}

static struct event event_at(uint64_t index) {
    const struct event *event = &calls.events[index % RING_SIZE];
    return (struct event){LOAD(event->callee), LOAD(event->runtime), LOAD(event->kind),
                          LOAD(event->code), LOAD(event->address)};
}

struct run {
    struct event event;
    unsigned length;
};

/* Newest first. */
static size_t fold(struct run runs[MAX_LINES]) {
    uint64_t end = LOAD(calls.end);
    size_t count = 0;
    for (uint64_t back = 1; back <= end && back <= RING_SIZE; back++) {
        struct event event = event_at(end - back);
        const struct event *later = count ? &runs[count - 1].event : NULL;
        if (later && later->callee == event.callee && later->address == event.address &&
            later->code == event.code)
            runs[count - 1].length++;
        else if (count == MAX_LINES)
            break;
        else if (event.callee)
            runs[count++] = (struct run){event, 1};
    }
    return count;
}

void history_describe_calls(struct text *out) {
    struct run runs[MAX_LINES];
    for (size_t count = fold(runs); count--;) {
        const struct event *event = &runs[count].event;
        text_add(out, "%s", out->length ? "\n" : "");
        text_add(out, "%s%s", event->callee->name, event->kind ? " on " : "");
        describe_handle(event->runtime, (struct handle){event->kind, event->address}, out);
        if (event->code == UNFINISHED)
            text_add(out, ", which has not returned");
        else if (event->code)
            text_add(out, ", which gave %d", event->code);
        if (runs[count].length > 1)
            text_add(out, ", %u times", runs[count].length);
    }
}
