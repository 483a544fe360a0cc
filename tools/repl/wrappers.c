/* Wraps cudart's functions. A call that does not concern the JIT's code is passed on. */
#include "tools/preload/next_symbol.h"
#include "tools/preload/vendor_runtime.h"
#include "tools/repl/faults.h"
#include "tools/repl/input.h"
#include "tools/repl/jit_memory.h"
#include "tools/repl/prompt_message.h"
#include "tools/repl/relink.h"
#include "util/process/lock.h"

#include <pthread.h>

/* In a wrapper, the function to pass the call on to, or null. */
#define NEXT(name) ((__typeof__(&name))route_find(INDEX_##name, slot, caller).function)

struct route own_route(size_t index) {
    return route_find(index, LINKED, subscriptions);
}

/* The error of the thread's last failed call, if we refused it and so cudart does not know of it.
 */
static _Thread_local cuda_error refusal;

static cuda_error last_error(cuda_error (*next)(void)) {
    cuda_error theirs = next ? next() : CUDA_SYMBOL_NOT_FOUND;
    return refusal ? refusal : theirs;
}

WRAPPER(cuda_error, return, cudaPeekAtLastError, ()) {
    caller = original_caller(caller);
    return last_error(NEXT(cudaPeekAtLastError));
}

WRAPPER(cuda_error, return, cudaGetLastError, ()) {
    caller = original_caller(caller);
    cuda_error error = last_error(NEXT(cudaGetLastError));
    refusal = CUDA_SUCCESS;
    return error;
}

static cuda_error note_result(cuda_error error, bool is_ours) {
    if (error)
        refusal = is_ours ? error : CUDA_SUCCESS;
    return error;
}

/* The check may change the stub, so cudart gets a copy of a kernel node's parameters. */
static cuda_error check_params(const struct kernel_params **params, struct kernel_params *copy) {
    if (!*params)
        return CUDA_SUCCESS;
    *copy = **params;
    *params = copy;
    return input_check_kernel(&copy->func);
}
#define CHECK_PARAMS(params) check_params(&(params), &(struct kernel_params){0})

static cuda_error check_node(const struct node_params **params, struct node_params *copy) {
    if (!*params || (*params)->type != 0)
        return CUDA_SUCCESS;
    *copy = **params;
    *params = copy;
    return input_check_kernel(&copy->kernel.func);
}
#define CHECK_NODE(params) check_node(&(params), &(struct node_params){0})

/* Before CUDA 13 cudaGraphAddNode has no edges, so its parameters come one place earlier. */
static cuda_error check_added_node(const struct runtime *cudart, uintptr_t *fifth,
                                   const struct node_params **sixth, struct node_params *copy) {
    int version = 0;
    if (!cudart || !cudart->cudaRuntimeGetVersion || cudart->cudaRuntimeGetVersion(&version))
        return CUDA_SUCCESS;
    if (version >= 13000)
        return check_node(sixth, copy);
    const struct node_params *params = (const struct node_params *)*fifth;
    cuda_error error = check_node(&params, copy);
    *fifth = (uintptr_t)params;
    return error;
}

#define CHECKED(name, types, check)                                                                \
    WRAPPER(cuda_error, return, name, types) {                                                     \
        caller = original_caller(caller);                                                          \
        cuda_error error = check;                                                                  \
        __typeof__(&name) next = NEXT(name);                                                       \
        return !next   ? CUDA_SYMBOL_NOT_FOUND                                                     \
               : error ? note_result(error, true)                                                  \
                       : note_result(next(ARGUMENTS types), false);                                \
    }
CHECKED_CALLS(CHECKED)

WRAPPER(cuda_error, return, cudaFuncSetAttribute, (const void *, int, int)) {
    caller = original_caller(caller);
    const void *stub = a;
    cuda_error error = input_check_kernel(&a);
    if (error)
        return note_result(error, true);
    __typeof__(&cudaFuncSetAttribute) next = NEXT(cudaFuncSetAttribute);
    error = next ? note_result(next(a, b, c), false) : CUDA_SYMBOL_NOT_FOUND;
    if (!error)
        relink_keep_attribute(stub, b, c);
    return error;
}

#define LAUNCH(name, types, stub)                                                                  \
    WRAPPER(cuda_error, return, name, types) {                                                     \
        caller = original_caller(caller);                                                          \
        const void *given = stub;                                                                  \
        cuda_error error = input_check_kernel(&(stub));                                            \
        if (error)                                                                                 \
            return note_result(error, true);                                                       \
        faults_before_launch();                                                                    \
        __typeof__(&name) next = NEXT(name);                                                       \
        error = next ? note_result(next(ARGUMENTS types), false) : CUDA_SYMBOL_NOT_FOUND;          \
        faults_after_launch(error ? NULL : given);                                                 \
        return error;                                                                              \
    }
LAUNCH_CALLS(LAUNCH)

/* A capture ends even if it has failed. */
#define CAPTURE(name, types, change)                                                               \
    WRAPPER(cuda_error, return, name, types) {                                                     \
        caller = original_caller(caller);                                                          \
        __typeof__(&name) next = NEXT(name);                                                       \
        cuda_error error =                                                                         \
            next ? note_result(next(ARGUMENTS types), false) : CUDA_SYMBOL_NOT_FOUND;              \
        if (!error ||                                                                              \
            (change < 0 && (error == CUDA_CAPTURE_INVALIDATED || error == CUDA_CAPTURE_UNJOINED))) \
            faults_count_captures(change);                                                         \
        return error;                                                                              \
    }
CAPTURE_CALLS(CAPTURE)

/* clang emits neither of these two, so they come from other code. */
WRAPPER(void, , __cudaRegisterManagedVar,
        (fatrt_vendor_handle, void **, char *, const char *, int, size_t, int, int)) {
    caller = original_caller(caller);
    if (a)
        NEXT(__cudaRegisterManagedVar)(a, b, c, d, e, f, g, h);
}

WRAPPER(char, return, __cudaInitModule, (fatrt_vendor_handle)) {
    caller = original_caller(caller);
    return a ? NEXT(__cudaInitModule)(a) : 0;
}

/* The handle that an input's code gets is its wrapper's address, which leads back to its object. */
WRAPPER(fatrt_vendor_handle, return, __cudaRegisterFatBinary, (struct fatbin_wrapper *)) {
    caller = original_caller(caller);
    struct jit_object *object = input_object(a);
    if (!object)
        return NEXT(__cudaRegisterFatBinary) ? NEXT(__cudaRegisterFatBinary)(a) : NULL;
    input_begin(object, a);
    return (fatrt_vendor_handle)a;
}

WRAPPER(void, , __cudaRegisterFunction,
        (fatrt_vendor_handle, const void *, char *, const char *, int, void *, void *, void *,
         void *, int *)) {
    caller = original_caller(caller);
    const struct jit_object *object = jit_find(a, 1);
    if (object)
        input_add(object,
                  (struct symbol){.address = (void *)(uintptr_t)b, .name = d, .is_kernel = true});
    else if (a)
        NEXT(__cudaRegisterFunction)(a, b, c, d, e, f, g, h, i, j);
}

WRAPPER(void, , __cudaRegisterVar,
        (fatrt_vendor_handle, void *, char *, const char *, int, size_t, int, int)) {
    caller = original_caller(caller);
    const struct jit_object *object = jit_find(a, 1);
    if (object)
        input_add(object, (struct symbol){.address = b, .name = d, .size = f, .is_constant = g});
    else if (a)
        NEXT(__cudaRegisterVar)(a, b, c, d, e, f, g, h);
}

WRAPPER(void, , __cudaRegisterFatBinaryEnd, (fatrt_vendor_handle)) {
    caller = original_caller(caller);
    const struct jit_object *object = jit_find(a, 1);
    if (object)
        input_end(object);
    else if (a)
        NEXT(__cudaRegisterFatBinaryEnd)(a);
}

/* An input stays registered as long as its code, since its own destructors may still launch. */
WRAPPER(void, , __cudaUnregisterFatBinary, (fatrt_vendor_handle)) {
    caller = original_caller(caller);
    if (a && !jit_find(a, 1))
        NEXT(__cudaUnregisterFatBinary)(a);
}

#define ROW(name, ...) SUBSCRIPTION(name, API_CUDART, 0),
const struct subscription subscriptions[] = {CUDART_CALLS(ROW)};
const size_t subscription_count = COUNT_OF(subscriptions);

void subscriber_note_arrivals(struct arrivals arrivals) {
    for (size_t i = 0; i < arrivals.count; i++)
        jit_memory_find_allocator(&arrivals.objects[i]);
}

int subscriber_dlclose(void *handle) {
    return libc_dlclose(handle);
}

void subscriber_note_dlclose(const void *caller) {
    (void)caller;
}

void *subscriber_substitute_other(const char *name, int version, void *real, const void *caller) {
    (void)name;
    (void)version;
    (void)caller;
    return real;
}

void subscriber_note_missed(const char *calls) {
    report_symbol("not intercepted", calls);
}

__attribute__((constructor)) static void keep_routes_usable_after_fork(void) {
    pthread_atfork(state_lock_before_fork, state_lock_after_fork, state_lock_after_fork_in_child);
}
