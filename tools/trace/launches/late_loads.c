/* Times the loading of kernels, and logs each load that comes after start-up. */
#include "tools/trace/launches/late_loads.h"

#include "tools/preload/address_set.h"
#include "tools/trace/hangs/queued_loads.h"
#include "tools/trace/hangs/thread_table.h"
#include "tools/trace/launches/launch_queue.h"
#include "tools/trace/output/event_log.h"
#include "tools/trace/state/context_table.h"
#include "tools/trace/state/handle_table.h"
#include "util/process/deadline.h"

#include <errno.h>

/* HIP loads a whole image at once. The first launch of its other kernels is faster than this. */
#define SHORTEST_HIP_LOAD (MILLISECOND / 10)
/* Start-up is over once the program has waited for the GPU, and has loaded nothing for this long.
 */
#define QUIET_TIME (1000 * MILLISECOND)

enum {
    EAGER_LOADING = 1,
    MAX_LOGGED = 10000
};

static struct address_set launched;
static atomic_bool has_waited; /* since the last load */

/* A library is loaded in steps, which end with a function's lookup or a first launch. */
static PER_THREAD struct {
    int64_t spent, until;
} steps;
static PER_THREAD int64_t launch_began;

/* Under the output lock. */
static int64_t last_load;
static bool has_started_up;
static uint64_t late_count, late_time;

static void log_load(const struct runtime *runtime, struct handle handle, int64_t spent) {
    static struct facts facts;
    bool is_known = handle_table_find(runtime, handle, &facts);
    const struct origin *origin = &facts.item.origin;
    const char *path = is_known ? strchr(facts.images, '\n') : NULL;
    const char *file = path && path[1]            ? path + 1
                       : is_known && origin->file ? origin->file->path
                                                  : "";
    event_log_write(RECORD_LATE_LOAD,
                    (const char *[]){is_known ? facts.name : "", path_basename(file),
                                     number_text((uint64_t)spent).chars,
                                     is_known && origin->runs_from_ptx ? "ptx" : ""},
                    4);
}

static void note_step(int64_t spent) {
    int64_t now = clock_now();
    steps.spent = spent + (now - spent - steps.until < QUIET_TIME / 10 ? steps.spent : 0);
    steps.until = now;
}

static void note_load(const struct traced_call *call, struct handle handle) {
    const struct runtime *runtime = call->route.runtime;
    int64_t spent = steps.spent;
    steps.spent = 0;
    if (runtime->api == API_HIP && spent < SHORTEST_HIP_LOAD)
        return;
    if (runtime->api == API_DRIVER && handle.kind == KIND_KERNEL)
        queued_loads_add(call, handle.address, call->request.uses[0].address);
    output_lock();
    has_started_up |= last_load && has_waited && steps.until - spent - last_load >= QUIET_TIME;
    has_waited = false;
    last_load = steps.until;
    late_time += has_started_up ? (uint64_t)spent : 0;
    if (has_started_up && late_count++ < MAX_LOGGED)
        log_load(runtime, handle, spent);
    output_unlock();
}

static bool take_warm_query(const struct loaded_object *object, void *query) {
    return (*(warm_query_fn **)query = (warm_query_fn *)object_function(object, WARM_QUERY));
}

static bool is_loaded_ahead(const struct runtime *driver, uintptr_t kernel) {
    warm_query_fn *is_warm = NULL;
    int mode = 0;
    return (driver->cuModuleGetLoadingMode && driver->cuModuleGetLoadingMode(&mode) == VENDOR_OK &&
            mode == EAGER_LOADING) ||
           (!preload_is_alone && objects_any(take_warm_query, (void *)&is_warm) && is_warm(kernel));
}

static bool is_first_use(uintptr_t kernel, const struct generation *generation) {
    return address_set_add(&launched, kernel + 31 * (uintptr_t)generation);
}

/* A library's kernel belongs to no context. It is loaded by its first launch in one, by a lookup of
 * its function, or by one of cudart's queries. */
static bool lookup_loads(const struct traced_call *call, struct handle made) {
    const char *outermost = call->outermost.callee->name;
    struct handle owner = call->request.uses[0];
    if (call->callee->api == API_HIP || made.kind != KIND_KERNEL)
        return call->request.role == ROLE_LOAD && made.kind == KIND_MODULE;
    if (owner.kind == KIND_LIBRARY && !after_prefix(outermost, "cudaFunc") &&
        !after_prefix(outermost, "cudaOccupancy"))
        return false;
    return is_first_use(owner.kind == KIND_KERNEL ? owner.address : made.address,
                        context_table_current(call)) &&
           !is_loaded_ahead(call->route.runtime, made.address);
}

void late_loads_note_lookup(const struct traced_call *call, struct handle made, int64_t spent) {
    note_step(spent);
    if (lookup_loads(call, made))
        note_load(call, made);
}

/* Only a library's kernel, or a stub of HIP's, can be unloaded when it is launched. */
static bool may_load(const struct traced_call *call) {
    struct facts facts;
    if (call->callee->api == API_HIP)
        return call->launch->kind == KIND_STUB;
    return call->launch->kind == KIND_KERNEL &&
           !is_loaded_ahead(call->route.runtime, call->launch->address) &&
           (!handle_table_find(call->route.runtime, call->request.uses[0], &facts) ||
            (facts.item.traits & OUTLIVES_RESET));
}

__attribute__((cold)) static bool begin_first_launch(const struct traced_call *call) {
    int saved_errno = errno;
    bool loads = may_load(call);
    if (loads) {
        thread_table_note_step(call, STEP_LOAD);
        launch_began = clock_now();
    }
    errno = saved_errno;
    return loads;
}

HOT_CODE bool late_loads_begin_launch(const struct traced_call *call) {
    return UNLIKELY(is_first_use(call->launch->address, call->launch->queue->generation)) &&
           begin_first_launch(call);
}

void late_loads_end_launch(const struct traced_call *call) {
    int saved_errno = errno;
    this_thread.step = STEP_OTHER;
    note_step(clock_now() - launch_began);
    if (call->code == VENDOR_OK)
        note_load(call, call->request.uses[0]);
    errno = saved_errno;
}

void late_loads_note_wait(void) {
    if (!has_waited)
        has_waited = true;
}

void late_loads_total(struct totals *totals) {
    totals->late_loads = late_count;
    totals->late_nanoseconds = late_time;
}

void late_loads_clear(void) {
    late_count = late_time = 0;
}
