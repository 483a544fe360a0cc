/* Random operations against the fake driver, with a model that predicts every status. The fake
 * aborts at exit if a stale handle reached it, or something leaked or was released twice. */
#include "tests/support/test.h"

enum {
    EPISODE_LENGTH = 1000, /* an episode is a process, which ends with exit */
    DEVICES = 2,
    MAX_CONTEXTS = DEVICES + 2,
    SLOTS = 6
};

/* The primary ones, then the program's own, which HIP does not have. */
#define CONTEXTS (mode == FAKE_HIP ? DEVICES : MAX_CONTEXTS)

enum call_class {
    RELEASE,
    WAIT,
    WORK
};

enum thing_kind {
    BUFFER,
    STREAM,
    EVENT,
    GRAPH,
    THING_KINDS
};

struct life {
    int device, run;
    bool lost, drained;
};

struct place {
    fatrt_context handle;
    cuda_context own;
    int device;
    bool destroyed;
    struct life *life;
};

struct thing {
    uint64_t id, released_id;
    struct life *life;
    size_t place;
    int value;       /* of a buffer, or that a graph stores */
    uint64_t buffer; /* that a graph needs */
};

static struct {
    uint64_t random;
    struct life lives[4 * EPISODE_LENGTH];
    size_t life_count;
    struct place places[MAX_CONTEXTS];
    struct thing things[THING_KINDS][SLOTS];
    fatrt_module modules[SLOTS];
    bool faulted[DEVICES], closed, forked;
    int run, scopes;
    struct span image;
} model;

static unsigned pick(unsigned count) {
    model.random = model.random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(model.random >> 33) % count;
}

static fatrt_status predict(const struct life *life, enum call_class call) {
    bool skipped = model.scopes > 0;
    if (model.forked)
        return call == RELEASE ? FATRT_OK : FATRT_ERROR_FORKED;
    if (model.faulted[life->device])
        return call == RELEASE && skipped ? FATRT_OK : FATRT_ERROR_FAULT;
    bool shut_down = model.closed || life->run != model.run;
    if (call == RELEASE || (!shut_down && !life->lost))
        return FATRT_OK;
    if (call == WAIT && (life->lost ? skipped : life->drained))
        return FATRT_OK;
    return shut_down ? FATRT_ERROR_SHUT_DOWN : FATRT_ERROR_CONTEXT_LOST;
}

static void begin_life(struct place *place) {
    place->life = &model.lives[model.life_count++];
    *place->life = (struct life){place->device, model.run, place->destroyed, false};
}

/* New work in a context gives it a new life after a restart, and a primary one after a reset. */
static fatrt_status predict_work(struct place *place) {
    bool usable = !model.forked && !model.closed && !model.faulted[place->device];
    if (usable && (place->life->run != model.run || (place->life->lost && !place->own)))
        begin_life(place);
    return predict(place->life, WORK);
}

static bool as_predicted(fatrt_status got, fatrt_status wanted, const char *what) {
    CHECK(got == wanted, "%s gave %s, not %s: %s", what, fatrt_status_name(got),
          fatrt_status_name(wanted), fatrt_error_message());
    return got == FATRT_OK;
}

static struct thing *any_thing(enum thing_kind kind) {
    return &model.things[kind][pick(SLOTS)];
}

static fatrt_status release(enum thing_kind kind, uint64_t id) {
    if (kind == BUFFER && pick(2))
        return fatrt_buffer_free_async((fatrt_buffer){id}, FATRT_DEFAULT_STREAM);
    return kind == BUFFER   ? fatrt_buffer_free((fatrt_buffer){id})
           : kind == STREAM ? fatrt_stream_destroy((fatrt_stream){id})
           : kind == EVENT  ? fatrt_event_destroy((fatrt_event){id})
                            : fatrt_graph_destroy((fatrt_graph){id});
}

static fatrt_status allocate(fatrt_context context, fatrt_buffer *buffer) {
    return pick(4) ? fatrt_buffer_alloc(context, (fatrt_memory)pick(3), 4, buffer)
                   : fatrt_buffer_alloc_async(context, 4, FATRT_DEFAULT_STREAM, &(void *){NULL},
                                              buffer);
}

static void create_or_release(void) {
    enum thing_kind kind = (enum thing_kind)pick(THING_KINDS);
    struct thing *thing = any_thing(kind);
    if (thing->id) {
        as_predicted(release(kind, thing->id), predict(thing->life, RELEASE), "release");
        *thing = (struct thing){.released_id = thing->id};
        return;
    }
    if (kind == GRAPH)
        return;
    struct place *place = &model.places[thing->place = pick(CONTEXTS)];
    fatrt_status wanted = predict_work(place);
    fatrt_buffer buffer = {0};
    fatrt_stream stream = {0};
    fatrt_event event = {0};
    as_predicted(kind == BUFFER   ? allocate(place->handle, &buffer)
                 : kind == STREAM ? fatrt_stream_create(place->handle, pick(2), &stream)
                                  : fatrt_event_create(place->handle, 0, &event),
                 wanted, "create");
    thing->id = buffer.id | stream.id | event.id;
    thing->life = place->life;
    if (buffer.id)
        OK(fatrt_buffer_write(buffer, 0, &thing->value, sizeof thing->value));
}

static void release_again(void) {
    enum thing_kind kind = (enum thing_kind)pick(THING_KINDS);
    uint64_t id = any_thing(kind)->released_id;
    as_predicted(release(kind, id), id ? FATRT_ERROR_INVALID_HANDLE : FATRT_OK, "second release");
}

static void wait_for_one(void) {
    bool stream = pick(2);
    const struct thing *thing = any_thing(stream ? STREAM : EVENT);
    fatrt_status status = stream ? fatrt_stream_wait((fatrt_stream){thing->id})
                                 : fatrt_event_wait((fatrt_event){thing->id});
    as_predicted(status, thing->id ? predict(thing->life, WAIT) : FATRT_ERROR_INVALID_HANDLE,
                 "wait");
}

static void read_back(void) {
    const struct thing *buffer = any_thing(BUFFER);
    int value = 0;
    if (as_predicted(fatrt_buffer_read((fatrt_buffer){buffer->id}, 0, &value, sizeof value),
                     buffer->id ? predict(buffer->life, WORK) : FATRT_ERROR_INVALID_ARGUMENT,
                     "read"))
        CHECK(value == buffer->value, "a buffer lost its value");
}

static void load_or_unload(void) {
    fatrt_module *module = &model.modules[pick(SLOTS)];
    struct place *place = &model.places[pick(CONTEXTS)];
    if (module->id) {
        OK(fatrt_module_unload(*module));
        module->id = 0;
        return;
    }
    fatrt_status wanted = predict_work(place);
    as_predicted(fatrt_module_load(place->handle, model.image.data, model.image.size, NULL, module),
                 wanted, "load");
}

static void launch(void) {
    struct thing *buffer = any_thing(BUFFER);
    const struct thing *stream = any_thing(STREAM);
    struct place *place = &model.places[buffer->place];
    fatrt_module module = model.modules[pick(SLOTS)];
    fatrt_kernel kernel;
    fatrt_status wanted = predict_work(place);
    if (!as_predicted(fatrt_module_kernel(module.id ? module : kernels_module(), place->handle,
                                          "set", &kernel),
                      wanted, "lookup") ||
        buffer->life != place->life)
        return;
    if (stream->id && stream->life != place->life) {
        wanted = predict(stream->life, WORK);
        wanted = wanted ? wanted : FATRT_ERROR_INVALID_ARGUMENT;
    }
    int value = (int)pick(1000);
    if (as_predicted(launch_set(kernel, place->handle, (fatrt_stream){stream->id},
                                address_of((fatrt_buffer){buffer->id}), value),
                     wanted, "launch"))
        buffer->value = 100 + value;
}

static void capture(void) {
    struct thing *graph = any_thing(GRAPH);
    const struct thing *buffer = any_thing(BUFFER);
    fatrt_module module = model.modules[pick(SLOTS)];
    if (graph->id || !buffer->id || !module.id || predict(buffer->life, WORK))
        return;
    fatrt_context context = model.places[buffer->place].handle;
    fatrt_stream stream = new_stream(context);
    fatrt_graph made;
    *graph = (struct thing){.life = buffer->life, .value = (int)pick(1000), .buffer = buffer->id};
    OK(fatrt_capture_begin(stream));
    void *out = address_of((fatrt_buffer){buffer->id});
    fatrt_launch request = one_thread(stream, (void *[]){(void *)&out, &graph->value}, 2);
    request.arg_sizes = (size_t[]){sizeof out, sizeof(int)}; /* which an old driver does not give */
    OK(fatrt_kernel_launch(kernel_of(module, context, "set"), context, &request));
    if (pick(4)) { /* else the stream takes its capture along */
        OK(fatrt_capture_end(stream, &made));
        graph->id = made.id;
    }
    OK(fatrt_stream_destroy(stream));
}

static void launch_graph(void) {
    const struct thing *graph = any_thing(GRAPH);
    struct thing *buffer = NULL;
    if (!graph->id)
        return;
    for (size_t i = 0; i < SLOTS; i++)
        buffer = model.things[BUFFER][i].id == graph->buffer ? &model.things[BUFFER][i] : buffer;
    fatrt_status wanted = predict(graph->life, WORK);
    if (!wanted && !buffer)
        wanted = FATRT_ERROR_INVALID_HANDLE;
    if (as_predicted(fatrt_graph_launch((fatrt_graph){graph->id}, FATRT_DEFAULT_STREAM), wanted,
                     "graph") &&
        buffer)
        buffer->value = 100 + graph->value;
}

static void create_own(struct place *place) {
    cuda_context popped = NULL;
    *place = (struct place){.device = place->device};
    RAW(cuCtxCreate_v4(&place->own, NULL, 0, place->device));
    OK(fatrt_context_current(FATRT_BACKEND_DEFAULT, &place->handle));
    RAW(cuCtxPopCurrent_v2(&popped));
    begin_life(place);
}

/* Behind fatrt's back. */
static void reset_or_destroy(void) {
    struct place *place = &model.places[pick(CONTEXTS)];
    if (model.forked || model.faulted[place->device])
        return;
    if (place->destroyed) {
        if (!model.closed)
            create_own(place);
        return;
    }
    if (place->own)
        RAW(cuCtxDestroy_v2(place->own));
    else
        RAW(cuDevicePrimaryCtxReset_v2(place->device));
    place->destroyed = place->own;
    place->life->lost = !place->life->drained;
}

static void fault(void) {
    struct place *place = &model.places[pick(CONTEXTS)];
    void *native = NULL;
    if (pick(8))
        return;
    fatrt_status wanted = predict_work(place);
    if (!as_predicted(fatrt_context_native(place->handle, &native), wanted, "native"))
        return;
    launch_fault(place->handle);
    model.faulted[place->device] = true;
    model.faulted[!place->device] |= mode == FAKE_HIP;
    as_predicted(fatrt_context_wait(place->handle), predict(place->life, WAIT), "fault");
}

static void shut_down(void) {
    OK(fatrt_shutdown());
    for (size_t i = 0; i < CONTEXTS; i++)
        model.places[i].life->drained = !model.places[i].life->lost;
    model.closed = true;
}

static void start(void) {
    as_predicted(fatrt_start(FATRT_BACKEND_DEFAULT), model.forked ? FATRT_ERROR_FORKED : FATRT_OK,
                 "start");
    model.run += model.closed;
    model.closed = false;
}

static void change_scope(void) {
    bool begin = !model.scopes || pick(4) == 0;
    OK(begin ? fatrt_teardown_begin() : fatrt_teardown_end());
    model.scopes += begin ? 1 : -1;
}

static void operate(int count);

static void operate_as_child(int count) {
    long calls = fake->calls;
    model.forked = true;
    operate(count);
    shut_down();
    CHECK(fake->calls == calls, "a forked child called the driver");
}

static void fork_child(void) {
    if (!model.forked)
        ENDS(in_child(operate_as_child, 20), 0, "");
}

static void operate(int count) {
    static const struct {
        void (*run)(void);
        unsigned weight;
    } operations[] = {{create_or_release, 330},
                      {launch, 120},
                      {capture, 60},
                      {launch_graph, 60},
                      {read_back, 100},
                      {wait_for_one, 80},
                      {load_or_unload, 80},
                      {release_again, 30},
                      {reset_or_destroy, 30},
                      {change_scope, 30},
                      {start, 66},
                      {shut_down, 6},
                      {fault, 6},
                      {fork_child, 2}};
    for (int i = 0; i < count; i++) {
        size_t index = 0;
        for (unsigned roll = pick(1000); roll >= operations[index].weight; index++)
            roll -= operations[index].weight;
        operations[index].run();
    }
}

static void episode(int seed) {
    model.random = (uint64_t)seed * 0x9e3779b97f4a7c15U;
    if (pick(4) == 0 && mode == FAKE)
        fake->version = 12000;
    for (int i = 0; i < CONTEXTS; i++) {
        struct place *place = &model.places[i];
        place->device = i % DEVICES;
        if (i >= DEVICES) {
            create_own(place);
            continue;
        }
        OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, i, &place->handle));
        begin_life(place);
    }
    operate(EPISODE_LENGTH);
    for (; model.scopes; model.scopes--)
        OK(fatrt_teardown_end());
    for (int i = 0; i < DEVICES; i++) /* or exit would print it */
        if (model.faulted[i])
            EXPECT(fatrt_context_check(model.places[i].handle), FATRT_ERROR_FAULT);
    OK(fatrt_shutdown());
    expect_no_leaks();
}

TEST(random_operations_follow_the_model, ANY_FAKE) {
    long first = number_setting("FATRT_TEST_SEED", 1);
    long episodes = number_setting("FATRT_TEST_OPERATIONS", 200000) / EPISODE_LENGTH;
    model.image = read_file(kernels_path());
    for (long seed = first; seed < first + episodes; seed++) {
        const struct outcome *outcome = in_child(episode, (int)seed);
        if (outcome->status || outcome->output[0])
            fprintf(stderr, "FATRT_TEST_SEED=%ld fails\n", seed);
        ENDS(outcome, 0, "");
    }
}
