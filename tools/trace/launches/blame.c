/* What --blame adds to each launch. */
#include "tools/trace/launches/blame.h"

#include "tools/trace/launches/stack_cache.h"
#include "tools/trace/output/summary.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/session.h"
#include "tools/trace/symbolize/python/stack.h"
#include "util/process/lock.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

/* Each launch has a word of its own, since threads that share a stream may queue their markers in
 * any order. */
typedef _Atomic uint32_t marker_words[MAX_QUEUES][QUEUE_LENGTH];

/* The markers of one context. The memory is ours, so it can still be read after a fault. */
struct markers {
    struct markers *older;
    const struct generation *_Atomic generation;
    marker_words *words;
    uintptr_t on_device; /* 0 if the words could not be registered */
};

static struct markers *_Atomic newest_markers;
static struct launch_details *_Atomic details[MAX_QUEUES];

static void *map_zeros(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* The oldest, so that threads which raced to make them agree. */
static const struct markers *markers_of(const struct generation *generation) {
    const struct markers *found = NULL;
    for (const struct markers *markers = newest_markers; markers; markers = markers->older)
        found = markers->generation == generation ? markers : found;
    return found;
}

/* In relaxed mode, so that another thread's capture survives. A reset of HIP's keeps the memory
 * registered. */
static uintptr_t register_words(const struct runtime *runtime, marker_words *words) {
    bool is_hip = runtime->api == API_HIP;
    int (*exchange)(int *) = is_hip ? runtime->hipThreadExchangeStreamCaptureMode
                                    : runtime->cuThreadExchangeStreamCaptureMode;
    int mode = is_hip ? HIP_CAPTURE_RELAXED : CUDA_CAPTURE_RELAXED;
    cuda_address address = 0;
    void *pointer = NULL;
    if (!exchange ||
        !(is_hip ? runtime->hipStreamWriteValue32 != NULL
                 : runtime->cuStreamWriteValue32_v2 != NULL) ||
        exchange(&mode) != VENDOR_OK)
        return 0;
    vendor_code code =
        is_hip ? runtime->hipHostRegister(words, sizeof *words, HIP_REGISTER_MAPPED)
               : runtime->cuMemHostRegister_v2(words, sizeof *words, CUDA_REGISTER_MAPPED);
    if (code == VENDOR_OK || code == VENDOR_ALREADY_REGISTERED)
        code = is_hip ? runtime->hipHostGetDevicePointer(&pointer, words, 0)
                      : runtime->cuMemHostGetDevicePointer_v2(&address, words, 0);
    exchange(&mode);
    return code != VENDOR_OK ? 0 : is_hip ? (uintptr_t)pointer : (uintptr_t)address;
}

/* Those of a context that has ended are used again. Launch numbers only grow, so old words match no
 * new launch. */
static marker_words *take_words(void) {
    marker_words *words = NULL;
    state_lock();
    for (struct markers *markers = newest_markers; markers && !words; markers = markers->older)
        if (markers->generation->lost && (words = markers->words))
            markers->words = NULL;
    state_unlock();
    return words ? words : (marker_words *)map_zeros(sizeof *words);
}

/* The registration belongs to the current context, which must be the stream's. */
static const struct markers *add_markers(const struct traced_call *call) {
    const struct launch_queue *queue = call->launch->queue;
    struct markers *markers =
        context_table_current(call) == queue->generation ? calloc(1, sizeof *markers) : NULL;
    if (!markers)
        return NULL;
    markers->generation = queue->generation;
    markers->words = take_words();
    markers->on_device = markers->words ? register_words(queue->runtime, markers->words) : 0;
    state_lock();
    markers->older = newest_markers;
    newest_markers = markers;
    state_unlock();
    return markers_of(queue->generation);
}

/* With a core dump, the wait that follows a fault may succeed, and the marker lands. */
static bool dumps_core(void) {
    static _Atomic int answer = -1;
    if (answer < 0) {
        const char *value = getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION");
        answer = value && strtol(value, NULL, 10) != 0;
    }
    return answer;
}

static bool queue_marker(const struct traced_call *call) {
    const struct launch *launch = call->launch;
    const struct launch_queue *queue = launch->queue;
    const struct markers *markers = markers_of(queue->generation);
    if (dumps_core() || (!markers && !(markers = add_markers(call))) || !markers->on_device)
        return false;
    uintptr_t word =
        markers->on_device +
        (queue->index * QUEUE_LENGTH + launch->number % QUEUE_LENGTH) * sizeof(uint32_t);
    vendor_code code =
        queue->runtime->api == API_HIP
            ? queue->runtime->hipStreamWriteValue32(queue->stream, (void *)word, launch->number + 1,
                                                    0)
            : queue->runtime->cuStreamWriteValue32_v2(queue->stream, word, launch->number + 1, 0);
    return code == VENDOR_OK || is_sticky(code);
}

bool blame_marker_has_landed(const struct launch *launch) {
    const struct markers *markers = markers_of(launch->queue->generation);
    return markers && markers->words &&
           (*markers->words)[launch->queue->index][launch->number % QUEUE_LENGTH] ==
               launch->number + 1;
}

static struct launch_details *place_for(const struct launch *launch) {
    struct launch_details *_Atomic *shared = &details[launch->queue->index];
    struct launch_details *none = NULL;
    struct launch_details *mapped = *shared ? NULL : map_zeros(QUEUE_LENGTH * sizeof *mapped);
    if (mapped && !atomic_compare_exchange_strong(shared, &none, mapped))
        munmap(mapped, QUEUE_LENGTH * sizeof *mapped);
    struct launch_details *all = *shared; /* gcc loads a subscripted pointer non-atomically */
    return all ? &all[launch->number % QUEUE_LENGTH] : NULL;
}

static void record_details(const struct traced_call *call, struct launch_details *place) {
    place->overlaps_until = (uint32_t)call->launch->queue->end;
    place->callee = call->outermost.callee;
    place->caller = call->outermost.caller;
    place->stack = stack_cache_capture(&call->outermost);
    place->python = python_stack_capture();
    place->shape = call->request.launch;
    place->arguments.sizes[0] = 0;
    if (call->callee->api == API_DRIVER && call->launch->kind == KIND_KERNEL)
        arguments_copy(call, &place->arguments);
    place->number = call->launch->number;
}

void blame_note_launch(const struct traced_call *call) {
    struct launch_queue *queue = call->launch->queue;
    bool blocks = launches_block(backend_of(call));
    if (call->code != VENDOR_OK && !(blocks && is_sticky(call->code)))
        return;
    int saved_errno = errno;
    struct launch_details *place = place_for(call->launch);
    for (size_t at = 0; place && at < sizeof *place; at += CACHE_LINE)
        __builtin_prefetch((const char *)place + at, 1);
    if (call->code == VENDOR_OK && session_blames && !queue_marker(call) &&
        !atomic_exchange(&queue->lacks_markers, true))
        summary_add_blind_spot("which launches finished, for --blame: %s",
                               dumps_core() ? "CUDA_ENABLE_COREDUMP_ON_EXCEPTION is set"
                                            : "a stream could not write to host memory");
    if (place)
        record_details(call, place);
    errno = saved_errno;
}

const struct launch_details *blame_details(const struct launch *launch) {
    const struct launch_details *all = details[launch->queue->index];
    const struct launch_details *place = all ? &all[launch->number % QUEUE_LENGTH] : NULL;
    return place && place->callee && place->number == launch->number ? place : NULL;
}

struct call_site blame_call_site(const struct launch_details *place) {
    struct call_site site = {place->callee, {place->caller}, place->python};
    stack_cache_frames(place->stack, site.frames);
    return site;
}
