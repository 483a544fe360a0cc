/* A fake libcuda.so.1, on which hip/ builds a fake HIP. It answers as the real driver does in
 * tests/lifecycle/contract.c, and aborts where that one crashes or hangs. Its records are never
 * freed, so that it can tell a stale handle. */
#ifndef TESTS_FAKE_FAKE_H
#define TESTS_FAKE_FAKE_H

#include "fatbin/inspect/symbols/symbols.h"
#include "tests/fake/control.h"
#include "tests/support/driver_api.h"

#pragma GCC visibility push(default)
#define DECLARE_FUNCTION(name, parameters) int name parameters;
CUDA_ALL_CALLS(DECLARE_FUNCTION)
extern struct fake_control fake_control;
#pragma GCC visibility pop

/* gcc 12's LeakSanitizer can crash on the dynamic TLS of a thread that is running at exit. */
#define PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

enum {
    MAX_ARGS = 4,
    SHARED_DEFAULT = 48 * 1024,
    SHARED_OPT_IN = 227 * 1024,
    SHARED_ON_HIP = 64 * 1024
};

extern bool fake_is_hip;

static inline bool fake_is_hip_before(int major, int minor) {
    return fake_is_hip && fake_control.version < major * 10000000 + minor * 100000;
}

static inline int64_t later(int64_t left, int64_t right) {
    return left > right ? left : right;
}

struct object {
    struct object *older; /* of all objects */
    enum fake_kind kind;
    bool dead, counted;
    bool internal;        /* a variable's memory */
    cuda_context context; /* null for a library */
    int64_t busy_until;
};

struct native_context {
    struct object *newest_before; /* no older object is this generation's */
    cuda_context older;
    int device, retains;
    bool active, green;
    unsigned long long id;
    int64_t busy_until, default_busy_until;
};

struct native_stream {
    struct object object;
    bool non_blocking;
    cuda_graph capture; /* the latest that it was in */
};

struct native_event {
    struct object object;
    bool timing, recorded;
    cuda_graph capture;
    cuda_stream recorded_on;
};

struct native_module {
    struct object object;
    cuda_library library;
    cuda_module next; /* of the same library */
    struct symbols symbols;
    struct native_function *functions;
    int **variables;
    /* On HIP. */
    int *managed;
    bool from_bundle;
};

struct native_function {
    cuda_function self; /* which a host function that is passed by mistake does not start with */
    cuda_module module;
    const struct symbol *symbol;
    int attributes[16];
    bool loaded;
    int64_t loaded_at; /* no launch of it starts earlier */
};

/* A launch, with its arguments by value. */
struct work {
    cuda_function function;
    unsigned threads, shared_bytes, cluster_size;
    uint64_t args[MAX_ARGS];
};

/* A step of a graph. `to` is also the address that is allocated or freed. */
struct node {
    enum {
        NODE_LAUNCH,
        NODE_COPY,
        NODE_FILL,
        NODE_ALLOCATE,
        NODE_FREE
    } kind;
    struct work work;
    cuda_address to, from;
    size_t width, count;
    unsigned value;
};

/* It serves as an instantiated graph too. */
struct native_graph {
    struct object object;
    struct blob nodes;
    cuda_stream origin; /* while it is being captured */
    cuda_graph next_capture;
    int forks;            /* streams that have joined it and are not joined back */
    _Atomic int launches; /* calls in progress */
    bool relaxed, ruined, frees_on_launch;
};

enum check {
    NEEDS_DRIVER = 0,
    NEEDS_CONTEXT = 1, /* a living current one, that has not faulted */
    IS_RELEASE = 2,    /* takes effect even when it is made to fail */
    RUINS_CAPTURE = 4, /* unless the thread is in relaxed mode */
    IS_QUESTION = 8,   /* not counted */
    CRASHES_FORKED = 16,
    WORKS_FORKED = 32
};

struct entry {
    int code, injected;
    bool locked;
};

/* Takes the driver's lock until the function returns, and returns early if a check fails. */
#define ENTER(checks)                                                                              \
    struct entry entry __attribute__((cleanup(fake_leave))) = fake_enter(checks);                  \
    if (entry.code)                                                                                \
    return entry.code

struct entry fake_enter(unsigned checks);
void fake_leave(const struct entry *entry);
_Noreturn void fake_crash(const char *why);

cuda_context fake_primary(int device);
cuda_context fake_current(void);
void fake_set_current(cuda_context context);
/* What HIP's reset does. */
void fake_purge(cuda_context context);
int fake_fault(cuda_context context);
void fake_set_fault(cuda_context context, int code);
unsigned fake_capability(int device);

/* A zeroed record of `size` bytes that starts with a struct object. */
void *fake_new(enum fake_kind kind, size_t size, cuda_context context);
void fake_kill(struct object *object);
/* Kills it on the program's request, and notes the order. */
void fake_release(struct object *object);
/* 0, the device's fault, or `if_dead`. */
int fake_check(const struct object *object, int if_dead);
/* Sleeps without the lock. */
void fake_wait_until(int64_t time);

/* Storage for a variable, which lasts as long as the context. */
int *fake_allocate(size_t size, cuda_context context, bool internal);
/* Of the living allocation at the address, or 0. */
uint32_t fake_buffer_id(const void *address);
void fake_free_by_address(const void *address);
bool fake_is_registered(const void *address);
/* False if no image of the fatbin runs on a GPU of that compute capability, such as 90. */
bool fake_choose_image(struct span fatbin, unsigned capability, struct image *chosen);
void fake_new_module(const struct image *image, cuda_module *made);
void fake_recycle(struct object *memory);
void fake_forget_module(cuda_module module);

/* For a stream that no longer exists, it aborts, or on HIP counts a stale use and gives 709. */
int fake_check_stream(cuda_stream stream);
/* For the null stream, whether any is. */
bool fake_is_capturing(cuda_stream stream);
/* The open capture that the stream is in, or null. */
cuda_graph fake_capture_of(cuda_stream stream);
void fake_join_capture(cuda_stream stream, cuda_event event);
int fake_add_node(cuda_stream stream, const struct node *node);
/* Runs a node that is no launch. */
int fake_run_memory_node(const struct node *node, bool frees_on_launch);
/* Ruins the captures in global mode, or all of the current context. True if there was one. */
bool fake_ruin_captures(bool relaxed_too);
/* Records the work if the stream is capturing, else runs it. */
int fake_submit(const struct work *work, cuda_stream stream);
/* Does the kernel's work, and returns how many milliseconds it is to stay busy. */
uint32_t fake_run(const struct work *work);
int *fake_variable(cuda_module module, const char *name);

#endif
