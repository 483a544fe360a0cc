/* One call of the program's to a vendor's library, as the preload sees it. */
#ifndef TOOLS_TRACE_INTERCEPT_TRACED_CALL_H
#define TOOLS_TRACE_INTERCEPT_TRACED_CALL_H

#include "backend/backend.h"
#include "tools/preload/route.h"
#include "tools/trace/intercept/requests.h"

enum kind {
    KIND_NONE,
    KIND_CONTEXT,
    KIND_STREAM,
    KIND_EVENT,
    KIND_MODULE,
    KIND_LIBRARY,
    KIND_KERNEL,
    KIND_MEMORY,
    KIND_PINNED,
    KIND_REGISTERED,
    KIND_IMPORTED,
    KIND_RESERVED,
    KIND_POINTER, /* into memory of any of those kinds */
    KIND_BINARY,  /* what a compiler's constructor registers */
    KIND_STUB,    /* the host's address for a kernel of that */
    KINDS
};

enum role {
    ROLE_USE,
    ROLE_ASK,   /* seen only when it is refused */
    ROLE_OTHER, /* in none of the tables, and recorded only if it fails */
    ROLE_LAUNCH,
    ROLE_START,
    ROLE_CREATE,
    ROLE_LOAD,
    ROLE_FIND, /* something that belongs to the first handle, and ends with it */
    ROLE_RELEASE,
    ROLE_RETAIN, /* these three are about a primary context */
    ROLE_LET_GO,
    ROLE_RESET,
    ROLE_REGISTER,
    ROLE_UNREGISTER
};

enum trait {
    OUTLIVES_RESET = 1,
    ONE_ATTEMPT = 2,   /* making it again would not give another address */
    TRIED_AGAIN = 8,   /* a failure is left for the next call to meet, and is explained there */
    NON_BLOCKING = 16, /* a stream that is not ordered with the legacy default stream */
    STREAM_ORDERED = 4 | OUTLIVES_RESET | ONE_ATTEMPT /* a graph may free it many times */
};

/* What a call does to the order of the work on the GPU. A stream that it does not name is the
 * default one. */
enum ordering {
    ORDER_NONE,
    ORDER_WAIT_FOR_CONTEXT, /* these three include queries that succeed */
    ORDER_WAIT_FOR_STREAM,
    ORDER_WAIT_FOR_EVENT,
    ORDER_RECORD_EVENT,
    ORDER_JOIN, /* a stream is to wait for an event */
    ORDER_BEGIN_CAPTURE,
    ORDER_END_CAPTURE
};

struct handle {
    enum kind kind;
    uintptr_t address;
};

/* What a call is about. The tables of calls give one for each function. */
struct request {
    enum role role;
    struct handle uses[3]; /* the first is released or launched; a graph has no kind */
    enum kind makes;
    unsigned traits;
    void *output; /* holds the address of what it makes, once the call has succeeded */
    size_t size;
    const void *image;
    const char *path, *name;
    int device;
    enum ordering ordering;
    struct launch_shape launch;
};

enum {
    CALL_SITE_FRAMES = 16
};

/* A call that a later finding may have to name. */
struct call_site {
    const struct api_function *callee; /* null if it was not seen */
    const void *frames[CALL_SITE_FRAMES];
    const struct python_stack *python; /* null if no Python code made it */
};

/* The frame of one of our wrappers, from which another thread can unwind. */
struct wrapper_frame {
    uintptr_t record; /* the address of the saved frame pointer, which the return address follows */
    uintptr_t top;    /* its caller's stack pointer */
};

#define WRAPPER_FRAME                                                                              \
    ((struct wrapper_frame){(uintptr_t)__builtin_frame_address(0),                                 \
                            (uintptr_t)__builtin_dwarf_cfa()})

/* The call that the program itself made, which may cause others, as cudart calls the driver. */
struct outermost {
    const struct api_function *callee;
    const void *caller;
    uintptr_t stub;
    const struct runtime *runtime;
    struct wrapper_frame frame;
    bool unregisters;
};

/* The calls that a thread is inside. It is copied, not linked, since a program may leave a call by
 * longjmp. */
struct nesting {
    uintptr_t frame; /* of the innermost; 0 if there is none */
    enum api api;
    enum role role;
    bool explained; /* a finding has been made */
    bool recorded;  /* one of them is in the history */
};

struct traced_call {
    struct request request;
    const struct api_function *callee;
    struct route route;
    const void *caller;
    struct wrapper_frame frame;
    bool fetched; /* through dlsym or cuGetProcAddress */
    vendor_code code;

    struct nesting around;
    struct outermost outermost;
    bool forwarded; /* passed on without being recorded, as when another preload repeats it */
    bool explained, withheld;
    bool is_first_launch; /* of its kernel in this context */
    bool routine;         /* a launch that nothing is known against; most fields are unset */
    unsigned attempts;
    int64_t started;
    uint64_t history_slot, released_serial;
    uint64_t ordered_at;   /* see launch_queue_tick */
    struct launch *launch; /* its place in its stream's queue, or null */
    uintptr_t held;        /* the last address that the guard has kept from the program */
};

/* A wrapper sets the first six fields, and then:
 *     if (traced_call_begin(call)) do call->code = real(...); while (traced_call_again(call));
 *     return traced_call_end(call); */
bool traced_call_begin(struct traced_call *call);
bool traced_call_again(struct traced_call *call);
vendor_code traced_call_end(struct traced_call *call);

/* In place of those, for a launch, which must cost little. The wrapper sets `request` only if
 * the second returns false, and then calls the third. */
bool traced_call_begin_launch(struct traced_call *call, struct handle launched,
                              struct handle stream);
bool traced_call_launch_is_over(struct traced_call *call);
vendor_code traced_call_end_launch(struct traced_call *call);

/* In place of those, for a function that is in none of the tables. */
void traced_call_begin_other(struct traced_call *call);
void traced_call_end_other(struct traced_call *call, vendor_code code);

/* Whether the thread is inside a call of that API that the program has made. */
bool traced_call_is_inside(enum api api);

static inline bool traced_call_is_outermost(const struct traced_call *call) {
    return !call->around.frame;
}

/* The stream that the call names, or the default one. */
static inline cuda_stream traced_call_stream(const struct traced_call *call) {
    for (size_t i = 0; i < COUNT_OF(call->request.uses); i++)
        if (call->request.uses[i].kind == KIND_STREAM)
            return (cuda_stream)call->request.uses[i].address;
    return NULL;
}

/* The same, with a null stream resolved as the called function resolves it. */
cuda_stream traced_call_real_stream(const struct traced_call *call);

#define PER_THREAD_STREAM ((cuda_stream)2)

/* The address of what the call has made. */
static inline uintptr_t traced_call_result(const struct traced_call *call) {
    uintptr_t address = 0;
    if (call->request.output)
        memcpy(&address, call->request.output, sizeof address);
    return address;
}

/* Where the call was made. It unwinds only if `deeply`, or to get out of a static cudart. */
struct call_site traced_call_site(const struct traced_call *call, bool deeply);

#endif
