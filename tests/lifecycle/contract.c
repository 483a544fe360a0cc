/* What fatrt assumes of the driver. The same expectations run against the fake and the real one. */
#include "tests/support/situation.h"
#include "tests/support/test.h"

#include <pthread.h>
#include <signal.h>

enum cleanup {
    MODULE_UNLOAD,
    LIBRARY_UNLOAD,
    STREAM_DESTROY,
    STREAM_WAIT_EVENT,
    EVENT_DESTROY,
    EVENT_WAIT,
    MEMORY_FREE,
    CONTEXT_ID,
    CLEANUPS
};

/* These use memory that the driver has freed, so the real answer depends on the state of its heap.
 */
enum {
    CRASH = -1, /* or an error code; the fake always crashes */
    ERROR = -2
};

static const int answers[SITUATIONS][CLEANUPS] = {
    [HANDLER_AFTER_INIT] = {0, 0, 0, 0, 0, 0, 0, 0},
    [HANDLER_BEFORE_INIT] = {4, 4, 4, 4, 4, 4, 4, 4},
    [FINI_ARRAY] = {4, 4, 4, 4, 4, 4, 4, 4},
    [CONTEXT_DESTROYED] = {400, 0, CRASH, CRASH, 709, 709, 1, 709},
    [PRIMARY_RESET] = {400, 0, CRASH, CRASH, 709, 709, 709, 709},
    [RESET_AND_REUSED] = {400, 0, CRASH, CRASH, ERROR, ERROR, 0, 0},
    [KERNEL_TRAPPED] = {719, 0, 719, 719, 719, 719, 719, 0},
    [FORKED_CHILD] = {3, 3, CRASH, 0, 0, 0, 3, 3},
};

static struct objects {
    cuda_context context;
    cuda_module module;
    cuda_library library;
    cuda_stream stream;
    cuda_event event;
    cuda_address memory;
    unsigned long long id;
} made;
static enum cleanup cleanup;

static const void *kernels(void) {
    return read_file(kernels_path()).data;
}

static void make(void *native_context) {
    allow_leaks();
    RAW(cuInit(0));
    made.context = native_context;
    if (!made.context)
        RAW(cuDevicePrimaryCtxRetain(&made.context, 0));
    RAW(cuCtxSetCurrent(made.context));
    RAW(cuCtxGetId(made.context, &made.id));
    RAW(cuModuleLoadData(&made.module, kernels()));
    RAW(cuLibraryLoadData(&made.library, kernels(), NULL, NULL, 0, NULL, NULL, 0));
    RAW(cuStreamCreate(&made.stream, CUDA_STREAM_NON_BLOCKING));
    RAW(cuEventCreate(&made.event, 0));
    RAW(cuEventRecord(made.event, made.stream));
    RAW(cuMemAlloc_v2(&made.memory, 4096));
}

static void make_again(void) {
    struct objects old = made;
    make(NULL);
    ck_assert_ptr_eq(made.context, old.context);
    ck_assert_uint_ne(made.id, old.id);
    ck_assert_uint_eq(made.memory, old.memory);
    made = old;
}

static int launch(cuda_module module, const char *name, cuda_stream stream, void **args) {
    cuda_function function = NULL;
    RAW(cuModuleGetFunction(&function, module, name));
    return raw.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, args, NULL);
}

static void trap(void) {
    ck_assert_int_eq(launch(made.module, "fault", NULL, NULL), 0);
    ck_assert_int_eq(raw.cuCtxSynchronize(), 719);
}

static int call(enum cleanup which) {
    switch (which) {
    case MODULE_UNLOAD:
        return raw.cuModuleUnload(made.module);
    case LIBRARY_UNLOAD:
        return raw.cuLibraryUnload(made.library);
    case STREAM_DESTROY:
        return raw.cuStreamDestroy_v2(made.stream);
    case STREAM_WAIT_EVENT:
        return raw.cuStreamWaitEvent(made.stream, made.event, 0);
    case EVENT_DESTROY:
        return raw.cuEventDestroy_v2(made.event);
    case EVENT_WAIT:
        return raw.cuEventSynchronize(made.event);
    case MEMORY_FREE:
        return raw.cuMemFree_v2(made.memory);
    default:
        return raw.cuCtxGetId(made.context, &made.id);
    }
}

static void clean_up(void) {
    printf("%d", call(cleanup));
}

static void play_cell(int cell) {
    cleanup = (enum cleanup)(cell % CLEANUPS);
    play((enum situation)(cell / CLEANUPS), &(struct actor){make, make_again, trap, clean_up});
}

TEST_EACH(cleanup_in_each_situation, CUDA, SITUATIONS *CLEANUPS) {
    int answer = answers[_i / CLEANUPS][_i % CLEANUPS];
    const struct outcome *outcome = in_child(play_cell, _i);
    char wanted[16];
    snprintf(wanted, sizeof wanted, "%d", answer);
    if (answer == CRASH && (fake || outcome->status))
        ENDS(outcome, 128 + (fake ? SIGABRT : SIGSEGV), "");
    else if (answer < 0)
        CHECK(!outcome->status && strtol(outcome->output, NULL, 10) > 0, "got %d \"%s\"",
              outcome->status, outcome->output);
    else
        ENDS(outcome, 0, wanted);
}

TEST(stale_free_takes_the_new_buffer, CUDA) {
    make(NULL);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    make_again();
    RAW(cuMemsetD8Async(made.memory, 0, 4, NULL));
    RAW(cuMemFree_v2(made.memory));
    ck_assert_int_eq(raw.cuMemsetD8Async(made.memory, 0, 4, NULL), 1);
}

static bool primary_is_active(void) {
    unsigned flags = 0;
    int active = 0;
    RAW(cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

TEST(reset_keeps_the_retain_count, CUDA) {
    make(NULL);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    ck_assert(!primary_is_active());
    RAW(cuDevicePrimaryCtxRetain(&made.context, 0));
    RAW(cuDevicePrimaryCtxRelease_v2(0));
    ck_assert(primary_is_active());
    RAW(cuDevicePrimaryCtxRelease_v2(0));
    ck_assert(!primary_is_active());
    ck_assert_int_eq(raw.cuDevicePrimaryCtxRelease_v2(0), 201);
}

TEST(fault_ends_every_context_on_the_device_and_outlasts_a_reset, CUDA) {
    cuda_context other = NULL;
    RAW(cuInit(0));
    RAW(cuCtxCreate_v4(&other, NULL, 0, 0));
    make(NULL);
    trap();
    RAW(cuCtxSetCurrent(other));
    ck_assert_int_eq(raw.cuCtxSynchronize(), 719);
    RAW(cuDevicePrimaryCtxReset_v2(0));
    ck_assert_int_eq(raw.cuDevicePrimaryCtxRetain(&other, 0), 719);
}

TEST(zero_sizes, CUDA) {
    cuda_function function = NULL;
    make(NULL);
    RAW(cuModuleGetFunction(&function, made.module, "empty"));
    ck_assert_int_eq(raw.cuMemAlloc_v2(&made.memory, 0), 1);
    ck_assert_int_eq(raw.cuMemAllocManaged(&made.memory, 0, CUDA_ATTACH_GLOBAL), 1);
    ck_assert_int_eq(raw.cuLaunchKernel(function, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), 1);
    RAW(cuMemFree_v2(0));
    RAW(cuMemcpyAsync(0, 0, 0, NULL));
}

TEST(null_context_has_the_id_of_the_current_one, CUDA) {
    cuda_context contexts[2] = {0};
    unsigned long long ids[3] = {0};
    RAW(cuInit(0));
    ck_assert_int_eq(raw.cuCtxGetId(NULL, &ids[2]), 201);
    for (size_t i = 0; i < 2; i++) {
        RAW(cuCtxCreate_v4(&contexts[i], NULL, 0, 0));
        RAW(cuCtxGetId(contexts[i], &ids[i]));
    }
    RAW(cuCtxGetId(NULL, &ids[2]));
    ck_assert(ids[2] == ids[1] && ids[2] != ids[0]);
}

TEST(missing_image_shows_only_when_a_context_asks, CUDA) {
    make(NULL);
    const void *image = read_file(source("tests/data/images/lto.fatbin")).data;
    RAW(cuLibraryLoadData(&made.library, image, NULL, NULL, 0, NULL, NULL, 0));
    ck_assert_int_eq(raw.cuLibraryGetModule(&made.module, made.library), 209);
}

TEST(context_mark_and_unload_cover_a_non_blocking_stream, CUDA) {
    uint32_t milliseconds = 300;
    make(NULL);
    RAW(cuLibraryGetModule(&made.module, made.library));
    ck_assert_int_eq(launch(made.module, "slow", made.stream, (void *[]){&milliseconds}), 0);
    RAW(cuCtxRecordEvent(made.context, made.event));
    ck_assert_int_eq(raw.cuEventQuery(made.event), 600);
    RAW(cuStreamQuery(NULL));
    RAW(cuLibraryUnload(made.library));
    RAW(cuStreamQuery(made.stream));
}

TEST(unload_waits_for_the_kernels_of_other_modules_too, CUDA) {
    uint32_t milliseconds = 300;
    cuda_module instance = NULL;
    make(NULL);
    RAW(cuLibraryGetModule(&instance, made.library));
    ck_assert_int_eq(launch(instance, "set", NULL, (void *[]){&made.memory, &milliseconds}), 0);
    RAW(cuCtxSynchronize());
    ck_assert_int_eq(launch(made.module, "slow", made.stream, (void *[]){&milliseconds}), 0);
    RAW(cuLibraryUnload(made.library));
    RAW(cuStreamQuery(made.stream));
}

TEST(launch_on_a_stream_ignores_the_current_context, CUDA) {
    cuda_context other = NULL;
    make(NULL);
    cuda_function function = NULL;
    RAW(cuModuleGetFunction(&function, made.module, "empty"));
    RAW(cuCtxSetCurrent(NULL));
    RAW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, made.stream, NULL, NULL));
    ck_assert_int_eq(raw.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL), 201);
    RAW(cuCtxCreate_v4(&other, NULL, 0, 0));
    RAW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, made.stream, NULL, NULL));
}

TEST(host_function_is_refused_as_a_kernel, CUDA) {
    make(NULL);
    ck_assert_int_eq(raw.cuLaunchKernel((cuda_function)make, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL),
                     400);
}

TEST_EACH(release_ruins_a_capture_unless_relaxed, CUDA, 6) {
    static const enum cleanup releases[] = {MODULE_UNLOAD, LIBRARY_UNLOAD, MEMORY_FREE};
    bool relaxed = _i % 2;
    int capture_mode = CUDA_CAPTURE_RELAXED;
    cuda_module instance = NULL;
    cuda_graph graph = NULL;
    make(NULL);
    RAW(cuLibraryGetModule(&instance, made.library));
    RAW(cuStreamBeginCapture_v2(made.stream, 0));
    if (relaxed)
        RAW(cuThreadExchangeStreamCaptureMode(&capture_mode));
    ck_assert_int_eq(call(releases[_i / 2]), relaxed ? 0 : 900);
    ck_assert_int_eq(raw.cuStreamEndCapture(made.stream, &graph), relaxed ? 0 : 901);
}

TEST(ordered_memory_outlives_a_reset_and_an_ordinary_free_waits_for_its_users, CUDA) {
    uint32_t milliseconds = 300;
    cuda_address ordered = 0;
    cuda_address byte = 0;
    unsigned long long ids[2] = {0};
    cuda_context home = NULL;
    make(NULL);
    RAW(cuMemAllocAsync(&ordered, 4, made.stream));
    RAW(cuPointerGetAttribute(&ids[0], CUDA_POINTER_BUFFER_ID, ordered));
    RAW(cuPointerGetAttribute((void *)&home, CUDA_POINTER_CONTEXT, ordered));
    ck_assert_ptr_null(home);
    ck_assert_int_eq(launch(made.module, "slow", made.stream, (void *[]){&milliseconds}), 0);
    RAW(cuMemAlloc_v2(&byte, 1));
    RAW(cuMemFree_v2(byte));
    RAW(cuStreamQuery(made.stream));
    RAW(cuDevicePrimaryCtxReset_v2(0));
    RAW(cuDevicePrimaryCtxRetain(&made.context, 0));
    RAW(cuPointerGetAttribute(&ids[1], CUDA_POINTER_BUFFER_ID, ordered));
    ck_assert(ids[0] && ids[1] == ids[0]);
    RAW(cuMemFree_v2(ordered));
}

static void *end_capture(void *graph) {
    RAW(cuCtxSetCurrent(made.context));
    RAW(cuStreamEndCapture(made.stream, graph));
    return NULL;
}

TEST(relaxed_capture_ends_on_any_thread_and_its_graph_outlasts_its_module, CUDA) {
    cuda_graph graph = NULL;
    cuda_graph_exec exec = NULL;
    cuda_address kept = 0;
    pthread_t thread;
    make(NULL);
    RAW(cuStreamBeginCapture_v2(made.stream, CUDA_CAPTURE_RELAXED));
    RAW(cuMemAllocAsync(&kept, 4, made.stream));
    ck_assert_int_eq(launch(made.module, "empty", made.stream, NULL), 0);
    RAW(cuMemFree_v2(made.memory));
    ck_assert(!pthread_create(&thread, NULL, end_capture, (void *)&graph) &&
              !pthread_join(thread, NULL));
    RAW(cuGraphInstantiateWithFlags(&exec, graph, CUDA_GRAPH_AUTO_FREE));
    RAW(cuGraphDestroy(graph));
    RAW(cuGraphLaunch(exec, made.stream));
    RAW(cuGraphLaunch(exec, made.stream));
    RAW(cuStreamSynchronize(made.stream));
    RAW(cuModuleUnload(made.module));
    RAW(cuGraphExecDestroy(exec));
    RAW(cuMemFree_v2(kept));
    RAW(cuStreamBeginCapture_v2(made.stream, CUDA_CAPTURE_RELAXED));
    ck_assert_int_eq(raw.cuCtxSynchronize(), 900);
    ck_assert_int_eq(raw.cuStreamEndCapture(made.stream, &graph), 901);
    RAW(cuStreamSynchronize(made.stream));
}
