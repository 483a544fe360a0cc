/* Copies a kernel's arguments at its launch, and prints them. */
#include "tools/trace/launches/arguments.h"

#include "tools/preload/vendor_runtime.h"
#include "tools/trace/state/handle_table.h"

#include <inttypes.h>

enum {
    LAYOUT_BITS = 12,
    SIZE_WORDS = MAX_ARGUMENTS / sizeof(uint64_t),
    EXTRA_BUFFER = 1, /* CU_LAUNCH_PARAM_BUFFER_POINTER */
    EXTRA_SIZE = 2
};

/* The sizes of a kernel's parameters. Threads share these without a lock: `check` is a hash of the
 * kernel, the epoch and the sizes, so an entry that is half written does not match. */
static struct layout {
    _Atomic uint64_t check, sizes[SIZE_WORDS];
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

static void ask_layout(const struct traced_call *call, uint8_t sizes[MAX_ARGUMENTS],
                       size_t offsets[MAX_ARGUMENTS]) {
    param_info_fn *query = query_for(call);
    cuda_function kernel = (cuda_function)call->request.uses[0].address;
    size_t size = 0;
    memset(sizes, 0, MAX_ARGUMENTS);
    for (size_t i = 0;
         query && i < MAX_ARGUMENTS && query(kernel, i, &offsets[i], &size) == VENDOR_OK; i++)
        sizes[i] = size < UINT8_MAX ? (uint8_t)size : UINT8_MAX;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
    return (hash ^ word ^ hash >> 32) * 0x9e3779b97f4a7c15U;
}

static uint64_t check_of(uint64_t key, const uint64_t words[SIZE_WORDS]) {
    for (size_t i = 0; i < SIZE_WORDS; i++)
        key = mix(key, words[i]);
    return key;
}

static void find_sizes(const struct traced_call *call, uint8_t sizes[MAX_ARGUMENTS]) {
    uint64_t place = mix(0, call->request.uses[0].address);
    uint64_t key = mix(place, handle_table_epoch);
    struct layout *layout = &layouts[place >> (64 - LAYOUT_BITS)];
    uint64_t words[SIZE_WORDS];
    size_t offsets[MAX_ARGUMENTS];
    for (size_t i = 0; i < SIZE_WORDS; i++)
        words[i] = layout->sizes[i];
    if (layout->check == check_of(key, words)) {
        memcpy(sizes, words, sizeof words);
        return;
    }
    ask_layout(call, sizes, offsets);
    memcpy(words, sizes, sizeof words);
    for (size_t i = 0; i < SIZE_WORDS; i++)
        layout->sizes[i] = words[i];
    layout->check = check_of(key, words);
}

/* The arguments may come in one buffer, laid out as the kernel takes them. */
static void point_into_buffer(const struct traced_call *call, uint8_t sizes[MAX_ARGUMENTS],
                              const void *pointers[MAX_ARGUMENTS]) {
    struct span buffer = {0};
    size_t offsets[MAX_ARGUMENTS] = {0};
    for (void *const *extra = call->request.launch.extra; extra && extra[0]; extra += 2) {
        if ((uintptr_t)extra[0] == EXTRA_BUFFER)
            buffer.data = extra[1];
        else if ((uintptr_t)extra[0] == EXTRA_SIZE)
            buffer.size = *(const size_t *)extra[1];
    }
    memset(sizes, 0, MAX_ARGUMENTS);
    if (buffer.data)
        ask_layout(call, sizes, offsets);
    for (size_t i = 0; i < MAX_ARGUMENTS && sizes[i]; i++)
        if (!(pointers[i] = span_slice(buffer, offsets[i], sizes[i]).data))
            sizes[i] = 0;
}

static size_t kept_bytes(uint8_t size) {
    return size < MAX_ARGUMENT_BYTES ? size : MAX_ARGUMENT_BYTES;
}

void arguments_copy(const struct traced_call *call, struct arguments *arguments) {
    const void *in_buffer[MAX_ARGUMENTS];
    const void *const *pointers = (const void *const *)call->request.launch.args;
    if (pointers) {
        find_sizes(call, arguments->sizes);
    } else {
        point_into_buffer(call, arguments->sizes, in_buffer);
        pointers = in_buffer;
    }
    for (size_t i = 0, at = 0, size;
         i < MAX_ARGUMENTS && (size = kept_bytes(arguments->sizes[i])) &&
         at + size <= ARGUMENT_ROOM;
         i++, at += size)
        memcpy(arguments->bytes + at, pointers[i], size);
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
