/* The watched program's drivers and contexts, in the tracker's ledger. */
#include "tools/trace/contexts.h"

#include "lifecycle/lock.h"
#include "tools/trace/books.h"
#include "tools/trace/runtime.h"

#include <stdlib.h>
#include <unistd.h>

struct ending {
    struct ending *older;
    const struct generation *generation;
    struct deed deed;
};

static struct start starts[BACKEND_SLOTS];
static struct ending *endings;
static struct deed last_reset_by_cudart;

const struct start *contexts_start(const struct call *call) {
    return &starts[backend_of(call)];
}

void contexts_note_start(const struct call *call) {
    fatrt_backend backend = backend_of(call);
    struct start start = {call_deed(call, true), getpid()};
    struct driver *driver = calloc(1, sizeof *driver + MOST_DEVICES * sizeof *driver->devices);
    for (int i = 0; driver && i < MOST_DEVICES; i++) {
        driver->devices[i].driver = driver;
        driver->devices[i].ordinal = i;
        driver->devices[i].fault = &driver->devices[backend == FATRT_BACKEND_HIP ? 0 : i].own_fault;
    }
    books_lock();
    bool first = !ledger.drivers[backend];
    if (first) {
        starts[backend] = start;
        ledger.drivers[backend] = driver;
    }
    books_unlock();
    if (!first)
        free(driver);
}

/* HIP's context is the device, in one copy of the library. Any address of that pair will do. */
static struct native_context *hip_context(struct runtime *runtime) {
    return (struct native_context *)((char *)runtime + runtime_device(runtime));
}

static void note_id(struct generation *generation, vendor_code code, uint64_t id) {
    if (generation->lost)
        return;
    ledger_note_id(generation, code, id);
    if (generation->lost)
        books_forget_streams();
}

struct generation *contexts_current(const struct call *call) {
    struct runtime *runtime = call->route.runtime;
    struct driver *driver = driver_of_call(call);
    struct native_context *native = NULL;
    unsigned long long id = 0;
    if (runtime->layer == LAYER_HIP)
        native = hip_context(runtime);
    else if (!runtime->cuCtxGetCurrent || runtime->cuCtxGetCurrent(&native) != VENDOR_OK ||
             (native && runtime->cuCtxGetId && runtime->cuCtxGetId(native, &id) != VENDOR_OK))
        return NULL;
    if (!driver || !native)
        return NULL;
    int device = runtime_device(runtime);
    books_lock();
    struct context *context = ledger_find_context(driver, native);
    if (context)
        note_id(context->current, VENDOR_OK, id);
    else
        context =
            ledger_add_context(&driver->devices[device],
                               runtime->layer == LAYER_HIP || runtime->primaries[device] == native);
    struct generation *generation = context ? context->current : NULL;
    if (context && (!generation || generation->lost))
        generation = ledger_add_generation(context, native, id);
    books_unlock();
    return generation;
}

/* Only a primary context keeps its address when it ends, so no other is asked about. */
void contexts_check(const struct call *call, struct generation *generation) {
    const struct runtime *runtime = call->route.runtime;
    unsigned long long id = 0;
    if (!runtime->cuCtxGetId || generation->lost || !generation->context->primary ||
        driver_of(generation) != driver_of_call(call))
        return;
    vendor_code code = runtime->cuCtxGetId(generation->native, &id);
    note_id(generation, code, id);
}

static struct generation *generation_at(const struct call *call,
                                        const struct native_context *native) {
    books_lock();
    const struct context *context = ledger_find_context(driver_of_call(call), native);
    struct generation *generation = context && !context->current->lost ? context->current : NULL;
    books_unlock();
    return generation;
}

static void note_ending(const struct call *call, struct generation *generation) {
    struct ending *ending = malloc(sizeof *ending);
    struct deed deed = call_deed(call, true);
    books_lock();
    if (ending) {
        *ending = (struct ending){endings, generation, deed};
        endings = ending;
    }
    note_id(generation, VENDOR_CONTEXT_DESTROYED, 0);
    books_unlock();
}

/* In case it has taken a way to the driver that we do not see. */
static void note_reset_by_cudart(const struct call *call) {
    struct deed deed = call_deed(call, true);
    books_lock();
    last_reset_by_cudart = deed;
    books_unlock();
    books_forget_streams();
}

void contexts_note_change(const struct call *call) {
    const struct request *request = &call->request;
    struct runtime *runtime = call->route.runtime;
    if (request->device < 0 || request->device >= MOST_DEVICES)
        return;
    if (runtime->layer == LAYER_CUDART) {
        note_reset_by_cudart(call);
        return;
    }
    if (request->role == ROLE_RETAIN) {
        runtime->primaries[request->device] = (struct native_context *)call_product(call);
        return;
    }
    struct generation *generation = generation_at(
        call, request->role == ROLE_RELEASE ? (struct native_context *)request->uses[0].address
              : runtime->layer == LAYER_HIP ? hip_context(runtime)
                                            : runtime->primaries[request->device]);
    if (generation && request->role == ROLE_LET_GO) /* which ends it only if it was the last */
        contexts_check(call, generation);
    if (generation && (request->role != ROLE_LET_GO || generation->lost))
        note_ending(call, generation);
}

struct deed contexts_ending(const struct generation *generation) {
    books_lock();
    const struct ending *ending = endings;
    while (ending && ending->generation != generation)
        ending = ending->older;
    struct deed deed = ending ? ending->deed : last_reset_by_cudart;
    books_unlock();
    return deed;
}
