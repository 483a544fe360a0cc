/* Buffers: memory that kernels can reach, and copies to and from it. */
#ifndef FATRT_BUFFER_H
#define FATRT_BUFFER_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The null handle is the buffer of zero bytes. An empty copy or fill succeeds and does nothing,
 * though it still fails if the buffer's context is gone. A range that does not lie inside its
 * buffer, or a stream of another context, gives FATRT_ERROR_INVALID_ARGUMENT. */

typedef enum fatrt_memory {
    FATRT_MEMORY_DEVICE = 0,  /* as from cudaMalloc */
    FATRT_MEMORY_MANAGED = 1, /* as from cudaMallocManaged */
    FATRT_MEMORY_PINNED = 2   /* as from cudaMallocHost; a reset unmaps it */
} fatrt_memory;

/* New work. Allocates `size` bytes, aligned to 256 and not cleared. A size of 0 succeeds with the
 * null handle. */
FATRT_API fatrt_status fatrt_buffer_alloc(fatrt_context context, fatrt_memory memory, size_t size,
                                          fatrt_buffer *buffer);

/* New work. Allocates as fatrt_buffer_alloc does, writes `size` bytes from `data` unless that is
 * null, and gives the address. `buffer` may be null; the memory then lasts until a shutdown. */
FATRT_API fatrt_status fatrt_buffer_create(fatrt_context context, fatrt_memory memory, size_t size,
                                           const void *data, void **address, fatrt_buffer *buffer);

/* New work. Wraps memory that you allocated in `context`. fatrt assumes that the context has not
 * been reset since, so adopt it at once. To be owned, `address` must be the start of a plain
 * allocation of the kind `memory`. A null address with size 0 gives the null handle. */
FATRT_API fatrt_status fatrt_buffer_adopt(fatrt_context context, fatrt_memory memory, void *address,
                                          size_t size, fatrt_ownership ownership,
                                          fatrt_buffer *buffer);

/* Release. Freeing the null handle succeeds. FATRT_ERROR_INVALID_ARGUMENT for a module's
 * variable. */
FATRT_API fatrt_status fatrt_buffer_free(fatrt_buffer buffer);

/* New work. Allocates device memory in the order of `stream`: the work that is queued after this
 * call may use it. `buffer` may be null, as for fatrt_buffer_create.
 *
 * In a capture the memory is the graph's. Each launch allocates it anew at the same address, so
 * before the first launch only that capture can use it. Unless the capture also frees it, it lasts
 * until the next launch or until you free it. FATRT_ERROR_UNSUPPORTED in a capture that
 * fatrt_capture_begin did not begin. */
FATRT_API fatrt_status fatrt_buffer_alloc_async(fatrt_context context, size_t size,
                                                fatrt_stream stream, void **address,
                                                fatrt_buffer *buffer);

/* Release. Frees the buffer after the work that is now in `stream`. It does not block for a buffer
 * from fatrt_buffer_alloc_async, and frees any other as fatrt_buffer_free does. A capture can free
 * only what it has allocated. For another buffer there, or for a stream that is not of the buffer's
 * context, the call fails and the handle stays valid. */
FATRT_API fatrt_status fatrt_buffer_free_async(fatrt_buffer buffer, fatrt_stream stream);

/* New work. The pointer to pass to a kernel or to cudart; null for the null handle. */
FATRT_API fatrt_status fatrt_buffer_address(fatrt_buffer buffer, void **address);

/* The size in bytes. Calls no driver. */
FATRT_API fatrt_status fatrt_buffer_size(fatrt_buffer buffer, size_t *size);

/* New work. These copy on the default stream, after the work that it waits for, and return when the
 * copy is complete. */
FATRT_API fatrt_status fatrt_buffer_write(fatrt_buffer buffer, size_t offset, const void *data,
                                          size_t size);
FATRT_API fatrt_status fatrt_buffer_read(fatrt_buffer buffer, size_t offset, void *data,
                                         size_t size);

/* New work. These queue the copy on `stream`. Do not touch `data` until the copy is complete. */
FATRT_API fatrt_status fatrt_buffer_write_async(fatrt_buffer buffer, size_t offset,
                                                const void *data, size_t size, fatrt_stream stream);
FATRT_API fatrt_status fatrt_buffer_read_async(fatrt_buffer buffer, size_t offset, void *data,
                                               size_t size, fatrt_stream stream);

/* New work. Queues a copy between buffers of one backend, on a stream of the context of `to`. The
 * ranges must not overlap. */
FATRT_API fatrt_status fatrt_buffer_copy_async(fatrt_buffer to, size_t to_offset, fatrt_buffer from,
                                               size_t from_offset, size_t size,
                                               fatrt_stream stream);

/* New work. Queues setting `size` bytes to `value`. */
FATRT_API fatrt_status fatrt_buffer_fill_async(fatrt_buffer buffer, size_t offset, uint8_t value,
                                               size_t size, fatrt_stream stream);

#ifdef __cplusplus
}
#endif
#endif
