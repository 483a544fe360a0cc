/* Presents each HIP device as a context whose id changes at a reset, as on CUDA.
 *
 * A hipCtx_t is the device itself, and nothing about it changes at a reset. But hipDeviceReset
 * frees the device's allocations, and HIP never gives two allocations the same buffer id. So we
 * keep one small allocation on each device, the marker, and a generation lasts as long as its
 * marker. */
#include "backend/hip/hip_context.h"

#include "backend/hip/hip_driver.h"
#include "backend/hip/hip_gate.h"
#include "backend/hip/hip_stream.h"
#include "util/process/deadline.h"
#include "util/process/lock.h"

#include <stdio.h>
#include <stdlib.h>

struct marker {
    void *address;
    uint64_t buffer_id;
    uint64_t serial; /* the context's id; 0 without a marker */
};

static struct {
    struct native_context *_Atomic native;
    struct marker marker; /* this and `retains` are under the state lock */
    unsigned retains;
} devices[HIP_MAX_DEVICES];
static uint64_t last_serial;

vendor_code hip_describe(int device, fatrt_device_info *info, struct target *target) {
    /* Spare room, in case some build of HIP writes the newer and larger struct. */
    struct hip_properties properties[4] = {0};
    struct native_context *native = NULL;
    vendor_code code = hip.hipGetDeviceProperties(properties, device);
    if (!code) /* on HIP this only returns the handle */
        code = hip.hipDevicePrimaryCtxRetain(&native, device);
    if (code)
        return code;
    devices[device].native = native;
    struct span id = {(const uint8_t *)properties->target,
                      strnlen(properties->target, sizeof properties->target)};
    snprintf(info->name, sizeof info->name, "%.255s", properties->name);
    info->driver_version = hip_version;
    info->memory_bytes = properties->memory_bytes;
    info->multiprocessors = (uint32_t)properties->multiprocessors;
    info->warp_size = (uint32_t)properties->warp_size;
    info->max_block_threads = (uint32_t)properties->block_threads;
    info->max_shared_bytes = (uint32_t)properties->shared_bytes;
    /* A target feature that we do not know is no reason to reject the device. */
    return target_parse_amd(id, target) || target_parse_amd(span_cut(&id, ':'), target)
               ? VENDOR_OK
               : VENDOR_NOT_SUPPORTED;
}

static int device_of(const struct native_context *context) {
    for (int i = 0; i < HIP_MAX_DEVICES && devices[i].native; i++)
        if (devices[i].native == context)
            return i;
    return -1;
}

vendor_code hip_context_current(struct native_context **context) {
    int device = 0;
    vendor_code code = hip.hipGetDevice(&device);
    *context = !code && device < HIP_MAX_DEVICES ? devices[device].native : NULL;
    return code;
}

/* hipCtxPopCurrent does not restore the previous device, so we do not use HIP's context stack. */
vendor_code hip_context_pop(struct native_context *previous) {
    int device = device_of(previous);
    return device < 0 ? VENDOR_INVALID_CONTEXT : hip.hipSetDevice(device);
}

vendor_code hip_context_push(struct native_context *context, struct native_context **previous) {
    vendor_code code = hip_context_current(previous);
    return code ? code : hip_context_pop(context);
}

enum {
    ALLOCATE = 1,
    FREE = 2
};

/* Allocates one byte on the device, frees it, or both, without invalidating a graph capture. */
static vendor_code allocate_or_free_byte(int device, unsigned steps, void **address) {
    struct native_context *previous = NULL;
    int mode = HIP_CAPTURE_RELAXED;
    vendor_code code = hip_context_push(devices[device].native, &previous);
    if (code)
        return code;
    code = hip.hipThreadExchangeStreamCaptureMode(&mode);
    if (code == VENDOR_OK) {
        code = steps & ALLOCATE ? hip.hipMalloc(address, 1) : VENDOR_OK;
        code = !code && (steps & FREE) ? HIP_GATED(hip.hipFree(*address)) : code;
        hip.hipThreadExchangeStreamCaptureMode(&mode);
    }
    hip_context_pop(previous);
    return code;
}

/* hipFree waits for every stream of the device. hipDeviceSynchronize would invalidate a capture. */
vendor_code hip_wait_device(int device) {
    void *address = NULL;
    return allocate_or_free_byte(device, ALLOCATE | FREE, &address);
}

/* HIP writes only 32 bits of `id`. */
static vendor_code read_buffer_id(void *address, uint64_t *id) {
    *id = 0;
    return hip.hipPointerGetAttribute(id, HIP_BUFFER_ID, address);
}

/* Sets `serial` to 0 unless the marker is still there. */
static vendor_code check_marker(struct marker *marker) {
    uint64_t id = 0;
    vendor_code code = marker->address ? read_buffer_id(marker->address, &id) : VENDOR_OK;
    if (code || id != marker->buffer_id)
        marker->serial = 0;
    if (code != VENDOR_INVALID_VALUE || hip_error_is_sticky(code))
        return code;
    hip_clear_error(code);
    return VENDOR_OK;
}

static struct marker marker_of(int device) {
    state_lock();
    struct marker marker = devices[device].marker;
    state_unlock();
    return marker;
}

vendor_code hip_context_id(struct native_context *context, uint64_t *id) {
    int device = device_of(context);
    if (device < 0)
        return VENDOR_INVALID_CONTEXT;
    struct marker marker = marker_of(device);
    vendor_code code = check_marker(&marker);
    *id = marker.serial;
    return code;
}

/* Threads race to replace a marker, and the loser frees its own. */
static vendor_code replace_marker(int device, uint64_t old_serial) {
    struct marker marker = {0};
    vendor_code code = allocate_or_free_byte(device, ALLOCATE, &marker.address);
    if (code)
        return code;
    code = read_buffer_id(marker.address, &marker.buffer_id);
    state_lock();
    if (!code && devices[device].marker.serial == old_serial) {
        marker.serial = ++last_serial;
        devices[device].marker = marker;
        hip_streams_forget(device);
    }
    state_unlock();
    if (!marker.serial)
        allocate_or_free_byte(device, FREE, &marker.address);
    return code;
}

/* The first time that ROCr's event thread runs a handler of HIP 6.3's, it takes the dynamic
 * loader's lock. A wait inside dlclose would then deadlock, so we make that first time come now.
 * This call may itself be inside dlopen, so it waits only briefly, and gives HIP a function that is
 * never unloaded. */
static void run_first_handler(int device) {
    struct native_context *previous = NULL;
    static atomic_bool done;
    struct native_stream *stream = NULL;
    if (hip_version < HIP_RELEASE(6, 2) || !hip.hipLaunchHostFunc || atomic_exchange(&done, true) ||
        hip_context_push(devices[device].native, &previous))
        return;
    if (hip_stream_create(FATRT_STREAM_NON_BLOCKING, &stream) == VENDOR_OK) {
        int64_t deadline = clock_now() + 250 * MILLISECOND;
        vendor_code code = hip.hipLaunchHostFunc(stream, free, NULL);
        for (unsigned pauses = 0; !code && hip.hipStreamQuery(stream) == VENDOR_NOT_READY;)
            code = pause_before(deadline, &pauses) ? VENDOR_OK : VENDOR_NOT_READY;
        if (code != VENDOR_NOT_READY) /* destroying a busy stream would wait for it */
            hip_stream_destroy(stream);
    }
    hip_context_pop(previous);
}

vendor_code hip_primary_retain(int device, struct native_context **context) {
    struct marker marker = marker_of(device);
    uint64_t old_serial = marker.serial;
    vendor_code code = check_marker(&marker);
    if (!code && !marker.serial)
        code = replace_marker(device, old_serial);
    if (!code)
        run_first_handler(device);
    state_lock();
    devices[device].retains += code == VENDOR_OK;
    state_unlock();
    *context = devices[device].native;
    return code;
}

vendor_code hip_primary_release(int device) {
    struct marker marker = {0};
    state_lock();
    if (--devices[device].retains == 0) {
        marker = devices[device].marker;
        devices[device].marker = (struct marker){0};
    }
    state_unlock();
    vendor_code code = check_marker(&marker);
    if (marker.serial)
        hip_streams_destroy_spares(device);
    state_lock();
    if (!devices[device].marker.serial)
        hip_streams_forget(device);
    state_unlock();
    return code || !marker.serial ? code : allocate_or_free_byte(device, FREE, &marker.address);
}
