/* Descriptors for the tensor memory accelerator. */
#include "backend/cuda/cuda_api.h"
#include "tools/mlir/cuda/mgpu_cuda.h"
#include "tools/mlir/mgpu_call.h"
#include "util/span.h"

#include <inttypes.h>

enum {
    MAX_RANK = 5
};

static bool encode(const char *call, fatrt_context context, const struct tensor_tiling *tiling,
                   struct cuda_tensor_map *map) {
    struct driver_call driver;
    return mgpu_check(call, driver_call_begin(&driver, call, context)) &&
           driver_call_end(
               &driver, driver.call.ops->tensor_map_encode(tiling, map),
               "encode the map (its address and strides must be multiples of 16 bytes, and "
               "its box may be 256 wide)");
}

void mgpuTensorMapEncodeTiled(struct cuda_tensor_map *map, int32_t type, uint32_t rank,
                              void *address, const uint64_t *sizes, const uint64_t *strides,
                              const uint32_t *box, const uint32_t *steps, int32_t interleave,
                              int32_t swizzle, int32_t promotion, int32_t fill) {
    fatrt_context context;
    struct tensor_tiling tiling = {type,    interleave, swizzle, promotion, fill, rank,
                                   address, sizes,      strides, box,       steps};
    if (mgpu_check(__func__, default_context(&context)))
        encode(__func__, context, &tiling, map);
}

struct cuda_tensor_map *mgpuTensorMapEncodeTiledMemref(int64_t rank, const struct memref *memref,
                                                       int32_t type, int32_t interleave,
                                                       int32_t swizzle, int32_t promotion,
                                                       int32_t fill, const int64_t *box) {
    /* u8, u16, u32, i32, u64, i64, f16, f32, f64, bf16, and three more of 32 bits */
    static const uint8_t widths[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    static const uint32_t steps[MAX_RANK] = {1, 1, 1, 1, 1};
    uint64_t sizes[MAX_RANK] = {0};
    uint64_t strides[MAX_RANK + 1] = {0};
    uint32_t extents[MAX_RANK] = {0};
    if (rank < 1 || rank > MAX_RANK || (size_t)type >= COUNT_OF(widths) ||
        memref->shape[2 * rank - 1] != 1) {
        mgpu_fail(__func__,
                  "a tensor map needs a rank of 1 to %d (not %" PRId64
                  "), a type of 0 to %zu (not %d), and "
                  "a last stride of 1.",
                  MAX_RANK, rank, COUNT_OF(widths) - 1, type);
        return NULL;
    }
    for (int64_t i = 0; i < rank; i++) {
        sizes[i] = (uint64_t)memref->shape[rank - 1 - i];
        strides[i] = (uint64_t)memref->shape[2 * rank - 1 - i] * widths[type];
        extents[i] = (uint32_t)box[rank - 1 - i];
    }
    struct tensor_tiling tiling = {type,
                                   interleave,
                                   swizzle,
                                   promotion,
                                   fill,
                                   (uint32_t)rank,
                                   memref->aligned + memref->offset * widths[type],
                                   sizes,
                                   strides + 1,
                                   extents,
                                   steps};
    struct cuda_tensor_map map;
    fatrt_context context;
    fatrt_buffer copy;
    void *address = NULL;
    if (mgpu_check(__func__, default_context(&context)) &&
        encode(__func__, context, &tiling, &map) &&
        mgpu_check(__func__, fatrt_buffer_alloc(context, FATRT_MEMORY_DEVICE, sizeof map, &copy)) &&
        mgpu_check(__func__, fatrt_buffer_write(copy, 0, &map, sizeof map)))
        mgpu_check(__func__, fatrt_buffer_address(copy, &address));
    return address;
}
