/* Searches any data for the magic numbers of GPU code. */
#include "fatbin/format/amd/bundle.h"
#include "fatbin/inspect/scan/walk.h"

#include <elf.h>

enum {
    LANES = 32,
    STRIDE = 1 << 20, /* bytes between calls of mapped_file_touch */
    PEEK = 3          /* the filter tests a magic number's third and fourth bytes */
};

/* X(magic, walker) */
#define MAGIC_NUMBERS(X)                                                                           \
    X("\x50\xed\x55\xba", walk_container)                                                          \
    X(ELFMAG, walk_gpu_elf)                                                                        \
    X(BUNDLE_MAGIC, walk_bundle)                                                                   \
    X(COMPRESSED_BUNDLE_MAGIC, walk_compressed_bundle)                                             \
    X(OFFLOAD_MAGIC, walk_offload_binaries)                                                        \
    X(ZSTD_MAGIC, walk_zstd_frame)

typedef uint16_t pairs __attribute__((vector_size(LANES), aligned(1), may_alias));
typedef uint64_t words __attribute__((vector_size(LANES)));

/* Returns how many bytes, in whole blocks, start no magic number. It reads PEEK bytes past
 * `size`. */
__attribute__((always_inline)) static inline size_t skip_blocks(const uint8_t *data, size_t size) {
    size_t at = 0;
    for (; at + LANES <= size; at += LANES) {
        pairs even = *(const pairs *)(data + at + PEEK - 1);
        pairs odd = *(const pairs *)(data + at + PEEK);
        words hits = {0};
#define PAIR(magic) (uint16_t)((uint8_t)(magic)[PEEK - 1] | (uint8_t)(magic)[PEEK] << 8)
#define FILTER(magic, walker) hits |= (words)((even == PAIR(magic)) | (odd == PAIR(magic)));
        MAGIC_NUMBERS(FILTER)
        if (hits[0] | hits[1] | hits[2] | hits[3])
            break;
    }
    return at;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static size_t skip_with_avx2(const uint8_t *data, size_t size) {
    return skip_blocks(data, size);
}
#endif

static size_t skip_plain(struct span bytes) {
    size_t size = bytes.size > STRIDE + PEEK ? STRIDE : bytes.size > PEEK ? bytes.size - PEEK : 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return skip_with_avx2(bytes.data, size);
#endif
    return skip_blocks(bytes.data, size);
}

static walker *walker_at(struct span bytes) {
#define MATCH(magic, walker)                                                                       \
    if (bytes.size && bytes.data[0] == (uint8_t)(magic)[0] && span_starts_with(bytes, magic))      \
        return walker;
    MAGIC_NUMBERS(MATCH)
    return NULL;
}

void walk_search(const struct region *outer, uint64_t offset) {
    struct region region = *outer;
    fatrt_file *file = region.file;
    uint64_t counted = offset;
    region.searching = true;
    while (offset < region.end && !file->out_of_memory) {
        offset += skip_plain(region_from(&region, offset));
        if (offset - counted >= STRIDE) {
            mapped_file_touch(region.mapping, offset - counted);
            counted = offset;
        }
        for (uint64_t stop = offset + LANES; offset < stop && offset < region.end;) {
            walker *walk = walker_at(region_from(&region, offset));
            if (walk)
                walk(&region, &offset);
            else
                offset++;
        }
        /* False matches that all point at the same long table would take quadratic time. */
        if (file->wasted > 16 * region.mapping->bytes.size + STRIDE) {
            file_add_problem(outer, offset,
                             "too much only looks like GPU code; the search ends here");
            return;
        }
    }
    mapped_file_advance(region.mapping, offset - counted);
}
