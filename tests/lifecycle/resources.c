/* Buffers, streams and events, and the handles that stand for them. */
#include "tests/support/test.h"

#include <pthread.h>

TEST_EACH(buffer_round_trip, ANY_BACKEND, 3) {
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    fatrt_buffer from;
    fatrt_buffer to = new_buffer(context, 8);
    char text[9] = "";
    size_t size = 0;
    OK(fatrt_buffer_alloc(context, (fatrt_memory)_i, 16, &from));
    OK(fatrt_buffer_size(from, &size));
    ck_assert(size == 16 && (uintptr_t)address_of(from) % 256 == 0);
    OK(fatrt_buffer_write(from, 8, "ab", 2));
    OK(fatrt_buffer_write_async(from, 10, "cd", 2, stream));
    OK(fatrt_buffer_fill_async(to, 0, '.', 8, stream));
    OK(fatrt_buffer_copy_async(to, 2, from, 8, 4, stream));
    OK(fatrt_buffer_read_async(to, 0, text, 8, stream));
    OK(fatrt_stream_wait(stream));
    ck_assert_str_eq(text, "..abcd..");
    if (_i != FATRT_MEMORY_DEVICE)
        ck_assert_mem_eq((char *)address_of(from) + 8, "abcd", 4);
    OK(fatrt_buffer_free(from));
}

TEST(zero_bytes_are_the_null_buffer, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_buffer buffer = {1};
    fatrt_buffer real = new_buffer(context, 4);
    size_t size = 1;
    OK(fatrt_buffer_alloc(context, FATRT_MEMORY_MANAGED, 0, &buffer));
    OK(fatrt_buffer_size(buffer, &size));
    ck_assert(buffer.id == 0 && size == 0 && !address_of(buffer));
    OK(fatrt_buffer_write(buffer, 0, NULL, 0));
    OK(fatrt_buffer_read(real, 4, NULL, 0));
    OK(fatrt_buffer_copy_async(buffer, 0, real, 0, 0, FATRT_DEFAULT_STREAM));
    OK(fatrt_buffer_copy_async(real, 0, buffer, 0, 0, FATRT_DEFAULT_STREAM));
    OK(fatrt_buffer_fill_async(buffer, 0, 1, 0, new_stream(context)));
    EXPECT(fatrt_buffer_write(buffer, 0, "x", 1), FATRT_ERROR_INVALID_ARGUMENT);
    OK(fatrt_buffer_free(buffer));
    OK(fatrt_buffer_free(buffer));
    OK(fatrt_buffer_adopt(context, FATRT_MEMORY_DEVICE, NULL, 0, FATRT_OWN, &buffer));
    ck_assert_uint_eq(buffer.id, 0);
}

TEST(copies_stay_inside_their_buffers, ANY_BACKEND) {
    fatrt_buffer buffer = new_buffer(primary(), 16);
    char bytes[32];
    EXPECT(fatrt_buffer_read(buffer, 8, bytes, 9), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("9 bytes at offset 8 do not fit in a buffer of 16");
    EXPECT(fatrt_buffer_read(buffer, SIZE_MAX, bytes, 2), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_buffer_read(buffer, 2, bytes, SIZE_MAX), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_buffer_write(buffer, 0, NULL, 1), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_buffer_copy_async(buffer, 0, buffer, 4, 5, FATRT_DEFAULT_STREAM),
           FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("overlap");
    OK(fatrt_buffer_copy_async(buffer, 0, buffer, 4, 4, FATRT_DEFAULT_STREAM));
}

TEST(allocation_failure_names_the_size, ANY_GPU) {
    fatrt_buffer buffer = {1};
    EXPECT(fatrt_buffer_alloc(primary(), FATRT_MEMORY_DEVICE, (size_t)1 << 46, &buffer),
           FATRT_ERROR_OUT_OF_MEMORY);
    ERROR_CONTAINS("cannot allocate 70368744177664 bytes on device 0");
    ck_assert(buffer.id == 0 && fatrt_error_vendor_code() == 2);
}

TEST(events_order_and_time_work, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_stream first = new_stream(context);
    fatrt_stream second = new_stream(context);
    fatrt_event start;
    fatrt_event end;
    float milliseconds = 0;
    OK(fatrt_event_create(context, FATRT_EVENT_TIMING, &start));
    OK(fatrt_event_create(context, FATRT_EVENT_TIMING, &end));
    OK(fatrt_event_wait(end));
    OK(fatrt_event_record(start, first));
    launch_slow(kernels_module(), context, first, 400);
    OK(fatrt_event_record(end, first));
    OK(fatrt_stream_wait_event(second, end));
    if (mode & ANY_GPU) {
        EXPECT(fatrt_event_query(end), FATRT_ERROR_NOT_READY);
        EXPECT(fatrt_stream_query(second), FATRT_ERROR_NOT_READY);
        EXPECT(fatrt_event_elapsed(start, end, &milliseconds), FATRT_ERROR_NOT_READY);
    }
    OK(fatrt_stream_wait(second));
    OK(fatrt_event_query(end));
    OK(fatrt_event_elapsed(start, end, &milliseconds));
    ck_assert_float_ge(milliseconds, 390);
    EXPECT(fatrt_event_elapsed(start, new_event(context), &milliseconds), FATRT_ERROR_DRIVER);
    ERROR_CONTAINS("FATRT_EVENT_TIMING");
}

TEST(events_of_two_devices_cannot_be_timed, ANY_FAKE) {
    fatrt_event events[2];
    float milliseconds = 0;
    for (int device = 0; device < 2; device++) {
        fatrt_context context;
        OK(fatrt_context_primary(FATRT_BACKEND_DEFAULT, device, &context));
        OK(fatrt_event_create(context, FATRT_EVENT_TIMING, &events[device]));
        OK(fatrt_event_record(events[device], FATRT_DEFAULT_STREAM));
    }
    EXPECT(fatrt_event_elapsed(events[0], events[1], &milliseconds), FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("the events belong to different contexts");
}

TEST(stale_repeated_and_wrong_handles_are_errors, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    fatrt_buffer old = new_buffer(context, 4);
    OK(fatrt_buffer_free(old));
    fatrt_buffer in_its_slot = new_buffer(context, 4);
    EXPECT(fatrt_buffer_free(old), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("stale");
    OK(fatrt_buffer_write(in_its_slot, 0, "abc", 4));
    EXPECT(fatrt_event_wait((fatrt_event){stream.id}), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("the handle given as the event belongs to a stream");
    EXPECT(fatrt_event_destroy((fatrt_event){stream.id}), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(fatrt_event_wait((fatrt_event){0}), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("null");
    EXPECT(fatrt_stream_wait((fatrt_stream){(uintptr_t)&stream}), FATRT_ERROR_INVALID_HANDLE);
    ERROR_CONTAINS("not a fatrt handle");
    EXPECT(fatrt_stream_destroy((fatrt_stream){1}), FATRT_ERROR_INVALID_HANDLE);
    for (int bit = 0; bit < 64; bit++)
        EXPECT(fatrt_stream_destroy((fatrt_stream){stream.id ^ UINT64_C(1) << bit}),
               FATRT_ERROR_INVALID_HANDLE);
    OK(fatrt_stream_destroy(stream));
}

TEST(outputs_are_written_on_failure, ANY_BACKEND) {
    fatrt_context none = {1};
    fatrt_stream stream = {1};
    fatrt_kernel kernel = {1};
    fatrt_context_info info = {.struct_size = sizeof info, .device = 5};
    void *native = &stream;
    EXPECT(fatrt_stream_create(none, 0, &stream), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(fatrt_module_kernel(kernels_module(), primary(), NULL, &kernel),
           FATRT_ERROR_INVALID_ARGUMENT);
    ERROR_CONTAINS("`name` is null");
    EXPECT(fatrt_context_describe(none, &info), FATRT_ERROR_INVALID_HANDLE);
    EXPECT(fatrt_context_native(none, &native), FATRT_ERROR_INVALID_HANDLE);
    ck_assert(!stream.id && !kernel.id && !info.device && !native);
    EXPECT(fatrt_stream_create(primary(), 0, NULL), FATRT_ERROR_INVALID_ARGUMENT);
    EXPECT(fatrt_stream_create(primary(), 8, &stream), FATRT_ERROR_UNSUPPORTED);
}

TEST(output_struct_may_be_shorter_or_longer, ANY_BACKEND) {
    struct {
        fatrt_context_info info;
        uint64_t future;
    } longer = {{.struct_size = sizeof longer}, 9};
    OK(fatrt_context_describe(primary(), &longer.info));
    ck_assert(longer.info.is_primary && longer.future == 0);
    longer.info = (fatrt_context_info){.struct_size = 16, .device = 9};
    OK(fatrt_context_describe(primary(), &longer.info));
    ck_assert(longer.info.generation == 1 && longer.info.device == 9);
}

TEST(live_resources_are_listed, ANY_BACKEND) {
    fatrt_context context = primary();
    fatrt_buffer buffer = new_buffer(context, 24);
    fatrt_resource_info rows[3] = {{.struct_size = sizeof rows[0]}};
    size_t count = 0;
    OK(fatrt_event_destroy(new_event(context)));
    new_stream(context);
    OK(fatrt_resource_list(NULL, 0, &count));
    ck_assert_uint_eq(count, 2);
    OK(fatrt_resource_list(rows, 3, &count));
    ck_assert(rows[0].kind == FATRT_RESOURCE_STREAM && rows[2].id == 0);
    ck_assert(rows[1].id == buffer.id && rows[1].size == 24 && rows[1].context.id == context.id);
    fatrt_stats now = stats();
    ck_assert(now.buffers == 1 && now.streams == 1 && now.events == 0 && now.contexts == 1);
}

static void make_current(fatrt_context context) {
    void *native = NULL;
    OK(fatrt_context_native(context, &native));
    RAW(cuCtxSetCurrent(native));
}

TEST_EACH(adopted_objects_are_released_only_if_owned, CUDA, 2) {
    fatrt_ownership ownership = (fatrt_ownership)_i;
    fatrt_context context = primary();
    cuda_address memory = 0;
    cuda_stream native_stream = NULL;
    cuda_event native_event = NULL;
    cuda_library library = NULL;
    fatrt_buffer buffer;
    fatrt_stream stream;
    fatrt_event event;
    fatrt_module module;
    make_current(context);
    RAW(cuMemAlloc_v2(&memory, 4));
    RAW(cuStreamCreate(&native_stream, 0));
    RAW(cuEventCreate(&native_event, 0));
    RAW(cuLibraryLoadData(&library, read_file(kernels_path()).data, NULL, NULL, 0, NULL, NULL, 0));
    OK(fatrt_buffer_adopt(context, FATRT_MEMORY_DEVICE, (void *)memory, 4, ownership, &buffer));
    OK(fatrt_stream_adopt(context, native_stream, ownership, &stream));
    OK(fatrt_event_adopt(context, native_event, ownership, &event));
    OK(fatrt_module_adopt(context, library, FATRT_NATIVE_LIBRARY, ownership, &module));
    OK(launch_set(kernel_of(module, context, "set"), context, stream, (void *)memory, 1));
    OK(fatrt_event_record(event, stream));
    OK(fatrt_event_wait(event));
    ck_assert_int_eq(read_int(buffer), 101);
    OK(fatrt_buffer_free(buffer));
    OK(fatrt_stream_destroy(stream));
    OK(fatrt_event_destroy(event));
    OK(fatrt_module_unload(module));
    if (ownership == FATRT_BORROW) {
        RAW(cuMemFree_v2(memory));
        RAW(cuStreamDestroy_v2(native_stream));
        RAW(cuEventDestroy_v2(native_event));
        RAW(cuLibraryUnload(library));
    }
    for (size_t kind = 0; fake && kind < FAKE_KINDS; kind++)
        ck_assert_int_eq(fake->live[kind], 0);
}

TEST(default_stream_can_only_be_borrowed, ANY_BACKEND) {
    fatrt_stream stream;
    EXPECT(fatrt_stream_adopt(primary(), NULL, FATRT_OWN, &stream), FATRT_ERROR_INVALID_ARGUMENT);
    OK(fatrt_stream_adopt(primary(), NULL, FATRT_BORROW, &stream));
    launch_slow(kernels_module(), primary(), FATRT_DEFAULT_STREAM, 300);
    EXPECT(fatrt_stream_query(stream), mode == HOST ? FATRT_OK : FATRT_ERROR_NOT_READY);
    OK(fatrt_stream_wait(stream));
    OK(fatrt_stream_query(stream));
}

TEST(graph_capture_survives_a_first_launch_and_releases, ANY_GPU) {
    fatrt_context context = primary();
    fatrt_stream stream = new_stream(context);
    fatrt_stream other = new_stream(context);
    fatrt_buffer result = new_buffer(context, sizeof(int));
    fatrt_buffer garbage = new_buffer(context, 4096);
    fatrt_module unused = load_kernels(context);
    void *native = NULL;
    cuda_graph graph = NULL;
    cuda_graph_exec exec = NULL;
    OK(fatrt_buffer_write(result, 0, &(int){0}, sizeof(int)));
    OK(fatrt_stream_native(stream, &native));
    make_current(context);

    RAW(cuStreamBeginCapture_v2(native, 0));
    OK(launch_set(kernel_of(kernels_module(), context, "set"), context, stream, address_of(result),
                  3));
    OK(fatrt_buffer_free(garbage));
    OK(fatrt_buffer_free(new_buffer(context, 64)));
    OK(fatrt_module_unload(unused));
    OK(fatrt_stream_wait(other));
    OK(fatrt_stream_destroy(other));
    int capture_mode = 0;
    RAW(cuThreadExchangeStreamCaptureMode(&capture_mode));
    ck_assert_int_eq(capture_mode, 0);
    RAW(cuStreamEndCapture(native, &graph));

    ck_assert_int_eq(read_int(result), 0);
    RAW(cuGraphInstantiateWithFlags(&exec, graph, 0));
    RAW(cuGraphLaunch(exec, native));
    OK(fatrt_stream_wait(stream));
    ck_assert_int_eq(read_int(result), 103);
}

static fatrt_buffer beside_capture;

static void *write_and_read(void *value) {
    OK(fatrt_buffer_write(beside_capture, 0, &(int){42}, sizeof(int)));
    *(int *)value = read_int(beside_capture);
    return NULL;
}

TEST(blocking_copies_leave_another_thread_s_capture_intact, ANY_GPU) {
    void *native = NULL;
    cuda_graph graph = NULL;
    pthread_t thread;
    int value = 0;
    beside_capture = new_buffer(primary(), sizeof value);
    OK(fatrt_stream_native(new_stream(primary()), &native));
    make_current(primary());
    RAW(cuStreamBeginCapture_v2(native, 0));
    ck_assert(!pthread_create(&thread, NULL, write_and_read, &value) &&
              !pthread_join(thread, NULL));
    RAW(cuStreamEndCapture(native, &graph));
    ck_assert_int_eq(value, 42);
}

static bool is_allocated(const void *address) {
    unsigned long long id = 0;
    return raw.cuPointerGetAttribute(&id, CUDA_POINTER_BUFFER_ID, (uintptr_t)address) == 0;
}

/* For each kind of memory, with a release and with a shutdown. */
TEST_EACH(memory_of_a_destroyed_green_context_is_freed, CUDA, 6) {
    enum {
        MULTIPROCESSORS = 1,
        WITH_DEFAULT_STREAM = 1
    };
    static uint64_t resource[256];
    cuda_resource_set set = NULL;
    cuda_green_context green = NULL;
    cuda_context native = NULL;
    fatrt_context context;
    fatrt_buffer buffer;
    primary();
    RAW(cuDevicePrimaryCtxRetain(&native, 0)); /* so that a shutdown does not destroy it */
    RAW(cuDeviceGetDevResource(0, (struct cuda_device_resource *)resource, MULTIPROCESSORS));
    RAW(cuDevResourceGenerateDesc(&set, (struct cuda_device_resource *)resource, 1));
    RAW(cuGreenCtxCreate(&green, set, 0, WITH_DEFAULT_STREAM));
    RAW(cuCtxFromGreenCtx(&native, green));
    OK(fatrt_context_from_native(FATRT_BACKEND_CUDA, native, &context));
    OK(fatrt_buffer_alloc(context, (fatrt_memory)(_i / 2), 4 << 20, &buffer));
    const void *address = address_of(buffer);
    RAW(cuGreenCtxDestroy(green));
    ck_assert(is_allocated(address));
    OK(_i % 2 ? fatrt_shutdown() : fatrt_buffer_free(buffer));
    ck_assert(!is_allocated(address));
    RAW(cuDevicePrimaryCtxRelease_v2(0));
}

TEST(address_from_a_destroyed_context_is_not_freed_again, CUDA) {
    cuda_context own = NULL;
    fatrt_context context;
    primary();
    RAW(cuCtxCreate_v4(&own, NULL, 0, 0));
    OK(fatrt_context_current(FATRT_BACKEND_CUDA, &context));
    fatrt_buffer old = new_buffer(context, 4 << 20);
    RAW(cuCtxDestroy_v2(own));
    const void *address = address_of(new_buffer(primary(), 4 << 20));
    OK(fatrt_buffer_free(old));
    ck_assert(is_allocated(address));
}
