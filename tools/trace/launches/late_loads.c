/* Times the loading of kernels, and logs each load that comes after start-up. */
#include "tools/trace/launches/late_loads.h"

#include "tools/preload/address_set.h"
#include "tools/trace/hangs/thread_table.h"
#include "tools/trace/launches/launch_queue.h"
#include "tools/trace/output/event_log.h"
#include "tools/trace/state/handle_table.h"
#include "util/process/deadline.h"

#include <errno.h>

/* The driver does not say whether a call loaded anything. One that did not is faster than this. */
#define SHORTEST_LOAD (MILLISECOND / 10)
/* Start-up is over once the program has waited for the GPU, and has loaded nothing for this long.
 */
#define QUIET_TIME (1000 * MILLISECOND)

enum {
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

static void note_load(const struct runtime *runtime, struct handle handle) {
    int64_t spent = steps.spent;
    steps.spent = 0;
    if (spent < SHORTEST_LOAD)
        return;
    output_lock();
    has_started_up |= last_load && has_waited && steps.until - spent - last_load >= QUIET_TIME;
    has_waited = false;
    last_load = steps.until;
    late_time += has_started_up ? (uint64_t)spent : 0;
    if (has_started_up && late_count++ < MAX_LOGGED)
        log_load(runtime, handle, spent);
    output_unlock();
}

/* A library and its kernels belong to no context, so nothing is loaded until they are used in one.
 */
void late_loads_note_lookup(const struct traced_call *call, struct handle made, int64_t spent) {
    note_step(spent);
    if (!(call->request.traits & OUTLIVES_RESET) || call->callee->api == API_HIP)
        note_load(call->route.runtime, made);
}

/* Only a library's kernel, or a stub of HIP's, can be unloaded when it is launched. */
static bool may_load(const struct traced_call *call) {
    struct facts facts;
    if (call->callee->api == API_HIP)
        return call->launch->kind == KIND_STUB;
    return call->launch->kind == KIND_KERNEL &&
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
    return UNLIKELY(
               address_set_add(&launched, call->launch->address +
                                              31 * (uintptr_t)call->launch->queue->generation)) &&
           begin_first_launch(call);
}

void late_loads_end_launch(const struct traced_call *call) {
    int saved_errno = errno;
    this_thread.step = STEP_OTHER;
    note_step(clock_now() - launch_began);
    if (call->code == VENDOR_OK)
        note_load(call->route.runtime, call->request.uses[0]);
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
