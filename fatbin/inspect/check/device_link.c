/* Finds the relocatable code of a linked file that its device link lacks. The link keeps a copy of
 * each object's relocatable container, and those hold the kernels that the host registers. */
#include "fatbin/inspect/check/check_state.h"

struct linked_kernels {
    fatrt_reader *reader;
    struct string_set names;
    bool has_empty_image;
};

static void add_image(const struct check_state *state, struct linked_kernels *linked,
                      size_t image) {
    size_t count = check_read_kernels(state->check, linked->reader, image);
    linked->has_empty_image |= count == 0;
    for (size_t i = 0; i < count; i++)
        string_set_add(&linked->names, fatrt_reader_symbol(linked->reader, i)->name);
}

static void add_container(const struct check_state *state, struct linked_kernels *linked,
                          const fatrt_container *container) {
    const struct image_digest *last = NULL;
    for (size_t i = container->first_image; i < end_of_images(container); i++) {
        const struct image_digest *digest = digest_of(state, i);
        if (digest ? !last || digest->kernel_hash != last->kernel_hash : state->links_at_load)
            add_image(state, linked, i);
        last = digest ? digest : last;
    }
}

/* Each name ends with a NUL, and one that ends with a star is a prefix. */
static bool lists(struct span names, const char *name) {
    while (names.size) {
        struct span listed = span_cut(&names, '\0');
        bool is_prefix = listed.size && listed.data[listed.size - 1] == '*';
        if (is_prefix ? strncmp(name, (const char *)listed.data, listed.size - 1) == 0
                      : span_is(listed, name))
            return true;
    }
    return false;
}

/* nvlink drops the kernels that no host code names, and all of libcudadevrt's that are not needed.
 * Without nvcc's list of those names, only a device link that came out empty shows a loss. */
static bool has_lost_kernels(const struct check_state *state, const struct linked_kernels *linked,
                             size_t image) {
    const struct span *named = state->linkage.host_references;
    size_t count = check_read_kernels(state->check, linked->reader, image);
    size_t absent = 0;
    for (size_t i = 0; i < count; i++) {
        const char *name = fatrt_reader_symbol(linked->reader, i)->name;
        if (strstr(name, "_3d_device") || string_set_find(&linked->names, name))
            continue;
        absent++;
        if (lists(named[0], name) || lists(named[1], name))
            return true;
    }
    return absent == count &&
           (state->linkage.lacks_device_link ||
            (count && !named[0].size && !named[1].size && linked->has_empty_image));
}

static void explain(const struct check_state *state, fatrt_verdict *verdict) {
    struct text fix;
    text_clear(&fix);
    verdict->outcome = FATRT_RUNS_NOT;
    verdict->evidence = "";
    if (state->linkage.lacks_device_link) {
        verdict->rule =
            "its relocatable code was never device-linked, so the file cannot be opened";
        verdict->fix = "Link with nvcc, or add the object that nvcc -dlink makes of the others.";
        return;
    }
    text_add(&fix, "Give the compiler and the device link the same targets. ");
    advice_add_target(state, fatrt_file_container(state->file, verdict->container), IMAGE_CUBIN,
                      &fix);
    verdict->rule = "the device link left its kernels out, since it was made for other targets";
    verdict->fix = check_keep_string(state->check, fix.chars);
}

static bool has_relocatable_code(const struct check_state *state) {
    const fatrt_container *container = NULL;
    for (size_t i = 0; (container = fatrt_file_container(state->file, i)); i++)
        if (container->is_relocatable)
            return true;
    return false;
}

/* One that was given only PTX has no image at all, and leaves the whole link to the driver. */
static bool has_device_link_with_images(const struct check_state *state) {
    const fatrt_container *container = NULL;
    for (size_t i = 0; (container = fatrt_file_container(state->file, i)); i++)
        if (linkage_has_device_link_at(&state->linkage, container->offset))
            return true;
    return false;
}

/* What the driver links at load runs, so only a strict check asks what the device link has lost. */
bool device_link_is_checked(const struct check_state *state) {
    if (state->links_at_load && !(state->options.strict && has_device_link_with_images(state)))
        return false;
    return state->linkage.is_linked && state->gpu.vendor == VENDOR_NVIDIA &&
           (!state->is_vendor_library || state->linkage.lacks_device_link) &&
           has_relocatable_code(state);
}

bool device_link_is_redone_at_load(const struct check_state *state) {
    const struct found_container *container = NULL;
    bool has_input = false;
    for (size_t i = 0;
         state->linkage.device_links.size && (container = file_container(state->file, i)); i++) {
        bool is_link = linkage_has_device_link_at(&state->linkage, container->info.offset);
        bool is_input = container->info.is_relocatable && !container->is_program_data;
        if ((is_link || is_input) &&
            (choice_of_driver(state, &container->info) != SIZE_MAX) != is_input)
            return false;
        has_input |= is_input;
    }
    return has_input;
}

void device_link_add_verdicts(const struct check_state *state) {
    struct linked_kernels linked = {0};
    const fatrt_container *container = NULL;
    if (fatrt_reader_open(state->file, &linked.reader) != FATRT_OK) {
        state->check->out_of_memory = true;
        return;
    }
    for (size_t i = 0; (container = fatrt_file_container(state->file, i)); i++)
        if (!container->is_relocatable)
            add_container(state, &linked, container);
    for (size_t i = 0; (container = fatrt_file_container(state->file, i)); i++) {
        fatrt_verdict verdict = {.container = i, .image = choice_of_fullest(state, container)};
        if (!container->is_relocatable || file_container(state->file, i)->is_program_data ||
            !container->image_count || !has_lost_kernels(state, &linked, verdict.image))
            continue;
        explain(state, &verdict);
        blob_append(&state->check->verdicts, SPAN_OF(&verdict));
    }
    state->check->out_of_memory |= linked.names.failed;
    string_set_free(&linked.names);
    fatrt_reader_close(linked.reader);
}
