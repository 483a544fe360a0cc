/* Records the traced program's drivers and contexts in the tracker. */
#include "tools/trace/state/context_table.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/state/handle_table.h"
#include "util/process/lock.h"

#include <stdlib.h>
#include <unistd.h>

struct ending {
    struct ending *older;
    const struct generation *generation;
    struct call_site site;
};

static struct start starts[BACKEND_SLOTS];
static struct ending *endings;
static struct call_site last_reset_by_cudart;

const struct start *context_table_start(fatrt_backend backend) {
    return &starts[backend];
}

void context_table_note_start(const struct traced_call *call) {
    fatrt_backend backend = backend_of(call);
    struct start start = {traced_call_site(call, true), getpid()};
    struct driver *driver = calloc(1, sizeof *driver + MAX_DEVICES * sizeof *driver->devices);
    for (int i = 0; driver && i < MAX_DEVICES; i++) {
        driver->devices[i].driver = driver;
        driver->devices[i].ordinal = i;
        driver->devices[i].fault = &driver->devices[backend == FATRT_BACKEND_HIP ? 0 : i].own_fault;
    }
    state_lock();
    bool first = !tracker.drivers[backend];
    if (first) {
        starts[backend] = start;
        tracker.drivers[backend] = driver;
    }
    state_unlock();
    if (!first)
        free(driver);
}

/* A HIP context is one device in one copy of the library. Any address unique to that pair will
 * do. */
static struct native_context *hip_context(struct runtime *runtime) {
    return (struct native_context *)((char *)runtime + runtime_device(runtime));
}

static void note_id(struct generation *generation, vendor_code code, uint64_t id) {
    if (generation->lost)
        return;
    tracker_note_id(generation, code, id);
    if (generation->lost)
        handle_table_new_epoch();
}

struct generation *context_table_current(const struct traced_call *call) {
    struct runtime *runtime = call->route.runtime;
    struct driver *driver = driver_of_call(call);
    struct native_context *native = NULL;
    unsigned long long id = 0;
    if (runtime->api == API_HIP)
        native = hip_context(runtime);
    else if (!runtime->cuCtxGetCurrent || runtime->cuCtxGetCurrent(&native) != VENDOR_OK ||
             (native && runtime->cuCtxGetId && runtime->cuCtxGetId(native, &id) != VENDOR_OK))
        return NULL;
    if (!driver || !native)
        return NULL;
    int device = runtime_device(runtime);
    state_lock();
    struct context *context = tracker_find_context(driver, native);
    if (context)
        note_id(context->current, VENDOR_OK, id);
    else
        context =
            tracker_add_context(&driver->devices[device],
                                runtime->api == API_HIP || runtime->primaries[device] == native);
    struct generation *generation = context ? context->current : NULL;
    if (context && (!generation || generation->lost))
        generation = tracker_add_generation(context, native, id);
    state_unlock();
    return generation;
}

/* Only a primary context keeps its address when it is reset, so we query no other kind. */
void context_table_check(const struct traced_call *call, struct generation *generation) {
    const struct runtime *runtime = call->route.runtime;
    unsigned long long id = 0;
    if (!runtime->cuCtxGetId || generation->lost || !generation->context->primary ||
        driver_of(generation) != driver_of_call(call))
        return;
    vendor_code code = runtime->cuCtxGetId(generation->native, &id);
    note_id(generation, code, id);
}

static struct generation *generation_at(const struct traced_call *call,
                                        const struct native_context *native) {
    state_lock();
    const struct context *context = tracker_find_context(driver_of_call(call), native);
    struct generation *generation = context && !context->current->lost ? context->current : NULL;
    state_unlock();
    return generation;
}

static void note_ending(const struct traced_call *call, struct generation *generation) {
    struct ending *ending = malloc(sizeof *ending);
    struct call_site site = traced_call_site(call, true);
    state_lock();
    if (ending) {
        *ending = (struct ending){endings, generation, site};
        endings = ending;
    }
    note_id(generation, VENDOR_CONTEXT_DESTROYED, 0);
    state_unlock();
}

/* cudart may have reached the driver by a path that we do not intercept. */
static void note_reset_by_cudart(const struct traced_call *call) {
    struct call_site site = traced_call_site(call, true);
    state_lock();
    last_reset_by_cudart = site;
    state_unlock();
    handle_table_new_epoch();
}

void context_table_note_change(const struct traced_call *call) {
    const struct request *request = &call->request;
    struct runtime *runtime = call->route.runtime;
    if (request->device < 0 || request->device >= MAX_DEVICES)
        return;
    if (runtime->api == API_CUDART) {
        note_reset_by_cudart(call);
        return;
    }
    if (request->role == ROLE_RETAIN) {
        runtime->primaries[request->device] = (struct native_context *)traced_call_result(call);
        return;
    }
    struct generation *generation = generation_at(
        call, request->role == ROLE_RELEASE ? (struct native_context *)request->uses[0].address
              : runtime->api == API_HIP     ? hip_context(runtime)
                                            : runtime->primaries[request->device]);
    if (generation && request->role == ROLE_LET_GO) /* only the last release destroys it */
        context_table_check(call, generation);
    if (generation && (request->role != ROLE_LET_GO || generation->lost))
        note_ending(call, generation);
}

struct call_site context_table_ending(const struct generation *generation) {
    state_lock();
    const struct ending *ending = endings;
    while (ending && ending->generation != generation)
        ending = ending->older;
    struct call_site site = ending ? ending->site : last_reset_by_cudart;
    state_unlock();
    return site;
}
