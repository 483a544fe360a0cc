/* What fatrt answers in each situation of contract.c, with no crash. */
#include "tests/support/situation.h"
#include "tests/support/test.h"

enum step {
    UNLOAD_ADOPTED_MODULE,
    UNLOAD_MODULE,
    DESTROY_STREAM,
    DESTROY_EVENT,
    FREE_BUFFER,
    STREAM_WAIT_EVENT,
    WAIT_EVENT,
    WAIT_STREAM,
    CHECK_CONTEXT,
    COPY,
    EMPTY_COPY,
    LAUNCH_ON_STREAM,
    EMPTY_LAUNCH,
    /* These never come first, since each first step costs a real GPU a process in each situation.
     */
    LAUNCH_GRAPH,
    BEGIN_CAPTURE,
    ALLOCATE_IN_ORDER,
    CALL_NATIVELY,
    DESTROY_GRAPH,
    FREE_IN_ORDER,
    STEPS
};

enum {
    LOST = FATRT_ERROR_CONTEXT_LOST,
    DOWN = FATRT_ERROR_SHUT_DOWN,
    FAULT = FATRT_ERROR_FAULT,
    FORKED = FATRT_ERROR_FORKED
};

/* Outside a teardown scope, which the exiting thread is in once fatrt's handler has run. */
static const struct {
    int release, wait, work;
} answers[SITUATIONS] = {
    [HANDLER_AFTER_INIT] = {0, 0, 0},
    [HANDLER_BEFORE_INIT] = {0, 0, DOWN},
    [FINI_ARRAY] = {0, 0, DOWN},
    [CONTEXT_DESTROYED] = {0, LOST, LOST},
    [PRIMARY_RESET] = {0, LOST, LOST},
    [RESET_AND_REUSED] = {0, LOST, LOST},
    [KERNEL_TRAPPED] = {FAULT, FAULT, FAULT},
    [FORKED_CHILD] = {0, FORKED, FORKED},
};

static struct objects {
    fatrt_context context;
    fatrt_module adopted, module;
    fatrt_kernel kernel;
    fatrt_stream stream;
    fatrt_event event;
    fatrt_buffer buffer, ordered;
    fatrt_graph graph;
} made, fresh;
static enum situation situation;
static enum step first_step;
static bool in_scope;

static void make_into(struct objects *objects, void *native) {
    cuda_module module = NULL;
    cuda_context popped = NULL;
    fatrt_context context = {0};
    if (native)
        OK(fatrt_context_from_native(FATRT_BACKEND_CUDA, native, &context));
    objects->context = context = native ? context : primary();
    OK(fatrt_context_native(context, &native));
    RAW(cuCtxPushCurrent_v2(native));
    RAW(cuModuleLoadData(&module, read_file(kernels_path()).data));
    RAW(cuCtxPopCurrent_v2(&popped));
    OK(fatrt_module_adopt(context, module, FATRT_NATIVE_MODULE, FATRT_OWN, &objects->adopted));
    objects->module = load_kernels(context);
    objects->kernel = kernel_of(load_kernels(context), context, "empty");
    objects->stream = new_stream(context);
    objects->event = new_event(context);
    objects->buffer = new_buffer(context, 4096);
    OK(fatrt_buffer_alloc_async(context, 4096, objects->stream, &native, &objects->ordered));
    if (!hip_is_before(5, 6)) {
        fatrt_launch launch = one_thread(objects->stream, NULL, 0);
        OK(fatrt_capture_begin(objects->stream));
        OK(fatrt_kernel_launch(objects->kernel, context, &launch));
        OK(fatrt_capture_end(objects->stream, &objects->graph));
    }
    OK(fatrt_event_record(objects->event, objects->stream));
}

static void make(void *native) {
    make_into(&made, native);
}

static void make_again(void) {
    make_into(&fresh, NULL);
    OK(fatrt_buffer_write(fresh.buffer, 0, &(int){42}, sizeof(int)));
}

/* The fault is met behind fatrt's back, so that the first step has to find it. */
static void trap(void) {
    void *native = NULL;
    OK(fatrt_context_native(made.context, &native));
    RAW(cuCtxSetCurrent(native));
    launch_fault(made.context);
    ck_assert_int_eq(raw.cuCtxSynchronize(), 719);
}

static int do_nothing(const fatrt_native *native, void *unused) {
    (void)native;
    (void)unused;
    return 0;
}

static fatrt_status capture_nothing(void) {
    fatrt_status status = fatrt_capture_begin(made.stream);
    return status ? status : fatrt_capture_end(made.stream, NULL);
}

static fatrt_status take(enum step step) {
    fatrt_launch launch = one_thread(made.stream, NULL, 0);
    int value = 0;
    launch.grid.x = step != EMPTY_LAUNCH;
    switch (step) {
    case UNLOAD_ADOPTED_MODULE:
        return fatrt_module_unload(made.adopted);
    case UNLOAD_MODULE:
        return fatrt_module_unload(made.module);
    case DESTROY_STREAM:
        return fatrt_stream_destroy(made.stream);
    case DESTROY_EVENT:
        return fatrt_event_destroy(made.event);
    case FREE_BUFFER:
        return fatrt_buffer_free(made.buffer);
    case STREAM_WAIT_EVENT:
        return fatrt_stream_wait_event(made.stream, made.event);
    case WAIT_EVENT:
        return fatrt_event_wait(made.event);
    case WAIT_STREAM:
        return fatrt_stream_wait(made.stream);
    case CHECK_CONTEXT:
        return fatrt_context_check(made.context);
    case COPY:
    case EMPTY_COPY:
        return fatrt_buffer_read(made.buffer, 0, &value, step == COPY ? sizeof value : 0);
    case LAUNCH_GRAPH:
        return fatrt_graph_launch(made.graph, made.stream);
    case BEGIN_CAPTURE:
        return capture_nothing();
    case ALLOCATE_IN_ORDER:
        return fatrt_buffer_alloc_async(made.context, 4, made.stream, &(void *){NULL}, NULL);
    case CALL_NATIVELY:
        return fatrt_native_call(made.context, made.stream, made.kernel, do_nothing, NULL);
    case DESTROY_GRAPH:
        return fatrt_graph_destroy(made.graph);
    case FREE_IN_ORDER:
        return fatrt_buffer_free_async(made.ordered, made.stream);
    default:
        return fatrt_kernel_launch(made.kernel, made.context, &launch);
    }
}

static int answer_for(enum step step) {
    bool skipped = in_scope && situation != FORKED_CHILD;
    if (step == UNLOAD_MODULE) /* it belongs to the process */
        return 0;
    if (step <= FREE_BUFFER || step >= DESTROY_GRAPH)
        return skipped ? 0 : answers[situation].release;
    if (step <= WAIT_STREAM)
        return skipped && situation != KERNEL_TRAPPED ? 0 : answers[situation].wait;
    /* The primary context is alive again once new work has been done in it. */
    if (step == CHECK_CONTEXT && situation == RESET_AND_REUSED)
        return 0;
    return answers[situation].work;
}

static void expect_step(enum step step) {
    if (!made.graph.id && (step == LAUNCH_GRAPH || step == BEGIN_CAPTURE || step == DESTROY_GRAPH))
        return;
    long calls = fake ? fake->calls : 0;
    fatrt_status status = take(step);
    if ((int)status != answer_for(step))
        printf("step %d gave %s: %s\n", step, fatrt_status_name(status), fatrt_error_message());
    bool restarts_context = step == LAUNCH_ON_STREAM || step == EMPTY_LAUNCH ||
                            step == ALLOCATE_IN_ORDER || step == CALL_NATIVELY;
    bool outlives_context =
        step == UNLOAD_MODULE ||
        (step == FREE_IN_ORDER && situation >= CONTEXT_DESTROYED && situation <= RESET_AND_REUSED);
    bool may_call = situation == HANDLER_AFTER_INIT || restarts_context || outlives_context ||
                    (situation == KERNEL_TRAPPED && step == first_step);
    if (fake && !may_call && fake->calls != calls)
        printf("step %d reached the driver\n", step);
}

/* One step meets the situation first. If it was no release, all the others follow. */
static void clean_up(void) {
    if (in_scope)
        OK(fatrt_teardown_begin());
    expect_step(first_step);
    static const enum step rest[] = {
        STREAM_WAIT_EVENT, WAIT_EVENT,       WAIT_STREAM,   CHECK_CONTEXT, COPY,
        EMPTY_COPY,        LAUNCH_ON_STREAM, EMPTY_LAUNCH,  LAUNCH_GRAPH,  BEGIN_CAPTURE,
        ALLOCATE_IN_ORDER, CALL_NATIVELY,    DESTROY_GRAPH, FREE_IN_ORDER, UNLOAD_ADOPTED_MODULE,
        UNLOAD_MODULE,     DESTROY_STREAM,   DESTROY_EVENT, FREE_BUFFER};
    for (size_t i = 0; i < COUNT_OF(rest) && first_step > FREE_BUFFER; i++)
        expect_step(rest[i]);
    if (situation == RESET_AND_REUSED)
        ck_assert_int_eq(read_int(fresh.buffer), 42);
    printf("done");
}

static void play_cell(int unused) {
    (void)unused;
    play(situation, &(struct actor){make, make_again, trap, clean_up});
}

/* Neither a release nor a call in a teardown scope counts as having seen a fault. */
static void expect_cell(void) {
    const struct outcome *outcome = in_child(play_cell, 0);
    if (situation == KERNEL_TRAPPED && (in_scope || first_step <= FREE_BUFFER)) {
        SHOWS(0, "again.\ndone", outcome);
        ck_assert(after_prefix(outcome->output, "fatrt error: unhandled fault: a kernel faulted"));
        ck_assert(!strstr(outcome->output, "step"));
    } else {
        ENDS(outcome, 0, "done");
    }
}

/* The last step stands for all the others, inside a teardown scope. */
static void expect_step_first(enum situation in, int step) {
    situation = in;
    first_step = (enum step)step;
    in_scope = step == WAIT_STREAM;
    expect_cell();
}

TEST_EACH(each_cleanup_in_each_situation, ANY_GPU, (SITUATIONS - 1) * (WAIT_STREAM + 1)) {
    int row = _i / (WAIT_STREAM + 1);
    expect_step_first((enum situation)(row + (row >= KERNEL_TRAPPED)), _i % (WAIT_STREAM + 1));
}

TEST_EACH(each_cleanup_after_a_trap, ANY_GPU, WAIT_STREAM + 1) {
    expect_step_first(KERNEL_TRAPPED, _i);
}
