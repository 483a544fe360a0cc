/* Reads a digest of each image: the summary that a check needs. */
#include "fatbin/inspect/check/digest.h"

#include "fatbin/format/nvidia/cubin.h"
#include "fatbin/inspect/image_contents.h"
#include "fatbin/inspect/symbols/symbols.h"
#include "fatbin/inspect/thread_pool.h"

#include <stdio.h>
#include <stdlib.h>

struct digester {
    struct image_visitor visitor;
    const fatrt_file *file;
    const enum digest_depth *wanted;
    atomic_bool out_of_memory;
};

static uint64_t hash_names(const struct symbol_list *list) {
    uint64_t hash = 0;
    for (size_t i = 0; i < list->count; i++)
        hash = span_hash(span_of_string(list->items[i].name), hash);
    return hash;
}

/* "_ZN6marlin6Marlin" of "_ZN6marlin6MarlinILi4EEEvv". Empty if it is no template's instance. */
static struct span template_of(const char *mangled) {
    struct span name = span_of_string(mangled);
    struct span rest = span_from(name, span_starts_with(name, "_ZN") ? 3 : 2);
    for (uint64_t length; span_take_number(&rest, &length);)
        rest = span_from(rest, length);
    return span_starts_with(name, "_Z") && span_starts_with(rest, "I")
               ? span_slice(name, 0, name.size - rest.size)
               : (struct span){0};
}

/* The list is sorted. CUB adds an empty kernel to each source, in a namespace named for its
 * targets. */
static uint64_t hash_templates(const struct symbol_list *list) {
    struct span previous = {0};
    uint64_t hash = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct span name = template_of(list->items[i].name);
        if (!name.size)
            return 0;
        if (!span_equals(name, previous) && !span_find(name, "11EmptyKernel"))
            hash = span_hash(name, hash);
        previous = name;
    }
    return hash;
}

static bool all_name_target(const struct symbol_list *list, const struct target *target) {
    char words[2][16];
    snprintf(words[0], sizeof words[0], "sm%u", target->number);
    snprintf(words[1], sizeof words[1], "sm_%u", target->number);
    for (size_t i = 0; i < list->count; i++)
        if (!strcasestr(list->items[i].name, words[0]) &&
            !strcasestr(list->items[i].name, words[1]))
            return false;
    return target->vendor == VENDOR_NVIDIA;
}

/* `target` is null for an image that is damaged. */
static struct image_digest *make_digest(const struct symbols *symbols, const struct target *target,
                                        const struct text *why) {
    struct image_digest *digest = calloc(1, sizeof *digest + why->length + 1);
    if (digest) {
        digest->is_damaged = !target;
        memcpy(digest->why, why->chars, why->length);
        digest->kernel_hash = hash_names(&symbols->kernels);
        digest->template_hash = hash_templates(&symbols->kernels);
        digest->names_its_target = target && all_name_target(&symbols->kernels, target);
        digest->kernel_count = symbols->kernels.count;
        digest->variable_count = symbols->variables.count;
    }
    return digest;
}

static struct image_digest *read_symbols(fatrt_reader *reader, size_t index,
                                         const struct target *target) {
    struct text why;
    text_clear(&why);
    const struct symbols *symbols = reader_load_symbols(reader, index, &why);
    return make_digest(symbols ? symbols : &(struct symbols){0}, symbols ? target : NULL, &why);
}

static struct image_digest *read_whole(fatrt_reader *reader, size_t index) {
    struct symbols symbols = {0};
    struct image plain;
    struct image described = {0};
    struct text why;
    text_clear(&why);
    bool read =
        reader_load(reader, index, &plain, &why) && symbols_read_image(&plain, &symbols, &why);
    enum flaw flaw = read ? flaw_of(&plain, &why) : FLAW_NONE;
    struct image_digest *digest = make_digest(&symbols, read ? &plain.target : NULL, &why);
    if (digest)
        digest->flaw = flaw;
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
    enum digest_depth depth = digester->wanted[index];
    bool is_whole = depth == DIGEST_WHOLE;
    if (depth == DIGEST_NONE || digest_to_depth(found, depth))
        return;
    struct image_digest *digest = !reader    ? NULL
                                  : is_whole ? read_whole(reader, index)
                                             : read_symbols(reader, index, &found->image.target);
    struct image_digest *none = NULL;
    if (!digest)
        digester->out_of_memory = true;
    else if (!atomic_compare_exchange_strong(is_whole ? &found->digest : &found->symbols_digest,
                                             &none, digest))
        free(digest);
}

bool digests_read(const fatrt_file *file, const enum digest_depth *wanted) {
    struct digester digester = {{.visit = digest_image}, file, wanted, false};
    visit_images(file, &digester.visitor);
    return !digester.out_of_memory;
}
