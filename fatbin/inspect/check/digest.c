/* Reads a digest of each image: the summary that a check needs. */
#include "fatbin/inspect/check/digest.h"

#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/inspect/image_contents.h"
#include "fatbin/inspect/symbols/symbols.h"
#include "fatbin/inspect/thread_pool.h"

#include <stdlib.h>

struct digester {
    struct image_visitor visitor;
    const fatrt_file *file;
    const bool *wanted;
    atomic_bool out_of_memory;
};

static uint64_t hash_names(const struct symbol_list *list) {
    uint64_t hash = 0;
    for (size_t i = 0; i < list->count; i++)
        hash = span_hash(span_of_string(list->items[i].name), hash);
    return hash;
}

static struct image_digest *read_digest(fatrt_reader *reader, size_t index) {
    struct symbols symbols = {0};
    struct image plain;
    struct image described = {0};
    struct text why;
    text_clear(&why);
    bool read =
        reader_load(reader, index, &plain, &why) && symbols_read_image(&plain, &symbols, &why);
    enum flaw flaw = read ? flaw_of(&plain, &why) : FLAW_NONE;
    struct image_digest *digest = calloc(1, sizeof *digest + why.length + 1);
    if (digest) {
        digest->is_damaged = !read;
        digest->flaw = flaw;
        memcpy(digest->why, why.chars, why.length);
        digest->kernel_hash = hash_names(&symbols.kernels);
        digest->kernel_count = symbols.kernels.count;
        digest->variable_count = symbols.variables.count;
    }
    if (digest && read && plain.kind == IMAGE_CUBIN &&
        cubin_describe(plain.payload, &described, &why)) {
        digest->toolkit = cubin_toolkit(plain.payload);
        digest->suffix = described.target.suffix;
    }
    symbols_free(&symbols);
    return digest;
}

/* Threads that check one file for different GPUs may race here, and one digest is kept. */
static void digest_image(struct image_visitor *self, fatrt_reader *reader, size_t index) {
    struct digester *digester = (struct digester *)self;
    struct found_image *found = file_image(digester->file, index);
    if (!digester->wanted[index] || found->digest)
        return;
    struct image_digest *digest = reader ? read_digest(reader, index) : NULL;
    struct image_digest *none = NULL;
    if (!digest)
        digester->out_of_memory = true;
    else if (!atomic_compare_exchange_strong(&found->digest, &none, digest))
        free(digest);
}

bool digests_read(const fatrt_file *file, const bool *wanted) {
    struct digester digester = {{.visit = digest_image}, file, wanted, false};
    visit_images(file, &digester.visitor);
    return !digester.out_of_memory;
}
