/* The public calls that allocate, free, copy and fill buffers. */
#include "lifecycle/api/context.h"
#include "lifecycle/core/capture.h"
#include "lifecycle/core/resource.h"
#include "lifecycle/fault/fault.h"

#include <stdlib.h>

static fatrt_status check_memory(const char *subject, fatrt_memory memory) {
    if ((unsigned)memory <= FATRT_MEMORY_PINNED)
        return FATRT_OK;
    return fail(FATRT_ERROR_INVALID_ARGUMENT, subject, "%d is not a kind of memory.", (int)memory);
}

static fatrt_status allocate(const char *subject, fatrt_context context, fatrt_memory memory,
                             size_t size, void **address, fatrt_buffer *buffer) {
    CALL_BEGIN_AS(call, subject);
    TRY(check_memory(subject, memory));
    TRY(context_use(&call, context));
    if (size == 0)
        return FATRT_OK;
    TRY(call_enter_relaxed(&call));
    struct resource prototype = {.kind = RESOURCE_BUFFER, .size = size, .memory = memory};
    vendor_code code = call.ops->memory_alloc(memory, size, &prototype.address);
    if (code)
        return call_failed(&call, code, "allocate %zu bytes", size);
    *address = prototype.address;
    return resource_created(&call, &prototype, &buffer->id);
}

fatrt_status fatrt_buffer_alloc(fatrt_context context, fatrt_memory memory, size_t size,
                                fatrt_buffer *buffer) {
    OUTPUT(buffer);
    return allocate(__func__, context, memory, size, &(void *){NULL}, buffer);
}

fatrt_status fatrt_buffer_adopt(fatrt_context context, fatrt_memory memory, void *address,
                                size_t size, fatrt_ownership ownership, fatrt_buffer *buffer) {
    OUTPUT(buffer);
    CALL_BEGIN(call);
    TRY(check_memory(__func__, memory));
    if (!address && size == 0)
        return context_use(&call, context);
    REQUIRE(address);
    struct resource prototype = {
        .kind = RESOURCE_BUFFER, .address = address, .size = size, .memory = memory};
    return resource_adopt(&call, context, ownership, &prototype, &buffer->id);
}

fatrt_status fatrt_buffer_free(fatrt_buffer buffer) {
    return resource_release_handle(__func__, RESOURCE_BUFFER, buffer.id);
}

/* Checks that the buffer's context accepts new work and that the range fits, and gives the range's
 * address. */
static fatrt_status locate(struct call *call, fatrt_buffer buffer, size_t offset, size_t size,
                           void **address) {
    static const struct resource empty;
    const struct resource *resource = &empty;
    if (buffer.id)
        TRY(resource_use(call, RESOURCE_BUFFER, buffer.id, ACTION_WORK, &resource));
    if (offset > resource->size || size > resource->size - offset)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                    "%zu bytes at offset %zu do not fit in a buffer of %zu.", size, offset,
                    resource->size);
    *address = buffer.id ? (char *)resource->address + offset : NULL;
    return FATRT_OK;
}

fatrt_status fatrt_buffer_address(fatrt_buffer buffer, void **address) {
    OUTPUT(address);
    CALL_BEGIN(call);
    return locate(&call, buffer, 0, 0, address);
}

fatrt_status fatrt_buffer_size(fatrt_buffer buffer, size_t *size) {
    OUTPUT(size);
    CALL_BEGIN(call);
    if (buffer.id == 0)
        return FATRT_OK;
    const struct resource *resource = call_pin(&call, HANDLE_BUFFER, buffer.id);
    if (!resource)
        return call_pin_error(&call);
    *size = resource->size;
    return FATRT_OK;
}

/* The null buffer has no context, so the call then uses the stream's. */
static fatrt_status use_stream(struct call *call, fatrt_stream stream,
                               struct native_stream **native) {
    const struct resource *resource = NULL;
    if (!call->generation && stream.id)
        return resource_use(call, RESOURCE_STREAM, stream.id, ACTION_WORK, &resource);
    return resource_use_stream(call, stream, native);
}

/* A copy, or a fill if `from` is null. */
struct transfer {
    void *to;
    const void *from;
    size_t size;
    uint8_t value;
    fatrt_buffer buffers[2]; /* those of its ends that are buffers, which the call has pinned */
};

static vendor_code submit(const struct backend *ops, const struct transfer *transfer,
                          struct native_stream *stream) {
    return transfer->from ? ops->memory_copy(transfer->to, transfer->from, transfer->size, stream)
                          : ops->memory_fill(transfer->to, transfer->value, transfer->size, stream);
}

static fatrt_status replay(struct call *call, const void *transfer) {
    submit(call->ops, transfer, NULL);
    return FATRT_OK;
}

static fatrt_status add_step(const struct call *call, uint64_t graph,
                             const struct transfer *transfer) {
    struct transfer *kept = malloc(sizeof *kept);
    if (kept)
        *kept = *transfer;
    return capture_add_step(call, graph, (struct step){replay, kept});
}

/* `graph` is the capture that the transfer goes into, or 0. */
static fatrt_status use_buffer(const struct call *call, fatrt_buffer buffer, uint64_t graph) {
    const struct resource *resource = handle_find(HANDLE_BUFFER, buffer.id);
    uint64_t awaited = resource ? resource->awaited_graph : 0;
    if (awaited && awaited != graph)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject,
                    "the buffer was allocated in a capture, and has no memory until that graph is "
                    "launched.");
    return graph && buffer.id ? capture_need_buffer(call, graph, buffer) : FATRT_OK;
}

static fatrt_status start_transfer(struct call *call, const struct transfer *transfer,
                                   fatrt_stream stream, bool block) {
    struct native_stream *native = NULL;
    TRY(use_stream(call, stream, &native));
    if (transfer->size == 0)
        return FATRT_OK;
    uint64_t graph = capture_of(call, native);
    for (size_t i = 0; i < COUNT_OF(transfer->buffers); i++)
        TRY(use_buffer(call, transfer->buffers[i], graph));
    if (graph && call->ops->is_synchronous)
        return add_step(call, graph, transfer);
    TRY(block ? call_enter_relaxed(call) : call_enter(call));
    vendor_code code = submit(call->ops, transfer, native);
    if (code == VENDOR_OK && block)
        code = fault_after_wait(call->device, call->ops->stream_wait(native, true));
    return code ? call_failed(call, code, "%s %zu bytes", transfer->from ? "copy" : "fill",
                              transfer->size)
                : FATRT_OK;
}

static fatrt_status copy(struct call *call, struct transfer transfer, fatrt_stream stream,
                         bool block) {
    if (transfer.size && (!transfer.to || !transfer.from))
        return fail(FATRT_ERROR_INVALID_ARGUMENT, call->subject, "`data` is null.");
    return start_transfer(call, &transfer, stream, block);
}

static fatrt_status write_buffer(const char *subject, fatrt_buffer buffer, size_t offset,
                                 struct span data, fatrt_stream stream, bool block) {
    CALL_BEGIN_AS(call, subject);
    void *address = NULL;
    TRY(locate(&call, buffer, offset, data.size, &address));
    return copy(&call, (struct transfer){address, data.data, data.size, .buffers = {buffer}},
                stream, block);
}

static fatrt_status read_buffer(const char *subject, fatrt_buffer buffer, size_t offset, void *data,
                                size_t size, fatrt_stream stream, bool block) {
    CALL_BEGIN_AS(call, subject);
    void *address = NULL;
    TRY(locate(&call, buffer, offset, size, &address));
    return copy(&call, (struct transfer){data, address, size, .buffers = {buffer}}, stream, block);
}

fatrt_status fatrt_buffer_create(fatrt_context context, fatrt_memory memory, size_t size,
                                 const void *data, void **address, fatrt_buffer *buffer) {
    fatrt_buffer made = {0};
    void *start = NULL;
    if (buffer)
        *buffer = made;
    OUTPUT(address);
    TRY(allocate(__func__, context, memory, size, &start, &made));
    fatrt_status status = data ? write_buffer(__func__, made, 0, (struct span){data, size},
                                              FATRT_DEFAULT_STREAM, true)
                               : FATRT_OK;
    if (status != FATRT_OK) {
        resource_discard(__func__, RESOURCE_BUFFER, made.id);
        return status;
    }
    *address = start;
    if (buffer)
        *buffer = made;
    return FATRT_OK;
}

fatrt_status fatrt_buffer_write(fatrt_buffer buffer, size_t offset, const void *data, size_t size) {
    return write_buffer(__func__, buffer, offset, (struct span){data, size}, FATRT_DEFAULT_STREAM,
                        true);
}

fatrt_status fatrt_buffer_write_async(fatrt_buffer buffer, size_t offset, const void *data,
                                      size_t size, fatrt_stream stream) {
    return write_buffer(__func__, buffer, offset, (struct span){data, size}, stream, false);
}

fatrt_status fatrt_buffer_read(fatrt_buffer buffer, size_t offset, void *data, size_t size) {
    return read_buffer(__func__, buffer, offset, data, size, FATRT_DEFAULT_STREAM, true);
}

fatrt_status fatrt_buffer_read_async(fatrt_buffer buffer, size_t offset, void *data, size_t size,
                                     fatrt_stream stream) {
    return read_buffer(__func__, buffer, offset, data, size, stream, false);
}

fatrt_status fatrt_buffer_copy_async(fatrt_buffer to, size_t to_offset, fatrt_buffer from,
                                     size_t from_offset, size_t size, fatrt_stream stream) {
    CALL_BEGIN(call);
    void *source = NULL;
    void *target = NULL;
    TRY(locate(&call, from, from_offset, size, &source));
    const struct backend *source_backend = call.ops;
    TRY(locate(&call, to, to_offset, size, &target));
    if (source_backend && source_backend != call.ops)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__,
                    "the buffers belong to different backends.");
    if ((uintptr_t)source < (uintptr_t)target + size &&
        (uintptr_t)target < (uintptr_t)source + size)
        return fail(FATRT_ERROR_INVALID_ARGUMENT, __func__, "the ranges overlap.");
    return copy(&call, (struct transfer){target, source, size, .buffers = {to, from}}, stream,
                false);
}

fatrt_status fatrt_buffer_fill_async(fatrt_buffer buffer, size_t offset, uint8_t value, size_t size,
                                     fatrt_stream stream) {
    CALL_BEGIN(call);
    void *address = NULL;
    TRY(locate(&call, buffer, offset, size, &address));
    return start_transfer(&call, &(struct transfer){address, NULL, size, value, {buffer}}, stream,
                          false);
}
