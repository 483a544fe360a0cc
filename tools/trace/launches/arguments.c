/* Copies a kernel's arguments at its launch, and prints them. */
#include "tools/trace/launches/arguments.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/launches/checked_slot.h"
#include "tools/trace/state/handle_table.h"

#include <inttypes.h>

enum {
    LAYOUT_BITS = 12,
    EXTRA_BUFFER = 1, /* CU_LAUNCH_PARAM_BUFFER_POINTER */
    EXTRA_SIZE = 2
};

/* A kernel's parameters. */
struct layout {
    uint8_t sizes[MAX_ARGUMENTS];
    uint16_t offsets[MAX_ARGUMENTS];
};

static struct {
    _Alignas(CACHE_LINE) CHECKED_SLOT(struct layout);
} layouts[1 << LAYOUT_BITS];

typedef int param_info_fn(cuda_function kernel, size_t index, size_t *offset, size_t *size);

/* The driver has one query for a library's kernel, and another for a module's function. */
static param_info_fn *query_for(const struct traced_call *call) {
    const struct runtime *runtime = call->route.runtime;
    struct facts facts;
    if (!handle_table_find(runtime, call->request.uses[0], &facts) ||
        facts.item.handle.kind != KIND_KERNEL || facts.item.released)
        return NULL;
    return facts.item.traits & OUTLIVES_RESET ? runtime->cuKernelGetParamInfo
                                              : runtime->cuFuncGetParamInfo;
}

static void ask_layout(const struct traced_call *call, struct layout *layout) {
    param_info_fn *query = query_for(call);
    cuda_function kernel = (cuda_function)call->request.uses[0].address;
    size_t offset = 0;
    size_t size = 0;
    *layout = (struct layout){0};
    for (size_t i = 0; query && i < MAX_ARGUMENTS && query(kernel, i, &offset, &size) == VENDOR_OK;
         i++) {
        layout->sizes[i] = size < UINT8_MAX ? (uint8_t)size : UINT8_MAX;
        layout->offsets[i] = (uint16_t)offset;
    }
}

static void find_layout(const struct traced_call *call, struct layout *layout) {
    uint64_t place = hash_add(0, call->request.uses[0].address);
    uint64_t key = hash_add(place, handle_table_epoch);
    _Atomic uint64_t *slot = layouts[place >> (64 - LAYOUT_BITS)].words;
    if (checked_slot_read(slot, key, layout, sizeof *layout))
        return;
    ask_layout(call, layout);
    checked_slot_write(slot, key, layout, sizeof *layout);
}

/* The arguments may come in one buffer, laid out as the kernel takes them. */
static struct span buffer_of(const struct traced_call *call) {
    struct span buffer = {0};
    for (void *const *extra = call->request.launch.extra; extra && extra[0]; extra += 2) {
        if ((uintptr_t)extra[0] == EXTRA_BUFFER)
            buffer.data = extra[1];
        else if ((uintptr_t)extra[0] == EXTRA_SIZE)
            buffer.size = *(const size_t *)extra[1];
    }
    return buffer.data ? buffer : (struct span){0};
}

static size_t kept_bytes(uint8_t size) {
    return size < MAX_ARGUMENT_BYTES ? size : MAX_ARGUMENT_BYTES;
}

void arguments_copy(const struct traced_call *call, struct arguments *arguments) {
    void *const *pointers = call->request.launch.args;
    struct span buffer = buffer_of(call);
    struct layout layout;
    find_layout(call, &layout);
    memcpy(arguments->sizes, layout.sizes, sizeof layout.sizes);
    for (size_t i = 0, at = 0, size;
         i < MAX_ARGUMENTS && (size = kept_bytes(layout.sizes[i])) && at + size <= ARGUMENT_ROOM;
         i++, at += size) {
        const void *value =
            pointers ? pointers[i] : span_slice(buffer, layout.offsets[i], layout.sizes[i]).data;
        if (!value) {
            arguments->sizes[i] = 0;
            return;
        }
        memcpy(arguments->bytes + at, value, size);
    }
}

/* Four bytes are also shown as a float if they look more like one than like a count. */
static void describe_scalar(const uint8_t *bytes, size_t size, struct text *out) {
    struct cursor cursor = cursor_at((struct span){bytes, size}, 0);
    uint64_t bits = cursor_uint(&cursor, size);
    int64_t value = size == sizeof(int32_t) ? (int32_t)bits : (int64_t)bits;
    float real = 0;
    if (size == sizeof real)
        memcpy(&real, bytes, size);
    if (value > INT32_MAX || value < INT32_MIN)
        text_add(out, "0x%" PRIx64, bits);
    else
        text_add(out, "%" PRId64, value);
    if (__builtin_fabsf(real) > 1e-12F && __builtin_fabsf(real) < 1e12F)
        text_add(out, " (or %g)", (double)real);
}

static void describe_argument(const uint8_t *bytes, uint8_t size, struct text *out) {
    size_t word = size % sizeof(uint64_t) == 0 || size == UINT8_MAX ? sizeof(uint64_t)
                  : size % sizeof(uint32_t) == 0                    ? sizeof(uint32_t)
                                                                    : 1;
    if (size <= sizeof(uint64_t) && (size & (size - 1)) == 0) {
        describe_scalar(bytes, size, out);
        return;
    }
    for (size_t at = 0; at < kept_bytes(size); at += word) {
        text_add(out, "%s", at ? ", " : "{");
        describe_scalar(bytes + at, word, out);
    }
    text_add(out, "%s}", size > MAX_ARGUMENT_BYTES ? ", ..." : "");
}

void arguments_describe(const struct arguments *arguments, struct text *out) {
    size_t i = 0;
    for (size_t at = 0, size; i < MAX_ARGUMENTS && (size = kept_bytes(arguments->sizes[i])) &&
                              at + size <= ARGUMENT_ROOM;
         i++, at += size) {
        text_add(out, "%s", i ? ", " : "");
        describe_argument(arguments->bytes + at, arguments->sizes[i], out);
    }
    if (i == MAX_ARGUMENTS || arguments->sizes[i])
        text_add(out, ", ...");
}
