/* Arms a module's assertions: fills in its fatrt_assert_channel variable with the addresses where a
 * failed assertion is recorded. */
#include "fatbin/format/image_abi.h"
#include "lifecycle/core/resource.h"
#include "lifecycle/fault/abort_handler.h"
#include "lifecycle/fault/fault.h"
#include "lifecycle/shutdown/process.h"
#include "registration/module.h"

/* These two are what a failed assertion calls in a host kernel. */
static void host_position(unsigned *block) {
    const struct thread *thread = thread_if_known();
    if (thread && thread->nesting.host_launch)
        memcpy(block, thread->nesting.host_launch->block, sizeof(fatrt_dim3));
}

static void host_stop(void) {
    const struct thread *thread = thread_if_known();
    if (thread && thread->nesting.host_launch)
        _longjmp(thread->nesting.host_launch->abort_point, 1);
}

/* Records memory that has no handle, for a shutdown to release. */
static fatrt_status record_for_shutdown(struct call *call, fatrt_memory memory, void *address) {
    struct resource prototype = {
        .kind = RESOURCE_BUFFER, .orphan = true, .address = address, .memory = memory};
    return resource_created(call, &prototype, NULL);
}

static fatrt_status map_record(struct call *call, struct fault_page *page, void **on_device) {
    vendor_code code = call->ops->memory_register(page, FAULT_PAGE_SIZE);
    if (code == VENDOR_OK)
        TRY(record_for_shutdown(call, MEMORY_REGISTERED, page));
    if (code == VENDOR_OK || code == VENDOR_ALREADY_REGISTERED)
        code = call->ops->memory_device_address(page, on_device);
    return call_result(call, code, "map the assertion record");
}

/* All the modules of a context share one record, and one claim word that picks the thread to write
 * it. */
static fatrt_status set_up_generation(struct call *call, struct native_stream *stream) {
    struct generation *generation = call->generation;
    struct fault_page *page = fault_page_of(generation->context);
    void *record = NULL;
    void *claim = NULL;
    if (!page)
        return fail_no_memory(call->subject);
    TRY(map_record(call, page, &record));
    vendor_code code = call->ops->memory_alloc(FATRT_MEMORY_DEVICE, sizeof(unsigned), &claim);
    if (code == VENDOR_OK) {
        TRY(record_for_shutdown(call, FATRT_MEMORY_DEVICE, claim));
        code = call->ops->memory_fill(claim, 0, sizeof(unsigned), stream);
    }
    TRY(call_result(call, code ? code : call->ops->stream_wait(stream, true),
                    "make the claim word"));
    state_lock();
    if (!generation->claim) {
        generation->record = record;
        generation->claim = claim;
    }
    state_unlock();
    return FATRT_OK;
}

static fatrt_status copy(struct call *call, void *to, const void *from, size_t size,
                         struct native_stream *stream) {
    vendor_code code = call->ops->memory_copy(to, from, size, stream);
    return call_result(call, code ? code : call->ops->stream_wait(stream, true),
                       "arm the module's assertions");
}

static fatrt_status arm(struct call *call, struct module *module, char *address, size_t size,
                        struct native_stream *stream) {
    struct fatrt_assert_channel channel = {0};
    if (size >= sizeof channel.revision)
        TRY(copy(call, &channel.revision, address, sizeof channel.revision, stream));
    if (channel.revision != FATRT_ASSERT_REVISION || size != sizeof channel)
        return fail(FATRT_ERROR_INVALID_IMAGE, module->name,
                    "its assertions are for revision %u of the record, and this runtime has "
                    "revision %d.\nCompile it again with this runtime's fatrt/device.h.",
                    channel.revision, FATRT_ASSERT_REVISION);
    if (call->ops->trap_may_abort) {
        module->needs_abort_handler = true;
        abort_handler_ensure();
    }
    if (!call->generation->claim)
        TRY(set_up_generation(call, stream));
    channel.claim = (uintptr_t)call->generation->claim;
    channel.record = (uintptr_t)call->generation->record;
    if (call->ops->id == FATRT_BACKEND_HOST) {
        channel.host_position = (uintptr_t)host_position;
        channel.host_stop = (uintptr_t)host_stop;
    }
    return copy(call, address, &channel, sizeof channel, stream);
}

fatrt_status assert_channel_arm(struct call *call, struct module *module,
                                struct native_module *native) {
    if (module->origin == FATRT_MODULE_ADOPTED || module->armed_in == call->generation)
        return FATRT_OK;
    void *address = NULL;
    size_t size = 0;
    vendor_code code = call->ops->module_variable(native, ASSERT_CHANNEL_NAME, &address, &size);
    if (code != VENDOR_NOT_FOUND) {
        /* A separate stream neither waits for running kernels nor joins a graph capture. */
        struct native_stream *stream = NULL;
        TRY(call_result(call,
                        code ? code : call->ops->stream_create(FATRT_STREAM_NON_BLOCKING, &stream),
                        "arm the module's assertions"));
        fatrt_status status = arm(call, module, address, size, stream);
        code = call->ops->stream_destroy(stream);
        TRY(status ? status : call_result(call, code, "release a stream"));
    }
    module->armed_in = call->generation;
    return FATRT_OK;
}
