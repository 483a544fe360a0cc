/* The fake driver's contexts, and the objects that die with them. */
#include "tests/fake/fake.h"

#include <stdlib.h>

static struct native_context primaries[2] = {{.device = 0}, {.device = 1}};
static cuda_context created;
static struct object *newest;
static unsigned long long last_id;
static int faults[2];
static PER_THREAD cuda_context stack[16];
static PER_THREAD size_t depth;

cuda_context fake_primary(int device) {
    primaries[device].active |= fake_is_hip;
    return &primaries[device];
}

cuda_context fake_current(void) {
    return depth ? stack[depth - 1] : fake_is_hip ? fake_primary(0) : NULL;
}

void fake_set_current(cuda_context context) {
    depth -= depth != 0;
    if (context)
        stack[depth++] = context;
}

int fake_fault(cuda_context context) {
    return context ? faults[context->device] : 0;
}

static void stop_counting(struct object *object) {
    fake_control.live[object->kind] -= object->counted;
    object->counted = false;
}

/* Nothing on a device that has faulted can be released, so it is no leak. */
void fake_set_fault(cuda_context context, int code) {
    if (fake_is_hip_before(7, 0))
        fake_crash("a kernel has faulted");
    faults[context->device] = code;
    if (fake_is_hip)
        faults[!context->device] = code;
    for (struct object *object = newest; object; object = object->older)
        if (fake_fault(object->context) || (object->kind == FAKE_MEMORY && !object->context))
            stop_counting(object);
}

void *fake_new(enum fake_kind kind, size_t size, cuda_context context) {
    struct object *object = calloc(1, size);
    if (!object)
        fake_crash("out of memory");
    *object = (struct object){.older = newest, .kind = kind, .counted = true, .context = context};
    fake_control.live[kind]++;
    newest = object;
    return object;
}

void fake_kill(struct object *object) {
    if (object->dead)
        return;
    object->dead = true;
    stop_counting(object);
    if (object->kind == FAKE_MEMORY)
        fake_recycle(object);
    if (object->kind == FAKE_MODULE)
        fake_forget_module((cuda_module)object);
}

static void note_release(char letter) {
    size_t length = strlen(fake_control.releases);
    if (length + 1 < sizeof fake_control.releases)
        fake_control.releases[length] = letter;
}

void fake_release(struct object *object) {
    note_release("mseulg"[object->kind]);
    fake_kill(object);
}

int fake_check(const struct object *object, int if_dead) {
    fake_control.stale_uses += object->dead;
    return object->dead ? if_dead : fake_fault(object->context);
}

static void activate(cuda_context context) {
    context->active = true;
    context->id = ++last_id;
    context->newest_before = newest;
    context->busy_until = context->default_busy_until = 0;
}

/* Returns how many objects were still there. */
static long deactivate(cuda_context context) {
    long left = 0;
    for (struct object *object = newest; context->active && object != context->newest_before;
         object = object->older)
        if (object->context == context) {
            left += object->counted;
            fake_kill(object);
        }
    context->active = false;
    return left;
}

/* What fatrt leaves behind on purpose after a reset, as docs/hip.md says. A module that came as a
 * bundle is one whose code it has not seen. */
static bool is_given_up(const struct object *object) {
    const struct native_module *module = (const void *)object;
    return object->kind == FAKE_EVENT ||
           (object->kind == FAKE_MODULE && (module->managed || module->from_bundle));
}

void fake_purge(cuda_context context) {
    for (struct object *object = newest; object != context->newest_before; object = object->older)
        if (object->context == context && is_given_up(object))
            stop_counting(object);
        else if (object->context == context && object->kind != FAKE_MODULE && !object->internal)
            fake_kill(object);
    context->newest_before = newest;
    context->busy_until = context->default_busy_until = 0;
}

int cuDevicePrimaryCtxRetain(cuda_context *context, int device) {
    ENTER(NEEDS_DRIVER);
    cuda_context primary = &primaries[device];
    if (device < fake_control.busy_devices)
        return 46;
    if (!primary->active && faults[device])
        return faults[device];
    if (!primary->active)
        activate(primary);
    primary->retains++;
    fake_control.retains++;
    *context = primary;
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER(IS_RELEASE);
    cuda_context primary = &primaries[device];
    fake_control.stale_uses += primary->retains == 0;
    if (primary->retains == 0)
        return 201;
    note_release('c');
    fake_control.retains--;
    if (--primary->retains == 0)
        fake_control.abandoned += deactivate(primary);
    return entry.injected;
}

int cuDevicePrimaryCtxReset_v2(int device) {
    ENTER(NEEDS_DRIVER);
    deactivate(&primaries[device]);
    return 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
    ENTER(NEEDS_DRIVER);
    *flags = 0;
    *active = primaries[device].active;
    return 0;
}

/* Like the real driver, it gives a new context the address of a destroyed one. */
int cuCtxCreate_v4(cuda_context *context, struct cuda_context_parameters *parameters,
                   unsigned flags, int device) {
    ENTER(NEEDS_DRIVER);
    if (parameters || flags || faults[device])
        return faults[device] ? faults[device] : 1;
    cuda_context made = created;
    while (made && (made->active || made->device != device))
        made = made->older;
    if (!made) {
        made = calloc(1, sizeof *made);
        if (!made)
            return 2;
        *made = (struct native_context){.older = created, .device = device};
        created = made;
    }
    made->green = false;
    activate(made);
    *context = stack[depth++] = made;
    return 0;
}

int cuCtxDestroy_v2(cuda_context context) {
    ENTER(NEEDS_DRIVER);
    deactivate(context);
    depth -= fake_current() == context;
    return 0;
}

int cuDeviceGetDevResource(int device, struct cuda_device_resource *resource, int type) {
    return device || !resource || !type;
}

int cuDevResourceGenerateDesc(cuda_resource_set *set, struct cuda_device_resource *resources,
                              unsigned count) {
    *set = (cuda_resource_set)resources;
    return count != 1;
}

/* Its memory belongs to the primary context. */
int cuGreenCtxCreate(cuda_green_context *green, cuda_resource_set set, int device, unsigned flags) {
    cuda_context made = NULL;
    int code = set && flags ? cuCtxCreate_v4(&made, NULL, 0, device) : 1;
    if (code)
        return code;
    made->green = true;
    *green = (cuda_green_context)made;
    return cuCtxPopCurrent_v2(&made);
}

int cuCtxFromGreenCtx(cuda_context *context, cuda_green_context green) {
    *context = (cuda_context)green;
    return 0;
}

int cuGreenCtxDestroy(cuda_green_context green) {
    return cuCtxDestroy_v2((cuda_context)green);
}

int cuCtxGetId(cuda_context context, unsigned long long *id) {
    ENTER(IS_QUESTION);
    context = context ? context : fake_current();
    if (!context || !context->active)
        return context ? 709 : 201;
    *id = context->id;
    return 0;
}

int cuCtxGetCurrent(cuda_context *context) {
    ENTER(NEEDS_DRIVER);
    *context = fake_current();
    return 0;
}

int cuCtxPushCurrent_v2(cuda_context context) {
    ENTER(NEEDS_DRIVER);
    if (depth == COUNT_OF(stack))
        fake_crash("contexts are pushed and never popped");
    stack[depth++] = context;
    return 0;
}

int cuCtxPopCurrent_v2(cuda_context *context) {
    ENTER(IS_RELEASE);
    if (depth == 0)
        return 201;
    *context = stack[--depth];
    return entry.injected;
}

int cuCtxSetCurrent(cuda_context context) {
    ENTER(NEEDS_DRIVER);
    fake_set_current(context);
    return 0;
}

int cuCtxGetDevice(int *device) {
    ENTER(NEEDS_DRIVER);
    if (!fake_current())
        return 201;
    *device = fake_current()->device;
    return 0;
}

int cuCtxSynchronize(void) {
    ENTER(NEEDS_CONTEXT);
    if (fake_ruin_captures(true))
        return 900;
    fake_wait_until(fake_current()->busy_until);
    return 0;
}
